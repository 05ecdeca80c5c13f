-- As spec/stress/allocation_failure_spec.lua, for saving and loading. It has a process of its own,
-- since there a failure in reading the cache would cost a compile each time. Here the code comes
-- from a loaded graph, and nothing is cross-compiled.
local files = require "spec.support.files"
local support = require "spec.support"

local SWEEP = [[
  package.cpath = %q
  local gpu, probe = require "gpugraph", %s
  local testing, launch = require "gpugraph.testing", require "spec.support.kernels".launch
  local path, ration = %q, %s
  local y, left = gpu.full(1, 1), gpu.full(1, 1, "int32")
  local inner = gpu.graph(function() launch.scale(gpu.param("y", y), gpu.param("a", 2) + 1) end)
  local original = gpu.graph(function()
    local first = inner:replay {a = gpu.param("b", 1) * 2}
    gpu.while_(left, function() launch.saxpy(3, gpu.buffer {1}, y) end, {max = 1}):after(first)
  end, {name = "tour"})
  local options = {buffers = {y = y}}
  local kept = original:save(path, options) and gpu.load(path)

  local function tour()
    original:save(path, options)
    local g <close> = gpu.load(path)
    g:replay()
    return gpu.info(path):find "tour" and g.buffers.y:item()
  end

  assert(tour() == 6)
  local refusals = 0
  for allowed = 0, math.maxinteger do
    local enough, ok, result = ration(allowed, tour)
    assert(result == 6 or not ok and not enough, result)
    if enough then break end
    refusals = refusals + (ok and 0 or 1)
    if allowed %% 16 == 0 then assert(gpu.info(path)) end
  end
  assert(refusals > 0 and kept)]]

-- Caches grow while a state is open, so host memory is counted around a whole state's life.
local COUNT = [[
  local counts, probe = require "gpugraph.testing".counts, %s
  local before = counts().blocks
  probe.run_in_new_state(%q)
  assert(counts().blocks == before, "it leaks")]]

local RATION_CORE = [[function(allowed, fn)
    testing.fail_at(allowed + 1)
    local ok, result = pcall(fn)
    return testing.fail_at(0) > 0, ok, result
  end]]

local function sweep(ration)
  local probe = support.probe()
  local code = SWEEP:format(package.cpath, probe, files.path "tour.gpugraph", ration)
  support.output_of(support.run(COUNT:format(probe, code),
    {env = {GPUGRAPH_CROSS_COMPILE = false}, timeout = 280}))
end

describe("a save or a load leaks nothing, and spoils no file, after a failed allocation", function()
  it("of the library", function() sweep(RATION_CORE) end)
  it("of Lua", function() sweep "probe.ration" end)
end)
