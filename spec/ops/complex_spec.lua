-- Complex numbers in operators, functions, reductions and formulas.
local gpu = require "gpugraph"
local results = require "spec.support.results"
local support = require "spec.support"

local holds, raises, gives = support.holds, support.raises, results.gives

local INF, NAN, PI = math.huge, 0 / 0, math.pi

local function complex(values, dtype) return gpu.buffer(values, dtype or "complex64") end

describe("complex numbers", function()
  it("have arithmetic, with each other and with real ones", function()
    local z, w, x = complex {{1, 2}, {3, -4}}, complex {{0, 1}, {2, 0}}, gpu.buffer {2, 4}
    gives(function() return {z + w, x - z, z * w, z / w, -z, z * {0, 1}, z ^ 2, w ^ -1} end, {
      {{1, 3}, {5, -4}}, {{1, -2}, {1, 4}}, {{-2, 1}, {6, -8}}, {{2, -1}, {1.5, -2}},
      {{-1, -2}, {-3, 4}}, {{-2, 1}, {4, 3}}, {{-3, 4}, {-7, -24}}, {{0, -1}, {0.5, 0}}})
    holds(z:flip() * w, {{4, 3}, {2, 4}})
  end)

  it("have parts, equality and truth", function()
    local z = complex {{3, -4}, {0, 0}, {0, INF}}
    gives(function()
      return {z:real(), z:imag(), z:abs(), z:conj(), z:eq {3, -4}, z:ne(0), z:astype "bool",
        z:isfinite(), gpu.where(z, z, 7), z:logical_not()}
    end, {{3, 0, 0}, {-4, 0, INF}, {5, 0, INF}, {{3, 4}, {0, 0}, {0, -INF}}, {true, false, false},
      {true, false, true}, {true, false, true}, {true, true, false}, {{3, -4}, {7, 0}, {0, INF}},
      {false, true, false}})
  end)

  it("are made from any real dtype, and from each other", function()
    local h, n, z = gpu.buffer({1.5}, "float16"), gpu.buffer({-3}, "int64"), complex {{1, 2}}
    gives(function() return {h:astype "complex64", n + z, z:astype "complex128" * {0.1, 0}} end,
      {{{1.5, 0}}, {{-2, 2}}, {{0.1, 0.2}}})
  end)

  it("have the functions that Python's cmath has", function()
    results.methods_give(complex({{-0.75, 1.25}}, "complex128"), {
      sqrt = {0.5948688820704, 1.050651696261}, exp = {0.1489477373268, 0.4482685932492},
      log = {0.3768859011882, 2.111215827065}, log10 = {0.1636794671932, 0.9168893838013},
      sin = {-1.287222910026, 1.172106359893}, cos = {1.381738730634, 1.091930135554},
      tan = {-0.1608077859162, 0.9753632850312}, asin = {-0.4532761776388, 1.132393631605},
      acos = {2.024072504434, -1.132393631605}, atan = {-1.107148717794, 0.5493061443341},
      sinh = {-0.2592948545512, 1.228634524095}, cosh = {0.408242591878, -0.7803659308459},
      tanh = {-1.372607570534, 0.3857959526098}, asinh = {-1.031718534448, 0.9117382909685},
      acosh = {1.132393631605, 2.024072504434}, atanh = {-0.2614921387957, 0.9968251264639},
      expm1 = {-0.8510522626732, 0.4482685932492}, log1p = {0.2427539078909, 1.373400766945},
      log2 = {0.5437314206252, 3.045840603954}, rsqrt = {0.4080766864815, -0.7207411175452},
    }, 1e-12)
  end)

  it("keep to the side of a branch cut that a zero's sign gives", function()
    local z = complex {{-4, 0.0}, {-4, -0.0}}
    local far = math.log(4 + 15 ^ 0.5)
    gives(function() return {z:sqrt(), z:log():imag(), z:acos()} end,
      {{{0, 2}, {0, -2}}, {PI, -PI}, {{PI, -far}, {PI, far}}}, 1e-6)
  end)

  it("have the standard's special cases, and do not overflow early", function()
    local z, huge = complex {{-INF, 1}, {NAN, INF}, {INF, 0}}, complex {{3e37, 4e37}}
    gives(function() return {z:sqrt(), z:exp(), z:tanh(), huge / huge, huge:sign()} end, {
      {{0, INF}, {INF, INF}, {INF, 0}}, {{0, 0}, {NAN, NAN}, {INF, 0}},
      {{-1, 0}, {NAN, NAN}, {1, 0}}, {{1, 0}}, {{0.6, 0.8}}}, 1e-6)
  end)

  it("have sums, products and statistics", function()
    local z = complex {{{1, 2}, {3, 4}}, {{0, 1}, {0, -1}}}
    holds(z:sum(), {{4, 6}})
    gives(function() return {z:prod(2), z:mean(1), z:var(2), z:all(1)} end,
      {{{-5, 10}, {1, 0}}, {{0.5, 1.5}, {1.5, 1.5}}, {2, 1}, {true, true}})
  end)

  it("add up over many blocks", function()
    local n = 300000
    holds(gpu.full(n, {1, -2}, "complex128"):sum(), {{n, -2 * n}})
  end)

  it("work in a user's formulas", function()
    local v = {z = complex {{1, 2}, {3, 4}}, x = gpu.buffer {2, 1}, a = {0, 1}}
    gpu.map("z *= a; z += complex(x, i) * 0.5 - 1; x = norm(z) + z.imag()", v)
    holds(v.z, {{-2, 1}, {-4.5, 3.5}})
    holds(v.x, {6, 36})
    local dot = gpu.reduce("sum", "conj(z) * x", v)
    assert.same({"complex64", {-174, -132}}, {dot.dtype, dot:item()})
    holds(gpu.reduce("max", "norm(z)", v), {32.5})
  end)

  it("have no order, and fit no real dtype", function()
    local z, x = complex {{1, 2}}, gpu.zeros(1)
    raises(function() z:lt(z) end, "less", "real numbers", "complex64")
    raises(function() return z // 2 end, "real numbers")
    raises(function() return z & z end, "integers")
    raises(function() z:sum(x) end, "sum", "b:real()")
    raises(function() gpu.zeros(2):argmax(z) end, "complex64", "index")
    raises(function() gpu.reduce("min", "z", {z = z}) end, "no order")
    raises(function() gpu.map("x = z", {x = x, z = z}) end, "complex")
  end)
end)
