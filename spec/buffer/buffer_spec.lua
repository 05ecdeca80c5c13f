local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

describe("a new buffer", function()
  it("comes from a nested table, row by row", function()
    local b = gpu.buffer {{1, 2, 3}, {4, 5, 6}}
    assert.same({{2, 3}, "float32", 24, 6}, {b.shape, b.dtype, b.nbytes, #b})
    assert.equal(gpu.device(), b.device)
    assert.equal(string.pack("ffffff", 1, 2, 3, 4, 5, 6), b:bytes())
    holds(b, {{1, 2, 3}, {4, 5, 6}})
  end)

  it("comes from bytes, as uint8 unless told", function()
    local b = gpu.buffer "a\0\255"
    assert.equal("uint8", b.dtype)
    holds(b, {97, 0, 255})
    holds(gpu.buffer(string.pack("i4i4", -1, 7), "int32"), {-1, 7})
    raises(function() gpu.buffer("12345", "int32") end, "5", "int32")
  end)

  it("comes from zeros, empty, full and arange", function()
    holds(gpu.zeros {2, 2}, {{0, 0}, {0, 0}})
    holds(gpu.full(3, 2.5), {2.5, 2.5, 2.5})
    holds(gpu.full({1, 2}, -7, "int64"), {{-7, -7}})
    holds(gpu.arange(4), {0, 1, 2, 3})
    holds(gpu.arange(3, "uint8"), {0, 1, 2})
    assert.same({2, 3, 4}, gpu.empty({2, 3, 4}, "int16").shape)
  end)

  it("is zeroed even when its memory was used before", function()
    gpu.full(1000, 7):close()
    support.collect()
    assert.equal(("\0"):rep(4000), gpu.zeros(1000):bytes())
  end)

  it("takes options", function()
    local b = gpu.zeros(2, {dtype = "int8", device = "cpu:1", name = "weights"})
    assert.same({"int8", "cpu:1", "weights"}, {b.dtype, b.device.name, b.name})
    holds(gpu.buffer({1, 2}, {pinned = true}), {1, 2})
  end)

  it("takes 1e6 as a size", function()
    assert.equal(1000000, #gpu.empty(1e6))
    assert.equal("integer", math.type(gpu.empty {1e3, 2}.shape[1]))
  end)

  it("may have no elements", function()
    local empties = {gpu.zeros(0), gpu.buffer {}, gpu.buffer "", gpu.arange(0), gpu.full(0, 1)}
    for _, b in ipairs(empties) do
      assert.same({0, 0, {}, ""}, {#b, b.nbytes, b:fill(1):clone():totable(), b:bytes()})
    end
    assert.same({3, 0}, gpu.zeros {3, 0}.shape)
  end)

  it("refuses a bad shape", function()
    raises(function() gpu.zeros(-1) end, "-1")
    raises(function() gpu.zeros(2.5) end, "2.5")
    raises(function() gpu.zeros {2, "three"} end, "shape")
    raises(function() gpu.zeros() end, "shape")
    raises(function() gpu.zeros(0 / 0) end)
    raises(function() gpu.empty {2 ^ 32, 2 ^ 32} end, "large")
    raises(function() gpu.empty(2 ^ 62, "float64") end, "large")
  end)

  it("refuses a ragged, mistyped or endless table", function()
    raises(function() gpu.buffer {{1, 2}, {3}} end)
    raises(function() gpu.buffer {{1}, {2, 3}} end)
    raises(function() gpu.buffer {1, {2}} end, "table")
    raises(function() gpu.buffer {1, "x"} end, "string")
    local endless = {}
    endless[1] = endless
    raises(function() gpu.buffer(endless) end)
  end)

  it("suggests the nearest dtype, option and field", function()
    raises(function() gpu.zeros(1, "flaot32") end, "flaot32", "float32")
    raises(function() gpu.zeros(1, {pined = true}) end, "pined", "pinned")
    raises(function() return gpu.zeros(1).shap end, "shap", "shape")
    raises(function() gpu.zeros(1).shape = {1} end, "shape")
  end)

  it("can be larger than 32 bits count #huge", function()
    local sum = gpu.kernel [[
      __global__ void sum(long long n, const unsigned char *x, unsigned long long *total) {
        long long first = (blockIdx.x * blockDim.x + threadIdx.x) * 65536LL;
        unsigned part = 0;
        for (long long i = first; i < n && i < first + 65536; i++) part += x[i];
        atomicAdd(total, (unsigned long long)part);
      }]]
    finally(function() gpu.device():trim() end)
    local b <close> = gpu.full(2 ^ 31 + 5, 1, "uint8")
    local total = gpu.zeros(1, "uint64")
    sum {threads = #b // 65536 + 1} (#b, b, total)
    assert.equal(2147483653, total:item())
    b[#b] = 9
    holds(b:slice(#b - 1, #b), {1, 9})
  end)
end)

describe("the dtype", function()
  local cases = {
    {"bool", 1, {false, true}},
    {"int8", 1, {-128, 127}},
    {"int16", 2, {-32768, 32767}},
    {"int32", 4, {-1 << 31, (1 << 31) - 1}},
    {"int64", 8, {math.mininteger, math.maxinteger}},
    {"uint8", 1, {0, 255}},
    {"uint16", 2, {0, 65535}},
    {"uint32", 4, {0, (1 << 32) - 1}},
    {"uint64", 8, {0, math.maxinteger}},
    {"float16", 2, {2 ^ -24, -65504}},
    {"bfloat16", 2, {2 ^ 100, -1.5}},
    {"float32", 4, {-math.huge, 2 ^ -149}},
    {"float64", 8, {1e300, 0.1}},
    {"complex64", 8, {{1, -2}, {0.5, 3}}},
    {"complex128", 16, {{1e300, 0}, {0.1, -0.2}}},
  }
  for _, case in ipairs(cases) do
    local dtype, size, values = table.unpack(case)
    it(dtype .. " keeps its values through set, fill and replay", function()
      local b = gpu.zeros(2, dtype)
      b[1], b[2] = values[1], values[2]
      assert.same({dtype, 2 * size}, {b.dtype, b.nbytes})
      holds(b, values)
      holds(gpu.buffer(b:bytes(), dtype), values)
      holds(gpu.full(3, values[2], dtype), {values[2], values[2], values[2]})
      gpu.graph(function() b:fill(values[1]) end):replay()
      holds(b, {values[1], values[1]})
    end)
  end

  it("decides whether elements are Lua integers or floats", function()
    assert.equal("integer", math.type(gpu.buffer({1.0}, "int32")[1]))
    assert.equal("float", math.type(gpu.buffer {1}[1]))
  end)

  it("rounds halves to the nearest, ties to even", function()
    holds(gpu.buffer({2049, 2051, 1e6}, "float16"), {2048, 2052, math.huge})
    holds(gpu.buffer({257, 259}, "bfloat16"), {256, 260})
  end)

  it("refuses values that it cannot hold, and changes nothing", function()
    local b = gpu.full(2, 1, "uint8")
    raises(function() b[1] = 256 end, "256", "uint8")
    raises(function() b[1] = -1 end, "-1", "uint8")
    raises(function() b:fill(2.5) end, "2.5")
    raises(function() b:copy_from {7, 300} end, "300")
    raises(function() b[1] = "x" end, "string")
    holds(b, {1, 1})
  end)
end)

describe("elements", function()
  it("are counted from 1, flat or by axis", function()
    local b = gpu.zeros {2, 3}
    b[2] = 5
    b:set(2, 1, 7)
    assert.same({5, 7}, {b:get(1, 2), b[4]})
    holds(b, {{0, 5, 0}, {7, 0, 0}})
  end)

  it("are refused out of range", function()
    local b = gpu.zeros {2, 3}
    raises(function() return b[0] end, "0")
    raises(function() return b[7] end, "7", "6")
    raises(function() b[7] = 1 end, "7")
    raises(function() return b[1.5] end, "1.5")
    raises(function() b:get(1, 4) end, "4")
    raises(function() b:get(1, 1, 1) end)
    raises(function() b:set(3, 1, 0) end, "3")
  end)

  it("come from item only when there is one", function()
    assert.equal(3, gpu.buffer {{3}}:item())
    raises(function() gpu.zeros(2):item() end, "2")
  end)
end)

describe("a view", function()
  local function grid() return gpu.arange(6):reshape {3, 2} end

  it("cuts the first axis, inclusively", function()
    holds(grid():slice(2, 3), {{2, 3}, {4, 5}})
    holds(grid():narrow(2, 1), {{2, 3}})
    holds(grid():at(3), {4, 5})
    assert.equal(5, grid():at(3):at(2):item())
    assert.same({0, 2}, grid():narrow(2, 0).shape)
    assert.equal(0, #grid():slice(2, 1))
  end)

  it("shares its memory", function()
    local b = grid()
    b:at(2):fill(9)
    b:reshape(6):narrow(5, 2)[2] = 7
    holds(b, {{0, 1}, {9, 9}, {4, 7}})
    assert.equal(b.address + 8, b:at(2).address)
  end)

  it("reads the same bytes as another dtype", function()
    local b = gpu.buffer {1, 2}
    holds(b:view "uint32", {0x3f800000, 0x40000000})
    assert.same({3, 8}, grid():view "uint8".shape)
    b:view "uint8":narrow(4, 1):fill(0xbf)
    holds(b, {-1, 2})
  end)

  it("outlives the handle that it came from", function()
    local b = grid()
    local row = b:at(2)
    b:close()
    support.collect()
    gpu.full(6, 9)
    holds(row, {2, 3})
  end)

  it("must lie inside its buffer", function()
    raises(function() grid():slice(0, 2) end, "0")
    raises(function() grid():slice(2, 4) end, "4")
    raises(function() grid():narrow(3, 2) end, "3")
    raises(function() grid():narrow(1, -1) end, "-1")
    raises(function() grid():narrow(2, math.maxinteger) end)
    raises(function() grid():at(4) end, "4")
    raises(function() grid():reshape {4, 2} end, "6")
    raises(function() gpu.zeros(3, "uint8"):view "int16" end, "int16")
    raises(function() gpu.zeros(9, "uint8"):narrow(2, 8):view "float32" end, "align")
  end)
end)

describe("a copy", function()
  it("comes from a buffer, a table or bytes, and returns its target", function()
    local b = gpu.zeros {2, 2}
    assert.equal(b, b:copy_from(gpu.arange(4)))
    holds(b, {{0, 1}, {2, 3}})
    holds(b:copy_from {{4, 5}, {6, 7}}, {{4, 5}, {6, 7}})
    holds(b:copy_from(string.pack("ffff", 9, 8, 7, 6)), {{9, 8}, {7, 6}})
    assert.equal(b, b:fill(0))
  end)

  it("takes a table as it is at the call", function()
    local b, values = gpu.zeros(2), {1, 2}
    kernels.launch.slow_set(b, 7)
    b:copy_from(values)
    values[1] = 5
    holds(b, {1, 2})
  end)

  it("by clone or to has memory of its own", function()
    local b = gpu.buffer({{1, 2}}, "int16")
    local clone, moved = b:clone(), b:to(support.other_device.name)
    b:fill(0)
    assert.same({"int16", support.other_device.name}, {clone.dtype, moved.device.name})
    holds(clone, {{1, 2}})
    holds(moved, {{1, 2}})
  end)

  it("refuses another dtype or length, or an overlap", function()
    local b = gpu.arange(4)
    raises(function() b:copy_from(gpu.zeros(4, "int32")) end, "float32", "int32")
    raises(function() b:copy_from(gpu.zeros(5)) end, "4", "5")
    raises(function() b:copy_from {1, 2, 3} end, "4", "3")
    raises(function() b:copy_from "abc" end, "3")
    raises(function() b:slice(1, 3):copy_from(b:slice(2, 4)) end, "overlap")
    holds(b, {0, 1, 2, 3})
    b:slice(1, 2):copy_from(b:slice(3, 4))
    holds(b, {2, 3, 2, 3})
  end)
end)

describe("printing a buffer", function()
  it("shows its final values", function()
    local b = gpu.zeros(2)
    kernels.launch.slow_set(b, 71.5)
    assert.matches("71%.5.+71%.5", tostring(b))
  end)

  it("shows that it is empty or closed", function()
    local b = gpu.zeros(0)
    support.contains(tostring(b), "[]")
    b:close()
    support.contains(tostring(b), "closed")
  end)

  it("shortens a long one", function() assert.is_true(#tostring(gpu.arange(1e5)) < 5000) end)

  it("works on what a recording has written", function()
    local b = gpu.zeros(2)
    gpu.graph(function() support.contains(tostring(b:fill(1)), "float32") end)
  end)
end)
