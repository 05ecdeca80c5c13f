local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises, holds, contains = support.raises, support.holds, support.contains
local launch = kernels.launch

local function setter(x) return gpu.graph(function() launch.set(x, gpu.param("a", 1)) end) end

describe("g.params", function()
  it("sets a param that is assigned, and refuses what g:set does", function()
    local x = gpu.zeros(2)
    local g = setter(x)
    local params = g.params
    params.a = 4
    params.a = params.a + 1
    g:replay()
    holds(x, {5, 5})
    raises(function() params.b = 1 end, "unknown param 'b'")
    raises(function() params.a = x end, "takes a number")
    raises(function() params.a = nil end, "nil")
    assert.same({a = 5}, g.params)
  end)

  it("keeps the values that it was read with, to be given back", function()
    local x = gpu.zeros(1)
    local g = setter(x)
    local saved = g.params
    assert.equal(1, g:set {a = 2}:set(saved).params.a)
    g:set {a = 3}:replay(saved)
    holds(x, {1})
    g:set {a = 4}
    gpu.graph(function() g:replay(saved) end):replay()
    holds(x, {1})
  end)

  it("cannot be set to a param while recording", function()
    local g = setter(gpu.zeros(1))
    raises(function() gpu.graph(function() g:set {a = gpu.param("b", 2)} end) end, "g:replay {a =")
    raises(function() gpu.graph(function() g.params.a = gpu.param("b", 2) + 1 end) end, "follow")
    assert.same({a = 1}, g.params)
  end)
end)

describe("a node's edit while recording", function()
  it("cannot give another graph a param", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function() launch.set(x, 2) end)
    local node = g.nodes[1]
    for _, edit in ipairs {
      function() node:set {value = gpu.param("q", 1)} end,
      function() node.args.value = gpu.param("q", 1) + 1 end,
      function() node:set {[3] = gpu.param("q", y)} end,
      function() node:configure {grid = gpu.param("q", 1)} end,
      function() node.config.reads = {gpu.param("q", y)} end,
      function() g:replay().nodes[1]:set {value = gpu.param("q", 1)} end,
    } do raises(function() gpu.graph(edit) end, "would not follow", "g:replay {") end
    assert.same({}, g.params)
    g:replay()
    assert.same({2, 0}, {x[1], y[1]})
  end)

  it("can give another graph a param that the recorded one does not have", function()
    local x, p = gpu.zeros(1), gpu.param("p", 1)
    local g = gpu.graph(function() launch.set(x, 2) end)
    gpu.graph(function()
      g.nodes[1]:set {value = p}
      g:replay {p = 5}
    end):replay()
    assert.equal(5, x[1])
  end)

  it("can give one to the graph being recorded, and leaves another's own alone", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    local inner = setter(x)
    gpu.graph(function()
      launch.set(x, 2):set {value = gpu.param("q", 1)}
      inner.nodes[1]:set {[3] = y}
      inner:replay {a = gpu.param("q", 1) + 1}
    end):replay {q = 8}
    assert.same({8, 9}, {x[1], y[1]})
  end)
end)

describe("node.args", function()
  it("sets a lane of a vector, which can be used as any list can", function()
    local out = gpu.zeros(1)
    local k = gpu.kernel "__global__ void k(float *o, float2 v) { *o = v.x - v.y; }" {threads = 1}
    local g = gpu.graph(function() k(out, {1, 2}) end)
    local v = g.nodes[1].args.v
    v[1] = 7
    g:replay()
    holds(out, {5})
    k(out:fill(0), v)
    holds(out, {5})
    holds(gpu.buffer {v, v}, {{7, 2}, {7, 2}})
    holds(gpu.full(1, v, "complex64"), {{7, 2}})
  end)

  it("sets an argument that is assigned, by name or position", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    local g = setter(x)
    local args = g.nodes[1].args
    args.value, args[3] = 6, y
    g:replay()
    assert.same({0, 6, 6, 3}, {x[1], y[1], args[2], #args})
    raises(function() args.valeu = 1 end, "did you mean 'value'")
  end)
end)

describe("node.config", function()
  it("is what was configured, with the present values of params", function()
    local x, extra = gpu.zeros(1), gpu.zeros(5)
    local g = gpu.graph(function()
      kernels.add {threads = gpu.param("n", 4), name = "first"} (1, 1, x)
      kernels.add {grid = {2, 1}, block = {4, 2}, shared = 8, reads = {extra, "y"}} (0, 1, x)
      x:fill(0)
    end):set {n = 9}
    assert.same({threads = 9, shared = 0, cooperative = false, name = "first"}, g.nodes[1].config)
    local config = g.nodes[2].config
    assert.same({{2, 1}, {4, 2}, 8, extra.address, "y"},
      {config.grid, config.block, config.shared, config.reads[1].address, config.reads[2]})
    assert.is_nil(g.nodes[3].config)
  end)

  it("configures when assigned, and can configure another launch", function()
    local total = gpu.zeros(1, "int32")
    local g = gpu.graph(function() kernels.count_threads {grid = 2, block = 4} (total) end)
    g.nodes[1].config.block = 8
    g:replay()
    kernels.count_threads(g.nodes[1].config)(total)
    holds(total, {32})
  end)

  it("configures when one of its lists is assigned to", function()
    local total, x = gpu.zeros(1, "int32"), gpu.zeros(1)
    local g = gpu.graph(function()
      kernels.count_threads {grid = {2, 3}, block = 1, reads = {x}} (total)
    end)
    local config = g.nodes[1].config
    local grid = config.grid
    grid[1] = 4
    grid[2] = 5
    config.grid[3] = 2
    raises(function() config.grid[1] = "wide" end, "grid")
    raises(function() config.grid.x = 1 end, "must be a list")
    assert.same({4, 5, 2}, g.nodes[1].config.grid)
    g:replay()
    kernels.count_threads(config)(total)
    holds(total, {80})
    table.insert(config.reads, gpu.zeros(2))
    assert.equal(2, #g.nodes[1].config.reads)
    table.remove(config.reads)
    assert.equal(1, #g.nodes[1].config.reads)
  end)
end)

describe("k.attributes", function()
  it("passes an assignment on to the kernel", function()
    local k = gpu.kernel "__global__ void idle() {}"
    k.attributes.max_dynamic_shared_size_bytes = 1024
    assert.equal(1024, k.max_dynamic_shared_size_bytes)
    raises(function() k.attributes.num_regs = 1 end, "num_regs")
  end)
end)

describe("g.nodes", function()
  local function numbered(count)
    local x = gpu.zeros(1)
    return gpu.graph(function()
      for i = 1, count do x:fill(i, {name = ("%04d"):format(i)}) end
    end)
  end

  for _, count in ipairs {3, 100} do
    it(("is a list of one's own, of %d"):format(count), function()
      local g = numbered(count)
      local sorted, shortened, seen = g.nodes, g.nodes, 0
      table.sort(sorted, function(a, b) return a.name > b.name end)
      table.remove(shortened, 1)
      assert.same({count, count - 1}, {tonumber(sorted[1].name), #shortened})
      for i, node in ipairs(g.nodes) do assert.equal(i, tonumber(node.name)) end
      for i, node in pairs(g.nodes) do seen = seen + (node == g.nodes[i] and 1 or 0) end
      assert.same({count, count}, {seen, #g.nodes})
      for _, node in ipairs(g.nodes) do node:remove() end
      assert.equal(0, #g.nodes)
    end)
  end

  it("is not copied at each read", function()
    local g = numbered(2000)
    assert.equal(2000, #g.nodes)
    collectgarbage "stop"
    support.defer(function() collectgarbage "restart" end)
    local before = collectgarbage "count"
    for i = 1, 2000 do local _ = g.nodes[i] end
    assert.is_true(collectgarbage "count" - before < 500)
  end)
end)

describe("a node's device", function()
  it("is a field, and is in tables and pictures unless all are on the current one", function()
    local here, there = gpu.zeros(1), gpu.zeros(1, {device = "cpu:1"})
    local g = gpu.graph(function() here:fill(1) end)
    assert.is_nil((tostring(g) .. g:dot()):find(here.device.name, 1, true))
    g:record(function()
      there:fill(2)
      gpu.host(print)
    end)
    assert.equal(there.device, g.nodes[2].device)
    assert.is_nil(g.nodes[3].device)
    contains(tostring(g), "device", here.device.name, "cpu:1")
    contains(g:dot(), here.device.name, "cpu:1")
  end)
end)
