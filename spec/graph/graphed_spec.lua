local gpu = require "gpugraph"
local launch = require "spec.support.kernels".launch
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local function vector() return gpu.buffer({1, 2, 3, 4}, "float32") end

-- The graphed function, and one that says how often its Lua has run.
local function counted(fn)
  local runs = 0
  return gpu.graphed(function(...)
    runs = runs + 1
    return fn(...)
  end), function() return runs end
end

describe("gpu.graphed", function()
  it("records once, and gives new buffers at each call", function()
    local f, runs = counted(function(x, a) return x * a + x end)
    local first, second = f(vector(), 2.0), f(gpu.full(4, 5), 0.5)
    holds(first, {3, 6, 9, 12})
    holds(second, {7.5, 7.5, 7.5, 7.5})
    holds(f(first, 1.0), {6, 12, 18, 24})
    assert.equal(1, runs())
  end)

  it("records again for another shape, stride, dtype, device, kind or plain value", function()
    local f, runs = counted(function() end)
    local x = vector()
    local calls = {{}, {x}, {x:reshape {2, 2}}, {x:flip()}, {x:view "int32"},
      {x:to(support.other_device)}, {1}, {1.0}, {"a"}, {"b"}, {true}, {false}, {print}, {{2, 3}},
      {{2, 4}}, {{x = x}}}
    for _ = 1, 2 do
      for _, call in ipairs(calls) do f(table.unpack(call)) end
      assert.equal(#calls, runs())
    end
  end)

  it("records again for another current device", function()
    local f = gpu.graphed(function() return gpu.zeros(1) end)
    assert.equal(gpu.device(), f().device)
    assert.equal(support.other_device, gpu.use(support.other_device, f).device)
  end)

  it("keeps the graphs that were used last, and no more than 16", function()
    local f, runs = counted(function(x) launch.add(x, 1) end)
    local x = gpu.zeros(40)
    for n = 2, 40 do
      f(x:slice(1, 1))
      f(x:slice(1, n))
    end
    assert.equal(40, runs())
    f(x:slice(1, 26))
    assert.equal(40, runs())
    f(x:slice(1, 25))
    assert.equal(41, runs())
    assert.equal(80, x[1])
  end)

  it("gives several results, tables of them, numbers and plain values", function()
    local f = gpu.graphed(function(x, n)
      local twice = x * 2
      return twice, nil, {same = twice, list = {x, x:flip()}, name = "a"}, n + 1, x:sum()
    end)
    f(gpu.zeros(4), 1)
    local x = vector()
    local results = table.pack(f(x, 7))
    x:fill(0)
    assert.equal(5, results.n)
    holds(results[1], {2, 4, 6, 8})
    assert.equal(results[1], results[3].same)
    holds(results[3].list[1], {1, 2, 3, 4})
    holds(results[3].list[2], {4, 3, 2, 1})
    assert.same({"a", 8, 10}, {results[3].name, results[4], results[5]:item()})
  end)

  it("takes buffers in tables, and objects with methods", function()
    local Layer = {}
    Layer.__index = Layer
    function Layer:apply(x) return x * self.scale + self.parts[1] end
    local f, runs = counted(function(layer, x) return layer:apply(x) end)
    for bias = 1, 2 do
      local layer = setmetatable({parts = {gpu.full(4, bias)}}, Layer)
      Layer.scale = 2
      holds(f(layer, vector()), {2 + bias, 4 + bias, 6 + bias, 8 + bias})
    end
    assert.equal(1, runs())
  end)

  it("writes to its arguments, and resets the buffers that it makes", function()
    local f = gpu.graphed(function(x)
      local total = gpu.zeros(4)
      launch.saxpy(1, x, total)
      launch.add(x, 1)
      return total
    end)
    local x = vector()
    local first, second = f(x), f(x)
    holds(first, {1, 2, 3, 4})
    holds(second, {2, 3, 4, 5})
    holds(x, {3, 4, 5, 6})
  end)

  it("copes with arguments that alias at some calls and not at others", function()
    local f, runs = counted(function(a, b)
      local twice = a * 2
      b:assign(a:flip())
      return twice + b
    end)
    for _ = 1, 2 do
      holds(f(vector(), gpu.zeros(4)), {6, 7, 8, 9})
      local x = vector()
      holds(f(x, x), {6, 7, 8, 9})
      holds(x, {4, 3, 2, 1})
    end
    assert.equal(1, runs())
  end)

  it("keeps no argument or result alive, even for a Lua step or after an error", function()
    local fails = false
    local f = gpu.graphed(function(x)
      gpu.host(function() assert(not fails and x[1] == 3, "the step failed") end)
      return x * 2
    end)
    local before = support.live_bytes()
    for _ = 1, 2 do
      assert.equal(6, f(gpu.full(4, 3))[1])
      assert.equal(before, support.live_bytes())
    end
    fails = true
    raises(function() f(gpu.full(4, 3)) end, "the step failed")
    assert.equal(before, support.live_bytes())
  end)

  it("just calls the function inside a recording", function()
    local f, runs = counted(function(x) return x * 2 end)
    local x, y = vector(), gpu.zeros(4)
    local g = gpu.graph(function() y:assign(f(f(x))) end)
    g:replay()
    holds(y, {4, 8, 12, 16})
    assert.same({2, 1}, {runs(), g:stats().launched_nodes})
  end)

  it("can be called while a call of it waits in a Lua step", function()
    local f = gpu.graphed(function(x)
      gpu.host(function() if coroutine.isyieldable() then coroutine.yield() end end)
      return x * 2
    end)
    local waiting = coroutine.wrap(f)
    waiting(vector())
    holds(f(gpu.full(4, 5)), {10, 10, 10, 10})
    holds(waiting(), {2, 4, 6, 8})
  end)

  it("runs loops on the device", function()
    local f = gpu.graphed(function(x, passes)
      local h = x * 1
      gpu.while_(gpu.full(1, 1, "int32"), function() h:assign(h * 2) end, {max = passes})
      return h
    end)
    holds(f(vector(), 1), {2, 4, 6, 8})
    holds(f(vector(), 3), {8, 16, 24, 32})
  end)

  it("refuses what it could not repeat", function()
    local loop = {}
    loop[1] = loop
    raises(function() gpu.graphed(1) end, "function expected")
    raises(function() gpu.graphed(function(x) return x[1] end)(vector()) end,
      "cannot read an argument", "gpu.if_")
    raises(function() gpu.graphed(function(s) s.w = s.w * 2 end) {w = vector()} end, "w:assign")
    raises(function() gpu.graphed(print)(loop) end, "argument", "hold themselves")
    raises(function() gpu.graphed(function() return loop end)() end, "result", "hold themselves")
  end)

  it("records afresh after an error", function()
    local f, runs = counted(function(x, y) return x + y end)
    for _ = 1, 2 do raises(function() f(vector(), gpu.zeros(3)) end, "broadcast") end
    holds(f(vector(), vector()), {2, 4, 6, 8})
    assert.equal(3, runs())
  end)
end)
