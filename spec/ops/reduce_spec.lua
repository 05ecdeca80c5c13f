local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local function noise(n, dtype)
  local x = gpu.empty(n, dtype)
  gpu.map("x = (i * 2654435761 % 1000003 - 500000) / 1024.f", {x = x})
  return x
end

describe("a result that 'out' may not hold", function()
  it("is refused if it is known to be a count", function()
    local v, out = {x = gpu.full(300, 1)}, gpu.zeros(1, "uint8")
    for _, text in ipairs {"x > 0", "(x >= 0)", "x>0 ? 1 : 0", "x < 0 ? 0.f : 1.0f", "!x",
      "x ? (x < 2 ? 1u : 0u) : x == 3", "(x > 0) & (x < 2)", "fmodf(x, 2) != 0 || x",
      "static_cast<int>(x) << 1 > 0"} do
      raises(function() gpu.reduce("sum", text, v, out) end, "uint8", "every count up to 300")
    end
    holds(gpu.reduce("sum", "x>0 ? 1 : 0", {x = v.x:slice(1, 255)}, out), {255})
  end)

  it("otherwise converts as assign does", function()
    local x, out = gpu.full(300, 1, "int32"), gpu.zeros(1, "uint8")
    for text, sum in pairs {["x > 0 ? 10 : 0"] = 3000, ["static_cast<int>(x) << 1"] = 600,
      ["(x > 0) | 2"] = 900, ["!x + 1"] = 300} do
      holds(gpu.reduce("sum", text, {x = x}, out), {sum % 256})
    end
    for _, dtype in ipairs {"int32", "float32"} do
      local large = gpu.full(1, 300, dtype)
      holds(large:max(out), gpu.zeros(1, "uint8"):assign(large):totable())
    end
  end)
end)

describe("gpu.reduce", function()
  it("has six kinds", function()
    local x = gpu.buffer {3, -1, 4, -1, 4, 2}
    local results = {}
    for _, kind in ipairs {"sum", "prod", "min", "max", "argmin", "argmax"} do
      results[kind] = gpu.reduce(kind, "x", {x = x}):item()
      assert.equal(results[kind], x[kind](x):item())
    end
    assert.same({sum = 11, prod = 96, min = -1, max = 4, argmin = 1, argmax = 2}, results)
  end)

  it("counts each element once, at every length", function()
    local all = gpu.arange(3000000, "int32")
    for _, n in ipairs {0, 1, 2, 1023, 1024, 1025, 70000, 524289, 2999999} do
      assert.equal(n * (n - 1) // 2, all:narrow(1, n):sum():item())
      assert.equal(n * (n + 1) // 2, all:narrow(2, n):sum():item())
    end
  end)

  it("finds the first of equals across blocks, and a NaN before all", function()
    local x = gpu.zeros(100000)
    for _, i in ipairs {99999, 40000, 70001} do x[i] = 5 end
    assert.same({39999, 0}, {x:argmax():item(), x:argmin():item()})
    x[80000], x[90000] = 0 / 0, 0 / 0
    assert.same({79999, 79999}, {x:argmax():item(), x:argmin():item()})
    local least, most = x:min():item(), x:max():item()
    assert.is_true(least ~= least and most ~= most)
    assert.equal(0, gpu.full(5, math.huge):argmin():item())
  end)

  for dtype, total in pairs {bool = "int64", int8 = "int64", int16 = "int64", int64 = "int64",
    uint8 = "uint64", uint16 = "uint64", uint32 = "uint64", uint64 = "uint64",
    float16 = "float32", bfloat16 = "float32", float64 = "float64"} do
    it(("adds %s into %s"):format(dtype, total), function()
      local value = dtype == "bool" and 1 or 100
      local sum = gpu.full(10001, value, dtype):sum()
      assert.same({total, 10001 * value}, {sum.dtype, sum:item()})
    end)
  end

  it("keeps a buffer's dtype for its extremes", function()
    local most = gpu.buffer({math.mininteger, math.mininteger + 1}, "int64"):max()
    assert.equal(math.mininteger + 1, most:item())
    local least = gpu.buffer({4000000001, 4000000000}, "uint32"):min()
    assert.same({"uint32", 4000000000}, {least.dtype, least:item()})
    assert.equal("float16", gpu.full(3, 1, "float16"):max().dtype)
  end)

  it("takes its type from the expression, or adds in a wider out", function()
    local x = gpu.buffer({1, 4, 9}, "int32")
    local roots = gpu.reduce("sum", "sqrtf(x) / 4", {x = x})
    assert.same({"float32", 1.5}, {roots.dtype, roots:item()})
    local count = gpu.reduce("sum", "x > limit", {x = gpu.buffer {1, 2, 3}, limit = 1.5})
    assert.same({"int64", 2}, {count.dtype, count:item()})
    local out = gpu.zeros(1, "float64")
    assert.equal(out, gpu.reduce("sum", "x", {x = gpu.buffer {2 ^ 30, 1}}, out))
    assert.equal(2 ^ 30 + 1, out:item())
  end)

  it("gives the same bits on every run, at every alignment and on every device", function()
    local n = 1234567
    local x, shifted = noise(n), gpu.empty(n + 1):slice(2)
    shifted:copy_from(x)
    local expected = x:sum():bytes()
    for _ = 1, 10 do assert.equal(expected, x:sum():bytes()) end
    assert.equal(expected, shifted:sum():bytes())
    assert.equal(expected, x:to(support.other_device):sum():bytes())
    local exact = gpu.reduce("sum", "x", {x = x}, gpu.zeros(1, "float64")):item()
    assert.near(exact, x:sum():item(), 1)
  end)

  it("maps and adds more than 2^31 elements #huge", function()
    if os.getenv "GPUGRAPH_CHECK" == "1" then support.skip "too large for check mode" end
    local n = (1 << 31) + 5
    local x <close> = gpu.full(n, 1, "uint8")
    assert.equal(2147483653, x:sum():item())
    gpu.map("x += i == last", {x = x, last = n - 2})
    assert.equal(n - 2, x:argmax():item())
    support.defer(function() gpu.device():trim() end)
  end)

  it("is a node that follows params, also in parallel with another", function()
    local a, b, dot, node = noise(50000), noise(60000)
    local sum = gpu.zeros(1)
    local g = gpu.graph(function()
      dot, node = gpu.reduce("sum", "x*y", {x = gpu.param("x", a), y = a})
      b:sum(sum)
    end)
    assert.same({"reduce", 0}, {node.kind, #g.nodes[2]:dependencies()})
    g:replay(20)
    assert.equal(gpu.reduce("sum", "x*y", {x = a, y = a}):bytes(), dot:bytes())
    assert.equal(b:sum():bytes(), sum:bytes())
    g:replay {x = gpu.zeros(50000)}
    holds(dot, {0})
    node:set {x = b, y = gpu.full(1, 1)}
    g:replay()
    assert.equal(sum:bytes(), dot:bytes())
  end)

  it("refuses what has no answer", function()
    local x = gpu.zeros(4)
    assert.equal(1, gpu.zeros(0):prod():item())
    raises(function() gpu.zeros(0):max() end, "empty", "max")
    raises(function() gpu.reduce("summ", "x", {x = x}) end, "summ", "'sum'")
    raises(function() gpu.reduce("sum", "x", {x = x}, x) end, "'out'", "one element")
    raises(function() gpu.reduce("sum", "x*y", {x = x, y = gpu.zeros(3)}) end, "lengths")
    raises(function() gpu.reduce("sum", "a", {a = 1}) end, "no buffer")
    raises(function() gpu.reduce("sum", "x * nope", {x = x}) end, "reduce:1", "nope")
    raises(function() gpu.zeros(2, "complex64"):max() end, "complex")
  end)
end)
