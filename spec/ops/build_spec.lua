local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

describe("gpu.concat and gpu.stack", function()
  local a, b
  before_each(function() a, b = gpu.buffer {{1, 2}, {3, 4}}, gpu.buffer {{5, 6}, {7, 8}} end)
  after_each(function() a, b = nil, nil end)

  it("join views along an axis, the first by default", function()
    holds(gpu.concat {a, gpu.empty {0, 2}, b:narrow(2, 1)}, {{1, 2}, {3, 4}, {7, 8}})
    holds(gpu.concat({a, b:transpose()}, {axis = -1}), {{1, 2, 5, 7}, {3, 4, 6, 8}})
    assert.same({0, 5}, gpu.concat({gpu.empty {0, 2}, gpu.empty {0, 3}}, {axis = 2}).shape)
  end)

  it("stack along a new axis", function()
    holds(gpu.stack {a, b}, {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}})
    holds(gpu.stack({a, b}, {axis = 2}), {{{1, 2}, {5, 6}}, {{3, 4}, {7, 8}}})
    holds(gpu.stack({a, b}, {axis = -1}), {{{1, 5}, {2, 6}}, {{3, 7}, {4, 8}}})
    holds(gpu.stack {a:at(1, 2), b:at(2, 1)}, {2, 7})
  end)

  it("copy even one buffer", function()
    gpu.concat {a}:fill(0)
    holds(a, {{1, 2}, {3, 4}})
  end)

  it("promote mixed dtypes, unless one is asked for", function()
    local parts = {gpu.buffer({-1}, "int8"), gpu.buffer({255}, "uint8")}
    local promoted, asked = gpu.concat(parts), gpu.stack(parts, "float32")
    assert.same({"int16", "float32"}, {promoted.dtype, asked.dtype})
    holds(promoted, {-1, 255})
    holds(asked, {{-1}, {255}})
  end)

  it("give temporaries while recording, which follow params", function()
    local out, row, joined = gpu.zeros {2, 4}, gpu.zeros {2, 2}, {}
    local g = gpu.graph(function()
      local x = gpu.param("x", a)
      joined[1] = gpu.concat({x, b + 1}, {axis = 2})
      out:assign(joined[1])
      row:assign(gpu.stack {b, x}:at(2))
    end)
    g:replay()
    holds(out, {{1, 2, 6, 7}, {3, 4, 8, 9}})
    holds(row, {{1, 2}, {3, 4}})
    g:replay {x = b}
    holds(out, {{5, 6, 6, 7}, {7, 8, 8, 9}})
    raises(function() joined[1]:totable() end, "temporary")
  end)

  it("join more parts than one kernel holds", function()
    local numbers, parts, out = gpu.arange(100), {}, gpu.zeros(100)
    for i = 1, 100 do parts[i] = numbers:at(i) end
    gpu.graph(function() out:assign(gpu.stack(parts)) end):replay()
    holds(out, numbers:totable())
  end)

  it("refuse what does not fit, and say why", function()
    raises(function() gpu.concat {} end, "concat", "empty")
    raises(function() gpu.concat(a, b) end)
    raises(function() gpu.concat {a, 1} end, "entry 2", "not a buffer")
    raises(function() gpu.concat {a, gpu.zeros {2, 3}} end, "axis 1", "[2, 2]", "float32[2, 3]")
    raises(function() gpu.concat {a, gpu.zeros(2)} end, "buffer 2 is float32[2]")
    raises(function() gpu.stack {a, gpu.zeros {3, 2}} end, "the same", "float32[3, 2]")
    raises(function() gpu.concat({a}, {axis = 3}) end, "axis", "float32[2, 2]")
    raises(function() gpu.stack({a}, {axis = 4}) end, "from 1 to 3", "float32[2, 2]")
    raises(function() gpu.stack {a, b:to(support.other_device)} end, support.other_device.name)
    raises(function() gpu.concat({gpu.zeros(1, "complex64")}, "float32") end, "complex")
  end)
end)

describe("gpu.linspace", function()
  it("spaces float32 numbers evenly, with or without the end", function()
    assert.equal("float32", gpu.linspace(0, 1, 5).dtype)
    holds(gpu.linspace(1, 0, 5), {1, 0.75, 0.5, 0.25, 0})
    holds(gpu.linspace(0, 1, 4, {endpoint = false}), {0, 0.25, 0.5, 0.75})
    holds(gpu.linspace(2, 3, 1), {2})
    holds(gpu.linspace(2, 3, 0), {})
  end)

  it("rounds as NumPy does, and ends exactly", function()
    local expected = {[50] = 1.0}
    for i = 0, 48 do expected[i + 1] = i * (1 / 49) end
    holds(gpu.linspace(0, 1, 50, "float64"), expected)
    holds(gpu.linspace(-1, 1, 5, "int32"), {-1, -1, 0, 0, 1})
  end)

  it("is a temporary while recording, with ends that may be params", function()
    local out, made = gpu.zeros(3), {}
    local g = gpu.graph(function()
      made[1] = gpu.linspace(0, gpu.param("stop", 1), 3)
      out:assign(made[1] * 2)
    end)
    g:replay {stop = 2.5}
    holds(out, {0, 2.5, 5})
    raises(function() made[1]:totable() end, "temporary")
  end)

  it("refuses bad ends and lengths", function()
    raises(function() gpu.linspace(gpu.zeros(1), 1, 2) end, "real numbers", "float32[1]")
    raises(function() gpu.linspace(0, 300, 2, "uint8") end, "300", "uint8")
    raises(function() gpu.linspace(0, 1, -1) end, "linspace", "-1")
    raises(function() gpu.linspace(0, 1, 2.5) end, "the length")
  end)
end)

describe("gpu.eye", function()
  it("has ones on a diagonal", function()
    holds(gpu.eye(2), {{1, 0}, {0, 1}})
    holds(gpu.eye(2, 3, {k = 1}), {{0, 1, 0}, {0, 0, 1}})
    holds(gpu.eye(2, {k = -1, dtype = "bool"}), {{false, false}, {true, false}})
    assert.same({3, 0}, gpu.eye(3, 0).shape)
    raises(function() gpu.eye(-2) end, "eye", "-2")
  end)

  it("takes the options of gpu.zeros", function()
    local b = gpu.eye(1, {device = support.other_device, name = "one", pinned = true})
    assert.same({support.other_device.name, "one", true}, {b.device.name, b.name, b.pinned})
  end)

  it("is a temporary while recording", function()
    local sums, made = gpu.zeros(3), {}
    gpu.graph(function()
      made[1] = gpu.eye(3, {k = 1})
      made[1]:sum {axis = 1, out = sums}
    end):replay()
    holds(sums, {0, 1, 1})
    raises(function() made[1]:totable() end, "temporary")
  end)
end)
