-- Operators, and the functions that work element by element, on real numbers.
local gpu = require "gpugraph"
local results = require "spec.support.results"
local support = require "spec.support"

local holds, raises, gives = support.holds, support.raises, results.gives

local INF, NAN = math.huge, 0 / 0

local function of(dtype) return gpu.full(2, 1, dtype) end

-- Runs `fn` while recording, where dtypes and shapes are known without compiling anything.
local function unrun(fn) gpu.graph(fn):close() end

describe("an operator", function()
  it("reaches every lane of a pack, though its code branches", function()
    local rests = -1.25 % gpu.full(4096, -3)
    assert.same({-1.25, -1.25}, {rests:min():item(), rests:max():item()})
  end)

  it("gives a new buffer of the same shape", function()
    local x, y = gpu.buffer {{1, 2}, {3, 4}}, gpu.buffer {{4, 3}, {2, 1}}
    holds(x + y, {{5, 5}, {5, 5}})
    holds(1 - x, {{0, -1}, {-2, -3}})
    holds(-x * y, {{-4, -6}, {-6, -4}})
    holds(x / gpu.buffer {2}, {{0.5, 1}, {1.5, 2}})
    holds(x, {{1, 2}, {3, 4}})
  end)

  it("rounds division down as Lua does, and survives a zero", function()
    local x, y = gpu.buffer({7, -7, 7, -7, 1}, "int32"), gpu.buffer({2, 2, -2, -2, 0}, "int32")
    holds(x // y, {3, -4, -4, 3, 0})
    holds(x % y, {1, 1, -1, -1, 0})
    holds(gpu.buffer {7.5, -7.5} % 2, {1.5, 0.5})
  end)

  it("chooses dtypes as NumPy does", function()
    assert.same({"int8", "float64", "int16", "float16", "float64", "float64"}, {
      (of "int8" + 1).dtype, (of "int8" + 0.5).dtype, (of "int8" + of "uint8").dtype,
      (of "float16" + 0.5).dtype, (of "int32" + of "float32").dtype, (of "int8" / 2).dtype})
  end)

  it("refuses what does not fit", function()
    local x = gpu.zeros {2, 3}
    raises(function() return x + gpu.zeros {3, 2} end, "[2, 3]", "[3, 2]")
    raises(function() return x + "1" end, "string")
    raises(function() return x & 1 end, "integers")
    raises(function() return gpu.zeros(1, "int8") + 300 end, "300", "int8")
    raises(function() return gpu.zeros(1, "int8") + gpu.param("p", 300) end, "300", "int8")
    raises(function() return x + {1, 2} end, "complex", "gpu.buffer")
    raises(function() return x + {1, 2, 3} end, "add", "table")
    raises(function() return x + x:to(support.other_device) end, "devices")
  end)

  it("broadcasts", function()
    holds(gpu.buffer {{10}, {20}} + gpu.buffer {1, 2, 3}, {{11, 12, 13}, {21, 22, 23}})
    assert.same({0, 3}, (gpu.zeros {0, 1} + gpu.zeros(3)).shape)
  end)

  it("gives an operand of one element the other's shape", function()
    local one, row, single = gpu.buffer {{2}}, gpu.buffer {1, 2, 3}, gpu.buffer {5}
    holds(one + row, {3, 4, 5})
    holds(single + one, {7})
    holds(one + single, {{7}})
    unrun(function() assert.same({1, 3}, one:maximum(row).shape) end)
  end)

  it("follows a param, on either side", function()
    local x, y = gpu.buffer({1, 2}, "int8"), gpu.zeros(2, "int8")
    local g = gpu.graph(function()
      local n = gpu.param("n", 3)
      y:assign(n * x + (n & x))
    end)
    g:replay {n = 5}
    holds(y, {6, 10})
    raises(function() g:replay {n = 300} end, "300", "int8")
  end)

  it("shifts every bit out for a count that is out of range", function()
    local x, n = gpu.buffer({1, -8, -8, 5}, "int32"), gpu.buffer({31, 1, 32, -1}, "int32")
    gives(function() return {x << n, x >> n} end, {{-(1 << 31), -16, 0, 0}, {0, -4, -1, 0}})
  end)

  it("wraps, and never traps, at the ends of 64 bits", function()
    local least = math.mininteger
    local x, u = gpu.buffer({least, 7}, "int64"), gpu.buffer({-1, 7}, "uint64")
    gives(function() return {x // -1, x % -1, x // 0, x:abs(), u // 2, u % 0, u:sign()} end,
      {{least, -7}, {0, 0}, {0, 0}, {least, 7}, {math.maxinteger, 3}, {0, 0}, {1, 1}})
  end)
end)

describe("the dtype of a result", function()
  it("holds both operands'", function()
    for _, case in ipairs {
      "bool int8 int8", "uint8 uint32 uint32", "int16 uint8 int16", "int8 uint32 int64",
      "int64 uint64 float64", "float16 uint8 float16", "bfloat16 int16 float32",
      "float16 bfloat16 float32", "float16 int32 float64", "complex64 int16 complex64",
      "complex64 int32 complex128", "complex64 float64 complex128", "complex128 bool complex128",
    } do
      local a, b, expected = case:match "(%S+) (%S+) (%S+)"
      local x, y = of(a), of(b)
      unrun(function() assert.same({expected, expected}, {(x * y).dtype, (y * x).dtype}, case) end)
    end
  end)

  it("is NumPy's for a function", function()
    local b, u8, i16, i32, z = of "bool", of "uint8", of "int16", of "int32", of "complex64"
    unrun(function()
      for i, case in ipairs {
        {u8:sqrt(), "float16"}, {i16:exp(), "float32"}, {i32:log(), "float64"},
        {u8:hypot(0.5), "float64"}, {i32:floor(), "int32"}, {b:square(), "int8"},
        {b + 1, "int64"}, {b + true, "bool"}, {z:abs(), "float32"}, {z * 0.5, "complex64"},
        {z:isnan(), "bool"}, {gpu.where(z, u8, 1), "uint8"}, {gpu.where(b, 1, 0.5), "float64"},
      } do
        assert.equal(case[2], case[1].dtype, "case " .. i)
      end
    end)
  end)
end)

describe("a comparison", function()
  it("has a long name and a short one", function()
    local x = gpu.buffer {1, 2, 3, NAN}
    local T, F = true, false
    local answers = {{T, F, F, F}, {T, T, F, F}, {F, F, T, F}, {F, T, T, F}, {F, T, F, F},
      {T, F, T, T}}
    local two = gpu.buffer {2}
    gives(function() return {x:lt(2), x:le(2), x:gt(2), x:ge(2), x:eq(2), x:ne(2)} end, answers)
    gives(function()
      return {x:less(two), x:less_equal(two), x:greater(two), x:greater_equal(two), x:equal(two),
        x:not_equal(two)}
    end, answers)
  end)

  it("is true to integers that no dtype holds together", function()
    local i = gpu.buffer({-1, math.maxinteger}, "int64")
    local u, small = gpu.buffer({-1, math.maxinteger - 1}, "uint64"), gpu.buffer({0, 255}, "uint8")
    gives(function()
      return {i:lt(u), u:eq(i), u:gt(-1), small:lt(300), small:eq(-1), small:gt(0.5), i:lt(2 ^ 63)}
    end, {{true, false}, {false, false}, {true, true}, {true, true}, {false, false}, {false, true},
      {true, true}})
  end)

  it("rounds a number to a float's precision, but not to infinity", function()
    local h = gpu.buffer({0.1, INF}, "float16")
    gives(function() return {h:eq(0.1), h:gt(1e6), h:eq(INF)} end,
      {{true, false}, {false, true}, {false, true}})
  end)
end)

describe("a function", function()
  it("agrees with Lua's mathematics", function()
    local t, exp, log = 0.375, math.exp, math.log
    local x = gpu.full(1, t, "float64")
    local expected = {
      sqrt = t ^ 0.5, rsqrt = t ^ -0.5, exp = exp(t), expm1 = exp(t) - 1, log = log(t),
      log1p = log(1 + t), log2 = log(t, 2), log10 = log(t, 10), sin = math.sin(t),
      cos = math.cos(t), tan = math.tan(t), asin = math.asin(t), acos = math.acos(t),
      atan = math.atan(t), sinh = (exp(t) - exp(-t)) / 2, cosh = (exp(t) + exp(-t)) / 2,
      tanh = 1 - 2 / (exp(2 * t) + 1), asinh = log(t + (t * t + 1) ^ 0.5), acosh = NAN,
      atanh = log((1 + t) / (1 - t)) / 2, erf = 0.4041169094348223, square = t * t,
      reciprocal = 1 / t, positive = t, negative = -t, real = t, imag = 0, conj = t,
    }
    results.methods_give(x, expected, 1e-14)
    gives(function() return {x:atan2(-2), x:hypot(0.5), x:logaddexp(1), x:copysign(-0.0)} end,
      {{math.atan(t, -2)}, {0.625}, {log(exp(t) + exp(1))}, {-t}}, 1e-14)
  end)

  it("rounds halves to even", function()
    local x = gpu.buffer {0.5, 1.5, -2.5, 2.75}
    gives(function() return {x:round(), x:floor(), x:ceil(), x:trunc()} end,
      {{0, 2, -2, 3}, {0, 1, -3, 2}, {1, 2, -2, 3}, {0, 1, -2, 2}})
  end)

  it("has the standard's special cases", function()
    local x = gpu.buffer {NAN, -INF, -0.0, INF}
    gives(function()
      return {x:maximum(1), x:minimum(NAN), x:clip(-1, 1), x:sign(), x:logaddexp(x), x:pow(0),
        1 / x:remainder(2), x:isnan(), x:isinf(), x:isfinite(), x:slice(2):signbit()}
    end, {{NAN, 1, 1, INF}, {NAN, NAN, NAN, NAN}, {NAN, -1, 0, 1}, {NAN, -1, 0, 1},
      {NAN, -INF, math.log(2), INF}, {1, 1, 1, 1}, {NAN, NAN, INF, NAN},
      {true, false, false, false}, {false, true, false, true}, {false, false, true, false},
      {true, true, false}}, 1e-6)
  end)

  it("steps to the next number of the result's own dtype", function()
    local h, b, f = gpu.buffer({0, 1, -1}, "float16"), of "bfloat16", of "float32"
    gives(function() return {h:nextafter(-INF), b:nextafter(2), f:nextafter(0)} end,
      {{-2 ^ -24, 1 - 2 ^ -11, -1 - 2 ^ -10}, {1 + 2 ^ -7, 1 + 2 ^ -7}, {1 - 2 ^ -24, 1 - 2 ^ -24}})
  end)

  it("works out halves as floats, and rounds each result", function()
    local h = gpu.buffer({2048, 60000}, "float16")
    gives(function() return {h + 1 + 1, h:hypot(1), h / 1e5} end,
      {{2048, 60000}, {2048, 60000}, gpu.buffer({0.02048, 0.6}, "float16"):totable()})
  end)

  it("takes any number for a truth", function()
    local x, y = gpu.buffer {0, 0.5, NAN}, gpu.buffer({256, 0, 2}, "int32")
    gives(function()
      return {x:logical_and(y), x:logical_or(false), x:logical_xor(y), x:logical_not(),
        ~x:gt(0), gpu.where(x, y, -1)}
    end, {{false, false, true}, {false, true, true}, {true, true, false}, {true, false, false},
      {true, false, true}, {-1, 0, 2}})
  end)

  it("clips at either end or both", function()
    local x, low = gpu.buffer({1, 5, 9}, "uint8"), gpu.buffer({{2}, {6}}, "uint8")
    gives(function() return {x:clip(4), x:clip(nil, 4), x:clip(), x:clip(low, 8)} end,
      {{4, 5, 9}, {1, 4, 4}, {1, 5, 9}, {{2, 5, 8}, {6, 6, 8}}})
  end)

  it("gives the same bits at once as fused", function()
    local x, fused = gpu.arange(1000), gpu.empty(1000)
    local function formula() return (x * 0.01 + 0.3):sin():exp() * x + x:sqrt() end
    gpu.graph(function() fused:assign(formula()) end):replay()
    assert.equal(formula():bytes(), fused:bytes())
  end)

  it("names its node", function()
    local x = gpu.zeros(2)
    local g = gpu.graph(function()
      x:exp {name = "a"}:add(1, {name = "b"}):clip(0, {name = "c"})
    end)
    assert.same({"a", "b", "c"}, {g.nodes[1].name, g.nodes[2].name, g.nodes[3].name})
  end)

  it("refuses what it cannot use", function()
    local x = gpu.zeros {2, 3}
    raises(function() x:atan2(gpu.zeros(2)) end, "atan2", "[2, 3]", "[2]")
    raises(function() x:maximum() end, "maximum", "nil")
    raises(function() x:exp(1) end, "exp", "options")
    raises(function() x.exp(1) end, "Buffer")
    raises(function() gpu.where(0, x, x) end, "where", "condition")
    raises(function() gpu.where(true, 1, 2) end, "where", "buffer")
  end)
end)
