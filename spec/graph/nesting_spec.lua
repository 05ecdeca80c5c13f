local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch

local function adder(y)
  return gpu.graph(function() launch.add(gpu.param("y", y), gpu.param("amount", 1)) end)
end

describe("a nested graph", function()
  it("is a copy with its own values, and leaves the original alone", function()
    local a, b = gpu.zeros(1), gpu.zeros(1)
    local inner = adder(a)
    local outer = gpu.graph(function()
      assert.equal("graph", inner:replay {amount = 10}.kind)
      inner:replay {y = b, amount = 100}
      inner:replay()
    end)
    assert.same({0, 1, 0}, {a:item(), inner.params.amount, inner:stats().replays})
    outer:replay()
    assert.same({11, 100}, {a:item(), b:item()})
    assert.same({3, 1, 6}, {#outer.nodes, #outer.nodes[1].nodes, outer:stats().nodes})
    support.has_edges(outer, {{}, {}, {1}})
  end)

  it("does not follow the original, or need it", function()
    local y = gpu.zeros(1)
    local inner = adder(y)
    inner:set {amount = 5}
    local outer = gpu.graph(function() inner:replay() end)
    inner:set {amount = 70}
    inner.nodes[1].enabled = false
    inner:close()
    support.collect()
    outer:replay()
    holds(y, {5})
  end)

  it("runs as many times as asked", function()
    local y = gpu.zeros(1)
    local inner = adder(y)
    gpu.graph(function()
      inner:replay({amount = 10}, 3)
      inner:replay(0)
    end):replay(2)
    holds(y, {60})
  end)

  it("takes the outer graph's params as values", function()
    local a, b = gpu.zeros(2), gpu.zeros(2)
    local inner = adder(gpu.zeros(1))
    local outer = gpu.graph(function()
      inner:replay {y = gpu.param("pair", a):narrow(2, 1), amount = 2 * gpu.param("amount", 5)}
    end)
    outer:replay()
    outer:replay {pair = b, amount = 7}
    assert.same({{0, 10}, {0, 14}, 1}, {a:totable(), b:totable(), outer:stats().instantiations})
  end)

  it("is edited through its node, and through the nodes inside", function()
    local y = gpu.zeros(1)
    local inner = adder(y)
    local outer = gpu.graph(function() inner:replay() end)
    local node = outer.nodes[1]
    node:set {amount = 10}
    assert.equal(10, node.args.amount)
    outer:replay()
    node.nodes[1].kernel = kernels.scale
    outer:replay()
    node.enabled = false
    outer:replay()
    inner:replay()
    holds(y, {101})
  end)

  it("may hold conditionals, and sit inside one", function()
    local yes, y = gpu.full(1, 1), gpu.zeros(1)
    local loop = gpu.graph(function()
      gpu.while_(yes, function() launch.add(y, 1) end, {max = gpu.param("passes", 2)})
    end)
    local twice = gpu.graph(function()
      loop:replay()
      loop:replay {passes = 3}
    end)
    gpu.graph(function() gpu.while_(yes, function() twice:replay() end, {max = 10}) end):replay()
    loop:replay()
    holds(y, {52})
  end)

  it("restores the buffers that it created, each time", function()
    local total = gpu.zeros(1)
    local inner = gpu.graph(function()
      local scratch = gpu.buffer {1}
      launch.add(scratch, 1)
      launch.saxpy(1, scratch, total)
    end)
    gpu.graph(function()
      inner:replay()
      inner:replay(2)
    end):replay(2)
    holds(total, {12})
  end)

  it("keeps its Lua steps, which see its own values", function()
    local seen = {}
    local inner = gpu.graph(function()
      local n = gpu.param("n", 1)
      gpu.host(function() table.insert(seen, n.value) end)
    end)
    local outer = gpu.graph(function()
      inner:replay {n = 2}
      inner:replay {n = 3}
      gpu.if_(gpu.full(1, 1), function() inner:replay {n = 4} end)
    end)
    inner:close()
    support.collect()
    outer:replay()
    assert.same({2, 3, 4}, seen)
  end)

  it("is refused with bad values, and adds no node", function()
    local inner = adder(gpu.zeros(1))
    local outer = gpu.graph(function()
      raises(function() inner:replay {amuont = 1} end, "amuont", "amount")
      raises(function() inner:replay {y = gpu.zeros(2)} end, "y")
    end)
    assert.same({}, outer.nodes)
  end)
end)

describe("repeats of nested repeats", function()
  it("become a loop rather than multiply", function()
    local y = gpu.zeros(1, "int32")
    local g = gpu.graph(function() launch.add_int(y, 1) end)
    for _ = 1, 3 do
      local inner = g
      g = gpu.graph(function() inner:replay(20) end)
    end
    assert.is_true(g:stats().launched_nodes < 4096)
    g:replay()
    assert.equal(8000, y:item())
  end)
end)
