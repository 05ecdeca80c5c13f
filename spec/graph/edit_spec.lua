local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch

-- A graph that has run once, of y = 1 and then y += 2 * x.
local function pipeline()
  local x, y = gpu.buffer {1, 2}, gpu.zeros(2)
  local g = gpu.graph(function()
    y:fill(1)
    launch.saxpy(2, x, y)
  end)
  g:replay()
  return g, g.nodes[2], y, x
end

local function gives(g, y, expected)
  g:replay()
  holds(y, expected)
end

describe("a graph whose first node is disabled", function()
  it("ends each replay before the next begins", function()
    local mix = gpu.kernel [[
      __global__ void mix(int n, const unsigned *x, unsigned *y) {
        for (int i = 0; i < n; i++) y[i] += x[i];
      }]] {grid = 1, block = 1}
    local ones, sums = gpu.full(8, 1, "uint32"), gpu.zeros(8, "uint32")
    local copy, apart = gpu.zeros(8, "uint32"), gpu.zeros(8, "uint32")
    local g = gpu.graph(function()
      sums:fill(0)
      mix(1, ones, apart)
      mix(8, sums, copy)
      mix(8, ones, sums)
    end)
    g.nodes[1].enabled = false
    g:replay(5000)
    assert.same({5000, 5000, 5000 * 4999 // 2}, {sums[1], sums[8], copy[8]})
  end)
end)

describe("node.args", function()
  it("reads a kernel's arguments by name and position", function()
    local _, node, y = pipeline()
    assert.same({2, 2, 2}, {node.args.n, node.args.a, node.args[2]})
    assert.same({y.address, y.address}, {node.args.y.address, node.args[4].address})
    holds(node.args.x, {1, 2})
  end)

  it("reads fills and copies", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    local fill, copy = table.unpack(gpu.graph(function() y:copy_from(x:fill(3)) end).nodes)
    assert.same({x.address, 3}, {fill.args.buffer.address, fill.args.value})
    assert.same({x.address, y.address}, {copy.args.from.address, copy.args.to.address})
  end)
end)

describe("node:set", function()
  it("patches numbers and buffers in place", function()
    local g, node, y = pipeline()
    node:set {a = 10}
    gives(g, y, {11, 21})
    node:set {x = gpu.buffer {3, 4}, [2] = 100}
    g.nodes[1]:set {value = 5}
    gives(g, y, {305, 405})
    assert.same({100, 1}, {node.args.a, g:stats().instantiations})
  end)

  it("edits both ends of a copy", function()
    local x, y, z = gpu.full(2, 1), gpu.zeros(2), gpu.zeros(2)
    local g = gpu.graph(function() y:copy_from(x) end)
    g:replay()
    g.nodes[1]:set {to = z, from = gpu.full(2, 2, {pinned = true})}
    gives(g, z, {2, 2})
    holds(y, {1, 1})
    raises(function() g.nodes[1]:set {from = gpu.zeros(3)} end, "2", "3")
  end)

  it("detaches one argument from its param", function()
    local y = gpu.zeros(2)
    local g = gpu.graph(function()
      for i = 1, 2 do launch.set(y:narrow(i, 1), gpu.param("v", 1)) end
    end)
    g.nodes[1]:set {value = 5}
    g:set {v = 9}
    gives(g, y, {5, 9})
  end)

  it("attaches an argument to a param", function()
    local g, node, y = pipeline()
    node:set {a = gpu.param("gain", 3)}
    gives(g, y, {4, 7})
    g:set {gain = 0}
    gives(g, y, {1, 1})
  end)
end)

describe("a live node", function()
  it("takes a new launch size, keeping the rest", function()
    local total = gpu.zeros(1, "int32")
    local g = gpu.graph(function() kernels.count_threads {grid = 2, block = 4} (total:fill(0)) end)
    gives(g, total, {8})
    g.nodes[2]:configure {grid = 3}
    gives(g, total, {12})
    g.nodes[2]:configure {block = {2, 5}}
    gives(g, total, {30})
    g.nodes[2]:configure {threads = 9, block = 8}
    gives(g, total, {16})
    assert.equal(1, g:stats().instantiations)
  end)

  it("over zero threads keeps its place in the order, and can grow", function()
    local y = gpu.zeros(4)
    local g = gpu.graph(function()
      launch.slow_set(y, 1)
      kernels.add {threads = 0} (4, 2, y)
      launch.scale(y, 10)
    end)
    gives(g, y, {10, 10, 10, 10})
    g.nodes[2]:configure {threads = 4}
    gives(g, y, {30, 30, 30, 30})
    g.nodes[2]:configure {threads = 0}
    gives(g, y, {10, 10, 10, 10})
  end)

  it("is disabled and enabled in place", function()
    local g, node, y = pipeline()
    assert.is_true(node.enabled)
    node.enabled = false
    gives(g, y, {1, 1})
    node:set {a = 3}
    gives(g, y, {1, 1})
    node.enabled, g.nodes[1].enabled = true, false
    gives(g, y, {4, 7})
    assert.same({false, 1}, {g.nodes[1].enabled, g:stats().instantiations})
  end)

  it("stays disabled through a rebuild", function()
    local g, node, y = pipeline()
    node.enabled = false
    g:record(function() launch.add(y, 10) end)
    gives(g, y, {11, 11})
  end)

  it("takes another kernel, and the edges that it needs", function()
    local y = gpu.full(1, 3)
    local g = gpu.graph(function() launch.add(y, 2) end)
    g:replay()
    g.nodes[1].kernel = kernels.scale
    gives(g, y, {10})
    assert.equal("scale", g.nodes[1].kernel.name)

    local x, z = gpu.zeros(1), gpu.zeros(1)
    local h = gpu.graph(function()
      launch.copy(y, x)
      launch.copy(z, x)
    end)
    local swapped = gpu.kernel "__global__ void back(int n, float *x, const float *y) { *x = *y; }"
    h.nodes[1].kernel = swapped
    support.has_edges(h, {{}, {1}})
    gives(h, z, {10})
  end)

  it("is removed, and then cannot be used", function()
    local g, node, y = pipeline()
    node:remove()
    gives(g, y, {1, 1})
    assert.same({1, 1}, {#g.nodes, g:stats().nodes})
    raises(function() node:set {a = 1} end, "removed")
    assert.is_string(tostring(node))
  end)

  it("keeps its graph alive, and fails once that is closed", function()
    local node = select(2, pipeline())
    support.collect()
    assert.equal(1, #node:dependencies())
    local g, other = pipeline()
    g:close()
    raises(function() other:set {a = 1} end, "closed")
  end)

  it("does not change a replay that is already queued", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function()
      launch.slow_set(y, 1)
      launch.add(y, 2)
    end)
    g:replay()
    g.nodes[2]:set {value = 50}
    g.nodes[1]:remove()
    gives(g, y, {53})
  end)
end)

describe("a refused edit names its cause and leaves the graph as it was:", function()
  local elsewhere = {device = support.other_device}
  local refusals = {
    {"an unknown parameter", function(node) node:set {a = 9, yy = 1} end, "yy"},
    {"a position past the last", function(node) node:set {a = 9, [5] = 1} end, "5"},
    {"a fraction", function(node) node:set {a = 9, n = 1.5} end, "saxpy", "1.5"},
    {"a wrong dtype", function(node) node:set {a = 9, x = gpu.zeros(2, "int8")} end, "int8"},
    {"another device", function(node) node:set {x = gpu.zeros(2, elsewhere)} end, "cpu"},
    {"a large block", function(node) node:configure {grid = 0, block = 4096} end, "4096"},
    {"an unknown option", function(node) node:configure {gird = 1} end, "gird", "grid"},
    {"much shared memory", function(node) node:configure {shared = 1 << 24} end, "shared"},
    {"another signature", function(node) node.kernel = kernels.add end, "add"},
    {"what is no kernel", function(node) node.kernel = 3 end, "ernel"},
    {"what is no boolean", function(node) node.enabled = 0 end, "boolean"},
    {"a read-only field", function(node) node.kind = "copy" end, "kind"},
    {"a fill's launch size", function(_, g) g.nodes[1]:configure {grid = 1} end, "fill"},
    {"a fill's kernel", function(_, g) g.nodes[1].kernel = kernels.add end, "fill"},
  }
  for _, case in ipairs(refusals) do
    it(case[1], function()
      local g, node, y = pipeline()
      raises(function() case[2](node, g) end, table.unpack(case, 3))
      gives(g, y, {3, 5})
      assert.same({2, 1}, {node.args.a, g:stats().instantiations})
    end)
  end
end)
