local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local module = gpu.module [[
  #include <cuda_fp16.h>
  enum Mode { SLOW, FAST = 7 };
  struct Pair { int count; double weight; };

  __global__ void integers(signed char tiny, unsigned short small, int medium, long long large,
                           unsigned natural, long long *out) {
    out[0] = tiny, out[1] = small, out[2] = medium, out[3] = large, out[4] = natural;
  }
  __global__ void reals(float single, __half half, double wide, double *out) {
    out[0] = single, out[1] = __half2float(half), out[2] = wide;
  }
  __global__ void choices(bool flag, Mode mode, int *out) { out[0] = flag, out[1] = mode; }
  __global__ void vectors(char pad, float4 quad, int2 duo, float *out) {
    out[0] = quad.x, out[1] = quad.w, out[2] = duo.y;
  }
  __global__ void by_value(char pad, Pair pair, double *out) { *out = pair.count * pair.weight; }
  __global__ void by_pointer(const Pair *pair, double *out) { *out = pair->count * pair->weight; }
  __global__ void is_null(const float *maybe, int *out) { *out = maybe == nullptr; }
  __global__ void last_lane(const float4 *quads, float *out) { *out = quads->w; }
  __global__ void first_byte(const void *any, int *out) { *out = *(const unsigned char *)any; }
  __global__ void length(const char *text, int *out) { for (*out = 0; text[*out];) ++*out; }
  __global__ void shout(char *text) { *text -= 32; }
]]

local call = {}
for _, name in ipairs(module.kernels) do call[name] = module:kernel(name) {grid = 1, block = 1} end

describe("a number argument", function()
  it("arrives at the limits of each integer type", function()
    local out = gpu.zeros(5, "int64")
    call.integers(-128, 65535, -1 << 31, math.maxinteger, (1 << 32) - 1, out)
    holds(out, {-128, 65535, -1 << 31, math.maxinteger, (1 << 32) - 1})
    call.integers(1.0, 2.0, 1e6, 2 ^ 53, 0, out)
    holds(out, {1, 2, 1000000, 1 << 53, 0})
  end)

  it("is refused if it does not fit, by kernel, parameter and type", function()
    local out = gpu.zeros(5, "int64")
    raises(function() call.integers(128, 0, 0, 0, 0, out) end, "integers", "tiny", "128")
    raises(function() call.integers(1, -1, 0, 0, 0, out) end, "small", "unsigned short", "-1")
    raises(function() call.integers(1, 0, 2.5, 0, 0, out) end, "medium", "2.5")
    raises(function() call.integers(1, 0, 2 ^ 40, 0, 0, out) end, "medium")
    raises(function() call.integers(1, 0, 0, 2 ^ 63, 0, out) end, "large")
    raises(function() call.integers(1, 0, 0, 0 / 0, 0, out) end, "large")
    raises(function() call.integers(1, 0, 0, 0, 1 << 32, out) end, "natural")
    holds(out, {0, 0, 0, 0, 0})
  end)

  it("is converted for each float type, from an integer too", function()
    local out = gpu.zeros(3, "float64")
    call.reals(3, 3, 3, out)
    holds(out, {3, 3, 3})
    call.reals(3.0, 0.1, 0.1, out)
    holds(out, {3, 0.0999755859375, 0.1})
  end)

  it("may be a boolean or an enum", function()
    local out = gpu.zeros(2, "int32")
    call.choices(true, 7, out)
    holds(out, {1, 7})
    call.choices(false, true, out)
    holds(out, {0, 1})
  end)

  it("is not a string, a buffer or nil", function()
    local out = gpu.zeros(3, "float64")
    raises(function() call.reals("3", 0, 0, out) end, "reals", "single", "float", "string")
    raises(function() call.reals(0, 0, out, out) end, "wide", "double", "uffer")
    raises(function() call.reals(0, nil, 0, out) end, "half", "nil")
  end)
end)

describe("a pointer argument", function()
  it("needs a buffer of its own type", function()
    local out = gpu.zeros(1, "int32")
    raises(function() call.is_null(gpu.zeros(1, "float64"), out) end,
      "is_null", "maybe", "const float *", "float64")
    raises(function() call.is_null(gpu.null, gpu.zeros(1, "uint32")) end, "out", "uint32")
    raises(function() call.is_null(0, out) end, "maybe", "number")
    raises(function() call.is_null({1}, out) end, "maybe", "table")
    raises(function() call.is_null("abcd", out) end, "maybe", "string")
  end)

  it("is null only for gpu.null", function()
    local out = gpu.zeros(1, "int32")
    call.is_null(gpu.null, out)
    assert.equal(1, out:item())
    call.is_null(gpu.zeros(1), out)
    assert.equal(0, out:item())
    raises(function() call.is_null(nil, out) end, "maybe", "nil")
  end)

  it("to a vector takes an aligned buffer of its lanes", function()
    local x, out = gpu.arange(12), gpu.zeros(1)
    call.last_lane(x:narrow(5, 4), out)
    assert.equal(7, out:item())
    raises(function() call.last_lane(x:narrow(2, 4), out) end, "quads", "align")
    raises(function() call.last_lane(gpu.zeros(4, "int32"), out) end, "quads", "int32")
  end)

  it("to void or a struct takes any buffer", function()
    local out, product = gpu.zeros(1, "int32"), gpu.zeros(1, "float64")
    call.first_byte(gpu.buffer({0x107}, "int16"), out)
    call.by_pointer(gpu.buffer(string.pack("!i4d", 3, 1.5)), product)
    assert.same({7, 4.5}, {out:item(), product:item()})
  end)

  it("to char takes either 8-bit dtype", function()
    for _, dtype in ipairs {"int8", "uint8"} do
      local text = gpu.buffer("lua", dtype)
      call.shout(text)
      assert.equal("Lua", text:bytes())
    end
    raises(function() call.shout(gpu.zeros(1, "int16")) end, "text", "int16")
  end)

  it("to const char takes a Lua string, which a graph keeps", function()
    local out = gpu.zeros(1, "int32")
    call.length("", out:fill(9))
    assert.equal(0, out:item())
    local g = gpu.graph(function() call.length(("x"):rep(100), out) end)
    support.collect()
    call.length(("y"):rep(90), out)
    assert.equal(90, out:item())
    g:replay()
    assert.equal(100, out:item())
    g.nodes[1]:set {text = "four"}
    g:replay()
    assert.equal(4, out:item())
    raises(function() call.shout "lua" end, "text", "string")
  end)
end)

describe("an aggregate argument", function()
  it("is a table for a vector", function()
    local out = gpu.zeros(3)
    call.vectors(0, {1, 2, 3, 4.5}, {5, 6}, out)
    holds(out, {1, 4.5, 6})
    raises(function() call.vectors(0, {1, 2, 3}, {5, 6}, out) end, "quad", "float4")
    raises(function() call.vectors(0, {1, 2, 3, 4}, {5, 6.5}, out) end, "duo", "6.5")
    raises(function() call.vectors(0, 1, {5, 6}, out) end, "quad", "number")
  end)

  it("is a packed string of exactly its size for a struct", function()
    local out = gpu.zeros(1, "float64")
    call.by_value(0, string.pack("!i4d", 4, 2.5), out)
    assert.equal(10, out:item())
    raises(function() call.by_value(0, string.pack("i4d", 4, 2.5), out) end, "pair", "12", "16")
  end)
end)

describe("the number of arguments", function()
  it("must be the kernel's", function()
    local launcher, y = kernels.add {threads = 1}, gpu.zeros(1)
    raises(function() launcher(1, 1) end, "add", "3", "2")
    raises(function() launcher(1, 1, y, y) end, "add", "3", "4")
    holds(y, {0})
  end)
end)
