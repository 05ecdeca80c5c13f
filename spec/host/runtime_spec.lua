-- A host that links gpugraph::runtime alone: spec/host/hosts/runtime.c.
local gpu = require "gpugraph"
local hosts = require "spec.support.hosts"
local support = require "spec.support"

describe("a host with no Lua", function()
  it("loads, lists, replays, saves and interrupts a graph, with no compiler or cache", function()
    local folder = support.temp_dir()
    local x, y = gpu.arange(6, "float32"):reshape {2, 3}, gpu.full({2, 3}, 1)
    local left = gpu.zeros(1, "int32")
    gpu.graph(function()
      left:fill(gpu.param("steps", 3))
      gpu.while_(left, function()
        gpu.map("y += a * x", {a = gpu.param("a", 2.0), y = gpu.param("y", y), x = x})
        gpu.map("left -= 1", {left = left})
      end)
    end):save(folder .. "/first.gpugraph", {buffers = {x = x}})
    assert.equal("", hosts.without_compilers(hosts.folder .. "/runtime",
      folder .. "/first.gpugraph", folder .. "/second.gpugraph"))
  end)
end)
