-- Making, reading and writing buffers; dtypes; views.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises, has = common.same, common.raises, common.has

local m = gpu.buffer({{1, 2, 3}, {4, 5, 6}}, {name = "m"})
same({#m, m.shape, m.dtype, m.nbytes, m.pinned, m.name}, {6, {2, 3}, "float32", 24, false, "m"})
assert(m.device == gpu.device() and math.type(m.address) == "integer")
m.name = "matrix"
same(m.name, "matrix")
same({m[1], m[4], m:get(2, 3)}, {1, 4, 6})
m[2] = 20
assert(m:set(2, 1, 40) == m)
same(m, {{1, 20, 3}, {40, 5, 6}})
same(gpu.buffer(7):item(), 7)
same(gpu.buffer "AB", {65, 66})
same(gpu.buffer "AB".dtype, "uint8")
same(gpu.buffer(string.pack("<i2i2", -1, 2), "int16"), {-1, 2})
same(gpu.buffer({1, 2}, "int32"):bytes(), string.pack("<i4i4", 1, 2))
same(gpu.zeros {2, 1}, {{0}, {0}})
same(#gpu.zeros(1e3), 1000)
same(gpu.zeros {2, 0}.shape, {2, 0})
same(gpu.empty({4, 5}, "int16").nbytes, 40)
same(gpu.full(2, 2.5), {2.5, 2.5})
same(gpu.arange(3), {0, 1, 2})
same(gpu.arange(3, {dtype = "int32"}), {0, 1, 2})
has(tostring(gpu.buffer {1, 2.5}), "[1.  2.5]  float32[2] on " .. gpu.device().name)

for dtype, case in pairs {
  bool = {1, true}, int8 = {1, -128}, int16 = {2, -32768}, int32 = {4, -(1 << 31)},
  int64 = {8, math.mininteger + 1}, uint8 = {1, 255}, uint16 = {2, 65535},
  uint32 = {4, (1 << 32) - 1}, uint64 = {8, math.maxinteger}, float16 = {2, 65504.0},
  bfloat16 = {2, 2.0 ^ 100}, float32 = {4, 1 + 2 ^ -23}, float64 = {8, 0.1},
  complex64 = {8, {1.5, -2}}, complex128 = {16, {0.1, -0.2}},
} do
  local size, value = table.unpack(case)
  local b = gpu.zeros(2, dtype)
  b[2] = value
  same({b.dtype, b.nbytes, b[2]}, {dtype, 2 * size, value})
  same(b:bytes():sub(1, size), ("\0"):rep(size))
  if type(value) == "number" then same(math.type(b[2]), math.type(value)) end
  same(gpu.full(3, value, dtype), {value, value, value})
end

-- Views share their memory.
local b = gpu.buffer {0, 1, 2, 3, 4, 5}
same(b:slice(2, 4), {1, 2, 3})
same(b:slice(5), {4, 5})
same(b:narrow(2, 2), {1, 2})
same(b:slice(3).address, b.address + 8)
same(b:reshape {-1, 2}, {{0, 1}, {2, 3}, {4, 5}})
same(b:reshape {3, 2}:slice(2, 3):at(2), {4, 5})
same(b:view "int32"[2], 0x3f800000)
same(#b:view "uint8", 24)
b:reshape {2, 3}:at(2):fill(9)
same(b, {0, 1, 2, 9, 9, 9})

-- Copies do not.
local clone, moved = b:clone(), b:to "cpu:1"
assert(b:fill(1) == b)
same(clone, {0, 1, 2, 9, 9, 9})
same({moved.device.name, moved:totable()}, {"cpu:1", {0, 1, 2, 9, 9, 9}})
assert(b:copy_from(moved) == b)
same(b, {0, 1, 2, 9, 9, 9})
local values = {7, 8}
b:slice(1, 2):copy_from(values)
values[1] = 0
b:slice(6):copy_from(string.pack("<f", 0.5))
same(b, {7, 8, 2, 9, 9, 0.5})
local pinned = gpu.zeros(6, {pinned = true})
assert(pinned.pinned)
same(pinned:copy_from(b), b:totable())
same(gpu.zeros(1, {device = "cpu:1"}).device, gpu.device "cpu:1")

raises(function() return b[0] end)
raises(function() return b[7] end)
raises(function() return b.no_such_field end)
raises(b.item, b)
raises(b.reshape, b, {4, 2})
raises(b.copy_from, b, gpu.zeros(5))
raises(gpu.zeros, -1)
raises(gpu.zeros, 1, "no_such_dtype")
raises(gpu.zeros, 1, {no_such_option = 1})
raises(gpu.buffer, {{1, 2}, {3}})
raises(gpu.buffer, {256}, "uint8")
same(b, {7, 8, 2, 9, 9, 0.5})
