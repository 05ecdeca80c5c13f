-- What a formula's numbers do, and the mistakes that its parser catches.
local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local MOST, LEAST = (1 << 31) - 1, -(1 << 31)

-- Each condition is true of its int32 `x` only because integers wrap.
local OVERFLOWS = {
  {"x + 1 < x", MOST},
  {"x - 1 > x", LEAST},
  {"x * 2 / 2 != x", MOST},
  {"x * x < 0", 50000},
  {"x < 0 && -x < 0", LEAST},
  {"x < 0 && (long long)-(x) < 0", LEAST},
  {"abs(x) < 0", LEAST},
  {"x << 1 >> 1 != x", MOST},
  {"(t += 1) < x", MOST},
  {"(t *= 4, t / 4 != x)", MOST},
  {"++t < x", MOST},
  {"(t--, t > x)", LEAST},
  {"x + 0x7fffffff00000000 + 0xffffffffll < x + 0x7fffffff00000000", 1},
  {"x > 0 && x * 0x100000000 * 4 / 4 != x * 0x100000000", MOST},
}

-- A formula that adds a number of its own to `y` for each condition that holds.
local function overflow_formula()
  local lines, operands = {}, {y = gpu.zeros(2, "uint32")}
  for k, case in ipairs(OVERFLOWS) do
    operands["x" .. k] = gpu.full(2, case[2], "int32")
    lines[k] = ("{ int x = x%d, t = x; if (%s) y = y * 31 + %d; }"):format(k, case[1], 7654300 + k)
  end
  return table.concat(lines, "\n"), operands
end

describe("integers in a formula", function()
  it("wrap", function()
    local text, operands = overflow_formula()
    gpu.map(text, operands)
    local expected = 0
    for k = 1, #OVERFLOWS do expected = (expected * 31 + 7654300 + k) & 0xffffffff end
    holds(operands.y, {expected, expected})
  end)

  -- The CPU's compiler is told to wrap, so only the PTX shows what a GPU would do. A branch that
  -- NVRTC thinks impossible takes its number with it.
  it("wrap in the code that NVRTC makes", function()
    if not pcall(function() return gpu.module "__global__ void k() {}".ptx end) then
      support.skip "needs NVRTC"
    end
    local cache = support.temp_dir()
    support.output_of(support.run(([[
      local operands = {y = gpu.zeros(2, "uint32")}
      for k = 1, %d do operands["x" .. k] = gpu.zeros(2, "int32") end
      gpu.map(%q, operands)]]):format(#OVERFLOWS, (overflow_formula())),
      {env = {GPUGRAPH_CACHE = cache, GPUGRAPH_CROSS_COMPILE = "sm_90"}}))
    local ptx
    for name in lfs.dir(cache) do
      local entry = name:find "%.program$" and support.read_file(cache .. "/" .. name) or ""
      ptx = ptx or entry:match "%.entry %S*gg_elementwise[^\0]*"
    end
    for k, case in ipairs(OVERFLOWS) do
      assert(ptx:find(tostring(7654300 + k), 1, true), "assumed false: " .. case[1])
    end
    assert.is_nil(ptx:find("abs.s", 1, true))
  end)

  it("wrap from one fused map to the next", function()
    for _, optimize in ipairs {true, false} do
      local v = {x = gpu.full(2, 50000, "int32"), y = gpu.zeros(2, "int32"), z = gpu.zeros(2)}
      gpu.graph(function()
        gpu.map("y = x * x", v)
        gpu.map("z = y < 0", v)
      end, {optimize = optimize}):replay()
      holds(v.z, {1, 1})
    end
  end)

  it("wrap when the least is divided by -1", function()
    local x, y = gpu.full(1, LEAST, "int32"), gpu.full(1, -1, "int32")
    gpu.map("int r = x % y; x /= y; y = r", {x = x, y = y})
    assert.same({LEAST, 0}, {x:item(), y:item()})
  end)

  it("leave the rest of the language as it was", function()
    local x, y = gpu.buffer {3}, gpu.zeros(1)
    gpu.map([[
      typedef float real; struct Pair { int a, b; }; enum { N = 2 * 2 };
      real t[N - 1] = {x * 2, -x, 1e-1f}, *p = t + 1; real *q = &t[0]; Pair s = {1, 2};
      Pair *u = &s; const uint32_t *bits = (const uint32_t *)&x; float2 v = {1, 2}; float2 *w = &v;
      auto twice = [](float *f) { return *f * 2; };
      for (int k = 0; k < 2; k++) s.a++, ++u->b;
      if (x) *q -= - -1; else -x;
      switch (s.a) { case 1 + 2: y = (real)-*p + (p - q) * sizeof(int) - -static_cast<int>(x); }
      y += twice(q) / -w->y - int{1} - s.b-- - (*bits >> 30) + 12 / -x * 2 + (N)*2 + -(s.a) % 2;
    ]], {x = x, y = y})
    holds(y, {10 - 5 - 1 - 4 - 1 - 8 + 8 - 1})
  end)
end)

describe("a conversion", function()
  it("rounds once, in a map as on the host", function()
    for _, case in ipairs {
      {"float64", 1 + 2 ^ -11 + 2 ^ -30, "float16", 1 + 2 ^ -10},
      {"float64", -1 - 2 ^ -8 - 2 ^ -40, "bfloat16", -1 - 2 ^ -7},
      {"int32", 0x01010001, "bfloat16", 0x01020000},
      {"int64", -(1 << 60) - (1 << 52) - 1, "bfloat16", -2 ^ 60 - 2 ^ 53},
      {"int64", (1 << 60) + (1 << 36) + 1, "float32", 2 ^ 60 + 2 ^ 37},
    } do
      local from, value, to, expected = table.unpack(case)
      local y = gpu.zeros(1, to)
      gpu.map("y = x", {x = gpu.full(1, value, from), y = y})
      assert.same({expected, expected}, {y:item(), gpu.full(1, value, to):item()})
    end
  end)

  it("rounds once in a kernel", function()
    local y = gpu.zeros(1, "bfloat16")
    gpu.kernel [[#include <cuda_bf16.h>
      __global__ void k(long long n, __nv_bfloat16 *y) { *y = __ll2bfloat16_rn(n); }
    ]] {threads = 1} ((1 << 60) + (1 << 52) + 1, y)
    holds(y, {2 ^ 60 + 2 ^ 53})
  end)

  it("keeps all 64 bits of a uint64", function()
    local bits = 0x9E3779B97F4A7C15
    local from, to = gpu.full(1, bits, "uint64"), gpu.zeros(3, "uint64")
    to[1] = from[1]
    to:slice(2, 2):copy_from(from:totable())
    to:slice(3):fill(bits)
    assert.equal(string.pack("I8", bits):rep(3), to:bytes())
    support.contains(tostring(from), "11400714819323198485")
    local path = support.temp_dir() .. "/bits.npy"
    from:save(path)
    holds(gpu.load(path, "float64"), {11400714819323198485.0})
    raises(function() gpu.load(path, "int64") end, "11400714819323198485", "int64")
    raises(function() to[1] = -1.0 end, "out of range")
  end)

  it("gives a kernel's unsigned parameter no negative number, but its bits", function()
    local y = gpu.zeros(1, "uint64")
    local put = gpu.kernel "__global__ void k(size_t n, size_t *y) { *y = n; }" {threads = 1}
    raises(function() put(-2, y) end, "-2", "string.pack")
    put(string.pack("I8", -2), y)
    holds(y, {-2})
  end)
end)

describe("a function in a formula", function()
  it("takes the least or the greatest of mixed types", function()
    local x, h = gpu.buffer {-1.5, 0.5, 9, 2.5}, gpu.full(4, -3, "float16")
    gpu.map("x = min(max(x, lo), hi); h = max(h, 0) + min(i, 2)", {x = x, h = h, lo = 0, hi = 3})
    holds(x, {0, 0.5, 3, 2.5})
    holds(h, {0, 1, 2, 2})
  end)

  it("gives whole powers exactly", function()
    for _, dtype in ipairs {"int32", "float32"} do
      for n = 0, 3 do
        local expected = {}
        for k = 0, 255 do expected[k + 1] = k ^ n end
        holds(gpu.arange(256, dtype) ^ n, expected)
      end
    end
    holds(gpu.buffer({-2, 10, 0}, "int32") ^ -3, {-0.125, 0.001, math.huge})
    local y = gpu.buffer({56, 63}, "int32")
    gpu.map("y = pow(y, 3)", {y = y})
    holds(y, {175616, 250047})
  end)
end)

describe("a formula", function()
  it("tells Lua's // from a comment", function()
    local v = {x = gpu.buffer {8}, n = 2}
    for _, text in ipairs {"x = x // 2", "x = (x + 1)//n;", "x = (x // 2) + 1", "x = x // -2.5",
      "x = x // 2 -- halve it", "x = x // math.floor(2)", "x = x // N", "x = x // tile_size",
      "x = x // 2 * width", "x = x // sizes.tile", "x = x // math.max(width, 1)"} do
      raises(function() gpu.map(text, v) end, "'//' starts a comment")
    end
    raises(function() gpu.reduce("sum", "x // n", v) end, "'//' starts a comment")
    gpu.map("x += 1; // 2\nif (n) // n\nx = x // x is kept\n + 1 // increment", v)
    holds(v.x, {10})
    local lines = {"x = x"}
    for _, comment in ipairs {"keep it", "2 is enough", "x-axis", "(optional)", "x (clamped)",
      "e.g. this", "Done.", "TODO", "x: input", "scale + bias", "- first", "note -- 2"} do
      table.insert(lines, "+ 1 // " .. comment)
    end
    gpu.map(table.concat(lines, "\n") .. "\n; // 2 is enough", v)
    holds(v.x, {22})
  end)

  it("cannot reach an element's neighbours through its address", function()
    local v = {x = gpu.buffer {1, 2}, y = gpu.zeros(2)}
    for _, text in ipairs {"y = (&x)[1]", "y = *(&x - 1)", "const float *p = &x; y = p[i]"} do
      raises(function() gpu.map(text, v) end, "'x' is one element")
    end
    gpu.map("const float *p = &x; y = *p + p[0] + (*(const int *)&x >> 30)", v)
    holds(v.y, {2, 5})
  end)

  it("refuses to read memory that it has assigned as another dtype", function()
    local f = gpu.buffer {2.5}
    local v = {f = f, u = f:view "int32", z = gpu.zeros(1)}
    for _, text in ipairs {"u = 1; z = f", "u++, z = f", "for (int k : {1, 2}) u = f"} do
      raises(function() gpu.map(text, v) end, "'f'", "'u'", "another dtype")
    end
    gpu.map("z = f; u = f * 2", v)
    assert.same({2.5, 5}, {v.z:item(), v.u:item()})
  end)

  it("takes operands named as macros, or in Greek", function()
    local y = gpu.zeros(2)
    gpu.graph(function()
      gpu.map("y = NAN + α", {y = y, NAN = 2, ["α"] = 1.5})
      gpu.map("y += isnan(NAN)", {y = y})
    end):replay()
    holds(y, {4.5, 4.5})
  end)

  it("fails at the call, in the user's terms", function()
    local x = gpu.zeros(2)
    gpu.graph(function()
      raises(function() gpu.map("x = new", {x = x, new = 1}) end, "'new'", "reserved")
      raises(function() gpu.reduce("sum", "float t = x; t", {x = x}) end, "one expression")
      assert.is_nil(raises(function() gpu.map("x = -x * nope", {x = x}) end, "nope"):find "gg_")
    end)
  end)
end)

describe("a reduce's out", function()
  it("must hold any index or count", function()
    for dtype, most in pairs {bfloat16 = 256, float16 = 2048, int16 = 32767, uint8 = 255} do
      local x, out = gpu.arange(most + 2), gpu.zeros(1, dtype)
      raises(function() x:argmax(out) end, "'out'", dtype, tostring(most + 1))
      assert.equal(most, x:slice(2):argmax(out):item())
    end
    local out = gpu.zeros(1, "uint8")
    raises(function() gpu.zeros(256, "bool"):sum(out) end, "count", "256")
    raises(function() gpu.reduce("sum", "x > 0", {x = gpu.zeros(256)}, out) end, "count", "256")
  end)

  it("keeps integers from wrapping if it is a float", function()
    local out = gpu.zeros(1, "float64")
    assert.equal(2 ^ 70, gpu.full(70, 2, "int32"):prod(out):item())
    assert.equal(-2 ^ 65, gpu.full(8, -(1 << 62), "int64"):sum(out):item())
  end)
end)

describe("an operator on bool", function()
  it("does not subtract or negate", function()
    local b = gpu.buffer({true, false}, "bool")
    raises(function() return b - b end, "bool", "'~'")
    raises(function() return true - b end, "bool")
    raises(function() return -b end, "bool")
    holds(1 - b, {0, 1})
  end)
end)
