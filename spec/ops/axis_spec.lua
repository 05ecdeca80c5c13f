-- Reductions along axes, and statistics. spec/stress/expression_spec.lua has many more shapes.
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local function matrix(dtype) return gpu.buffer({{1, 5, 3}, {4, 2, 6}}, dtype) end

-- Its sums depend on the order of their additions.
local function noise(shape)
  local x = gpu.empty(shape)
  gpu.map("x = (i * 2654435761 % 1000003 - 500000) / 1023.f", {x = x})
  return x
end

local function is_near(buffer, expected)
  assert.equal(#expected, #buffer)
  for i, value in ipairs(expected) do assert.near(value, buffer[i], 2e-7 * math.abs(value)) end
end

describe("a reduction along axes", function()
  it("drops or keeps the axes that it names", function()
    local x = gpu.arange(12):reshape {2, 2, 3}
    holds(x:sum(3), {{3, 12}, {21, 30}})
    holds(x:sum {axis = -1, keepdims = true}, {{{3}, {12}}, {{21}, {30}}})
    holds(x:sum {axis = {3, 1}}, {24, 42})
    holds(x:sum {keepdims = true}, {{{66}}})
    assert.same({{}, {1}}, {x:sum {axis = {1, 2, 3}}.shape, x:sum().shape})
  end)

  it("has every kind, and counts positions from 0", function()
    local x, results = matrix(), {}
    gpu.graph(function()
      for i, kind in ipairs {"prod", "min", "max", "argmin", "argmax"} do
        results[i] = x[kind](x, 2):clone()
      end
    end):replay()
    for i, expected in ipairs {{15, 48}, {1, 2}, {5, 6}, {0, 1}, {1, 2}} do
      holds(results[i], expected)
    end
  end)

  it("takes a dtype, or an out that may have gaps", function()
    holds(gpu.full({2, 3}, 100, "uint8"):sum {axis = 2, dtype = "uint8"}, {44, 44})
    local all = gpu.zeros {2, 2}
    local out = all[{{}, 2}]
    assert.equal(out, matrix():sum {axis = 2, out = out})
    holds(all, {{0, 9}, {0, 12}})
  end)

  it("gives an empty axis its identity", function()
    holds(gpu.zeros {2, 0}:sum(2), {0, 0})
    assert.same({0}, gpu.zeros {0, 3}:sum(2).shape)
    raises(function() gpu.zeros {2, 0}:max(2) end, "empty axis", "max")
  end)

  it("is in gpu.reduce too, whose operands broadcast", function()
    local points, centres = gpu.buffer {{0}, {9}, {4}}, gpu.buffer {10, 1}
    holds(gpu.reduce("argmin", "abs(p - c)", {p = points, c = centres}, {axis = 2}), {1, 0, 1})
    holds(gpu.reduce("sum", "x * i", {x = matrix()}, {axis = 1, keepdims = true, dtype = "int32"}),
      {{12, 13, 36}})
  end)

  it("broadcasts operands of one length too, which pair up only with no axis", function()
    local v = {a = gpu.buffer {{0}, {1}, {2}}, b = gpu.buffer {{0, 1, 2}}}
    holds(gpu.reduce("sum", "a * b", v, {axis = 2}), {0, 3, 6})
    holds(gpu.reduce("sum", "a * b", v), {5})
  end)

  it("splits long rows, in scratch memory that a flat sum has used", function()
    local x = gpu.full({8, 40000}, 1)
    for value = 2, 3 do
      holds(x:fill(value):sum(2), gpu.full(8, 40000 * value):totable())
      holds(x:sum(), {320000 * value})
    end
  end)

  it("has bits that depend on neither strides nor fusion", function()
    for _, case in ipairs {{{37, 1000}, 2}, {{1000, 37}, 1}, {{3, 20001}, 2}} do
      local shape, axis = table.unpack(case)
      local x, fused = noise(shape), nil
      local turned = gpu.empty {shape[2], shape[1] + 1}[{{}, {2}}]:transpose():flip():assign(x)
      gpu.graph(function() fused = (turned * 1):sum(axis):clone() end):replay()
      local expected = x:sum(axis):bytes()
      assert.equal(expected, turned:sum(axis):bytes())
      assert.equal(expected, fused:bytes())
    end
  end)

  it("refuses a bad axis or out, with the shapes", function()
    local x = matrix()
    raises(function() x:sum(3) end, "axis 3", "float32[2, 3]")
    raises(function() x:mean(0) end, "axis 0", "float32[2, 3]")
    raises(function() x:sum {axis = {2, -1}} end, "axis 2", "[2, 3]", "twice")
    raises(function() x:sum {axis = {}} end, "empty")
    raises(function() x:sum(1, {axis = 2}) end, "'axis'", "twice")
    raises(function() x:sum {axis = 1, out = gpu.zeros(2)} end, "'out'", "[3]", "float32[2]")
    raises(function() x:sum {axis = 1, out = gpu.zeros(3), dtype = "int8"} end, "int8", "[3]")
    raises(function() x:sum {axis = 1, out = x:at(1)} end, "'out'", "overlaps")
    raises(function() gpu.zeros({2, 300}):argmax {axis = 2, dtype = "uint8"} end, "uint8", "299")
    raises(function() gpu.zeros({2, 3}, "complex64"):max(1) end, "complex", "no order")
  end)
end)

describe("a statistic", function()
  it("is a mean, a variance or a deviation", function()
    local x = matrix()
    holds(x:mean(2), {3, 4})
    holds(x:var {axis = 2, ddof = 1}, {4, 4})
    holds(x:std {axis = 2, ddof = 1}, {2, 2})
    is_near((x + 1e6):var(2), {8 / 3, 8 / 3}) -- which a sum of squares would lose
    local mean = matrix "int8":mean()
    assert.same({"float64", {3.5}}, {mean.dtype, mean:totable()})
  end)

  it("says whether any or all are true, as a NaN is", function()
    local x = gpu.buffer {{0, 0}, {0, 0 / 0}, {0.5, -1}}
    holds(x:any(2), {false, true, true})
    holds(x:all(2), {false, false, true})
  end)

  it("is a softmax, by default of the last axis, that does not overflow", function()
    local x, e = gpu.buffer {{1000, 1000}, {1001, -math.huge}}, math.exp(1)
    holds(x:softmax(), {{0.5, 0.5}, {1, 0}})
    is_near(x:softmax(1), {1 / (1 + e), 1, e / (1 + e), 0})
    holds(x:softmax {out = x}, {{0.5, 0.5}, {1, 0}})
  end)

  it("is one kernel with the work around it, as in a softmax or a layer norm", function()
    local x, gain, y = noise {6, 1000}, noise(1000), gpu.empty {6, 1000}
    local function softmax() return (x * 0.01):softmax() end
    local function layer_norm()
      local rows = {axis = -1, keepdims = true}
      return (x - x:mean(rows)) * (x:var(rows) + 1e-5):rsqrt() * gain + 1
    end
    for _, fn in ipairs {softmax, layer_norm} do
      local g = gpu.graph(function() y:assign(fn()) end)
      g:replay()
      assert.same({1, 0}, {g:stats().launched_nodes, g:stats().temporary_bytes})
      assert.equal(fn():bytes(), y:bytes())
    end
  end)

  it("can be edited to a buffer of the same shape and dtype only", function()
    local x, y = matrix(), gpu.zeros(2)
    local g = gpu.graph(function() y:assign(x:mean(2)) end)
    local sum = g.nodes[1]
    raises(function() sum:set {x = gpu.full({2, 6}, 1)} end, "float32[2, 3]", "float32[2, 6]")
    raises(function() sum:set {x = matrix "float64"} end, "must stay float32[2, 3]")
    sum:set {x = gpu.buffer {{1, 2}, {1, 2}, {4, 2}}:transpose()}
    g:replay()
    holds(y, {2, 2})
  end)

  it("refuses what has no meaning", function()
    local z = gpu.zeros(2, "complex64")
    raises(function() matrix():var {ddof = -1} end, "'ddof'", "-1")
    raises(function() matrix():any {dtype = "int32"} end, "bool", "int32")
    raises(function() matrix():softmax {out = gpu.zeros(6)} end, "[2, 3]", "float32[6]")
    raises(function() z:softmax() end, "real", "complex64[2]")
    raises(function() z:mean {dtype = "float32"} end, "float32", "complex")
  end)
end)

-- Each element is its position modulo a prime, and the checks are flat reduces of that position.
describe("past 2^31 elements #huge", function()
  local ROWS, COLUMNS = 32772, 65540

  local function huge()
    support.only_on "cuda"
    if os.getenv "GPUGRAPH_CHECK" == "1" then support.skip "too large for check mode" end
    support.defer(function()
      support.collect()
      gpu.device():trim()
    end)
    local x = gpu.empty({ROWS, COLUMNS}, "uint8")
    gpu.map("x = i % 251", {x = x})
    return x
  end

  -- `position` says where in the huge buffer element `i` of y came from.
  local function came_from(y, position)
    local operands = {y = y, R = ROWS, C = COLUMNS}
    assert.equal(0, gpu.reduce("sum", ("y != (%s) %% 251"):format(position), operands):item())
  end

  it("a map follows strides", function()
    local x <close> = huge()
    came_from(x[{{-1, 1, -1}, {2}}]:contiguous(), "(R - 1 - i / (C - 1)) * C + i % (C - 1) + 1")
    x[{{-2}, {1, -1, 2}}]:fill(255)
    holds(x:eq(255):sum(), {COLUMNS})
    assert.same({255, 255}, {x:get(ROWS - 1, 1), x:get(ROWS, COLUMNS - 1)})
  end)

  it("a transpose is right", function()
    came_from(huge():transpose():contiguous(), "i % R * C + i / R")
  end)

  it("a take reaches far rows, and gives as many", function()
    local x = huge()
    came_from(x:take(gpu.buffer({ROWS - 1}, "int32")), "(R - 1) * C + i")
    came_from(x:take(gpu.arange(ROWS, "int32"):flip()), "(R - 1 - i / C) * C + i % C")
  end)

  it("a reduction goes along each axis", function()
    local x = huge()
    local function total(first, step, count)
      local sum = 0
      for i = 0, count - 1 do sum = sum + (first + i * step) % 251 end
      return sum
    end
    local of_rows, of_columns = x:sum(2), x:sum(1)
    assert.equal(total((ROWS - 1) * COLUMNS, 1, COLUMNS), of_rows[ROWS])
    assert.equal(total(COLUMNS - 1, COLUMNS, ROWS), of_columns[COLUMNS])
    holds(of_rows:sum(), x:sum():totable())
    holds(of_columns:sum(), x:sum():totable())
    x:set(ROWS, 7, 255)
    assert.equal(ROWS - 1, x:argmax(1)[7])
    came_from(x:reshape {-1, 4}[{{}, {1, 1}}]:max(2), "4 * i")
  end)
end)
