-- When a graph is built again, and what it says of that.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local launch = kernels.launch

describe("rebuild_reason", function()
  it("is nil until a rebuild, and then names the latest cause", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function() launch.add(x, 1) launch.add(y, 1) end)
    local function reason() g:replay() return g:stats().rebuild_reason end
    assert.is_nil(reason())
    g.nodes[1].enabled = false
    assert.is_nil(reason())
    g.nodes[2]:set {y = x}
    assert.is_nil(g:stats().rebuild_reason)
    assert.matches("changed the edges", reason())
    g:record(function() launch.add(y, 1) end)
    assert.matches("node was added", reason())
    g.nodes[3]:after(g.nodes[1])
    assert.matches("edge was added", reason())
    g.nodes[3]:remove()
    assert.matches("node was removed", reason())
    assert.matches("node was removed", reason())
  end)
end)

describe("a patch that fails", function()
  it("raises its error, and the next replay rebuilds", function()
    local x = gpu.zeros(1)
    local g = gpu.graph(function() launch.set(x, gpu.param("v", 1)) end)
    g:replay()
    g:set {v = 2}
    testing.fail_at(1)
    local ok, message = pcall(g.replay, g)
    testing.fail_at(0)
    assert.is_false(ok)
    assert.matches("memory", message)
    g:replay()
    support.holds(x, {2})
    assert.matches("memory", g:stats().rebuild_reason)
  end)
end)

describe("Lua steps with no lists, which write buffers that the graph made,", function()
  local STEPS = 50

  local function steps(total)
    return gpu.graph(function()
      for _ = 1, STEPS do
        local made = gpu.buffer {1}
        gpu.host(function() made[1] = made[1] + 1 end)
        launch.saxpy(1, made, total)
      end
    end)
  end

  it("share one rebuild", function()
    local total = gpu.zeros(1)
    local g = steps(total)
    g:replay(3)
    support.holds(total, {3 * 2 * STEPS})
    assert.equal(2, g:stats().instantiations)
    assert.matches("Lua step", g:stats().rebuild_reason)
  end)

  it("have them restored within one replay, where their graph repeats", function()
    local total = gpu.zeros(1)
    local inner = steps(total)
    local g = gpu.graph(function() inner:replay(2) inner:replay() end)
    g:replay()
    support.holds(total, {3 * 2 * STEPS})
    assert.equal(2, g:stats().instantiations)
  end)
end)
