-- What the specs of saved graphs share.
local files = require "spec.support.files"
local gpu = require "gpugraph"
local support = require "spec.support"

local saved = {}

-- Saves a graph in the running spec's folder, and gives the path.
function saved.file(graph, options)
  local path = files.path "graph.gpugraph"
  graph:save(path, options)
  return path
end

function saved.reloaded(graph, buffers) return gpu.load(saved.file(graph, {buffers = buffers})) end

function saved.replayed(graph, ...)
  graph:replay(...)
  return graph
end

local probe

-- Runs code in a new Lua state, with `gpu`, `testing` and `replayed`. That has none of the kernels
-- that this one has compiled, and costs much less than a process.
function saved.run_afresh(code)
  probe = probe or load("return " .. support.probe())()
  probe.run_in_new_state(([[package.cpath = %q
    gpu, testing = require "gpugraph", require "gpugraph.testing"
    function replayed(graph, ...) graph:replay(...) return graph end
    %s]]):format(package.cpath, code))
end

-- Skips the spec unless there is an NVRTC.
function saved.needs_nvrtc()
  if support.backend ~= "cuda" and not os.getenv "GPUGRAPH_CROSS_COMPILE" then
    support.skip "this pass has no NVRTC"
  end
end

return saved
