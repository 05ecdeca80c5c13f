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
    local f, runs = counted(function(first) return first end)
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

  it("refuses a change to a table argument, and leaves the table as it was", function()
    local changes = {
      {"field 't' of argument 2", function(m) m.t = m.t + 1 end},
      {"field 'grad'", function(m) m.grad = m.w * 2 end},
      {"field 'w'", function(m) m.w = (m.w - 1):clone() end},
      {"field 'w'", function(m) m.w = nil end},
      {"field 'pair[", function(m) m.pair[1], m.pair[2] = m.pair[2], m.pair[1] end},
      {"field 'plain.steps[2]'", function(m) table.insert(m.plain.steps, 6) end},
      {"field 'plain.steps'", function(m) m.plain.steps = {5} end},
      {"a metatable in argument 2", function(m) setmetatable(m.plain, {}) end},
    }
    local w, a, b, steps = vector(), vector(), vector(), {5}
    local m = {w = w, t = 0, pair = {a, b}, plain = {steps = steps}}
    local function is_as_it_was()
      assert.same({w = w, t = 0, pair = {a, b}, plain = {steps = {5}}}, m)
      assert.equal(steps, m.plain.steps)
      assert.is_nil(getmetatable(m.plain))
    end
    for _, change in ipairs(changes) do
      local f = gpu.graphed(function(_, model) change[2](model) end)
      raises(function() f("first", m) end, change[1], ":assign(", "return the new value")
      is_as_it_was()
    end
    local fails = gpu.graphed(function(model)
      model.plain.steps[1] = 7
      error "midway"
    end)
    raises(function() fails(m) end, "midway")
    is_as_it_was()
  end)

  it("lets a table keep a NaN, and a field be given what it holds", function()
    local f = gpu.graphed(function(m) m.w = m.w:assign(m.w * 2) end)
    local m = {w = vector(), best = 0 / 0}
    f(m)
    f(m)
    holds(m.w, {4, 8, 12, 16})
  end)

  it("records for each value of a number that only its Lua uses", function()
    local offsets = {10, 20}
    local f, runs = counted(function(x, k, scale)
      if k == 1 then return x * scale end
      return x * scale + (offsets[k] or 0)
    end)
    for scale = 1, 3 do
      for k, offset in ipairs {0, 20, 0} do
        assert.equal(scale + offset, f(vector(), k, scale)[1])
      end
      collectgarbage()
    end
    assert.equal(1 + 3, runs())
  end)

  it("finds such a number on a branch that another one chose", function()
    local f = gpu.graphed(function(a, b)
      if a ~= 1 then return b end
      return b == 2 and "two" or "other"
    end)
    for _ = 1, 2 do assert.same({5, "two", "other", 6}, {f(0, 5), f(1, 2), f(1, 3), f(0, 6)}) end
  end)

  it("records once for a number that only a view, a power or a result uses", function()
    local f, runs = counted(function(x, i, t, n) return x:narrow(i, 1) / (1 - 0.5 ^ t), n + 1 end)
    for i, expected in ipairs {2, 8 / 3, 24 / 7} do
      local y, n = f(vector(), i, i, i)
      assert.near(expected, y[1], 1e-6)
      assert.equal(i + 1, n)
    end
    assert.equal(1, runs())
  end)

  it("refuses to read a number argument on the host, except in a Lua step", function()
    local reads = {function(a) return a.value end, function(a) return (2 * a).value end, tostring,
      function(a, b) return a == b end}
    for _, read in ipairs(reads) do
      raises(function() gpu.graphed(read)(1, 1) end, "number argument", "in a table")
    end
    raises(function() gpu.graphed(function(a) return "a" .. a end)(1) end, "concatenate")
    local seen = {}
    local f = gpu.graphed(function(a)
      gpu.host(function() table.insert(seen, a.value) end)
      return a
    end)
    assert.same({3, 4}, {f(3), f(4)})
    assert.same({3, 4}, seen)
  end)

  it("says how to pass an axis", function()
    raises(function() gpu.graphed(function(x, axis) return x:sum(axis) end)(vector(), 1) end,
      "'axis'", "must be a plain number", "in a table")
    local sum = gpu.graphed(function(x, options) return x:sum(options.axis) end)
    holds(sum(gpu.full({2, 3}, 1), {axis = 2}), {3, 3})
  end)

  it("records afresh after an error", function()
    local f, runs = counted(function(x, y) return x + y end)
    for _ = 1, 2 do raises(function() f(vector(), gpu.zeros(3)) end, "broadcast") end
    holds(f(vector(), vector()), {2, 4, 6, 8})
    assert.equal(3, runs())
  end)
end)
