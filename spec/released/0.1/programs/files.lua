-- NumPy's arrays, pictures and raw bytes.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises, has, read = common.same, common.raises, common.has, common.read

local VALUES = {{0, 1, 2}, {3, 4, 5}}
local m = gpu.buffer(VALUES)
local function loaded(...)
  local b = gpu.load(...)
  return {b.dtype, b:totable()}
end

assert(m:save "m.npy" == m)
same(read "m.npy":sub(1, 8), "\x93NUMPY\1\0")
has(read "m.npy", "'<f4'")
same(read "m.npy":sub(-24), m:bytes())
same(loaded "m.npy", {"float32", VALUES})
same(loaded("m.npy", "int16"), {"int16", VALUES})
local placed = gpu.load("m.npy", {device = "cpu:1", name = "placed"})
same({placed.device.name, placed.name}, {"cpu:1", "placed"})
assert(gpu.load("m.npy", {pinned = true}).pinned)
local header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n"
common.write("f.NPY", "\x93NUMPY\1\0" .. string.pack("<s2>hhhhhh", header, 0, 3, 1, 4, 2, 5))
same(loaded "f.NPY", {"int16", VALUES})

m:save "m.png"
same(read "m.png":sub(1, 4), "\x89PNG")
same(loaded "m.png", {"uint8", {{0, 51, 102}, {153, 204, 255}}})
m:save("picture", {format = "png", range = {0, 3}, bits = 16})
same(loaded("picture", {format = "png"}), {"uint16", {{0, 21845, 43690}, {65535, 65535, 65535}}})
gpu.buffer({{{1, 2, 3}, {4, 5, 6}}}, "uint8"):save "rgb.png"
same(loaded("rgb.png", "float32"), {"float32", {{{1, 2, 3}, {4, 5, 6}}}})

m:save "m.bin"
same(read "m.bin", string.pack("<ffffff", 0, 1, 2, 3, 4, 5))
same(loaded("m.bin", "float32"), {"float32", {0, 1, 2, 3, 4, 5}})
same(gpu.load("m.bin", {dtype = "float32", offset = 4, shape = {2, 2}}), {{1, 2}, {3, 4}})
m:save("bare.npy", {format = "raw"})
same(gpu.load("bare.npy", {format = "raw", dtype = "float32"}), {0, 1, 2, 3, 4, 5})
m:save("array", {format = "npy"})
same(gpu.load("array", {format = "npy"}), VALUES)

-- A script that finds its way through a container by offset gets the bytes that are there.
for _, extension in ipairs {"safetensors", "wav", "flac", "mtx"} do
  local path = common.write("m." .. extension, m:bytes())
  same(gpu.load(path, {dtype = "float32", offset = 16}), {4, 5})
  same(gpu.load(path, {dtype = "float32", shape = 2}), {0, 1})
end

raises(gpu.load, "absent.npy")
raises(gpu.load, "m.bin")
raises(gpu.load, common.write("short.npy", read "m.npy":sub(1, -2)))
raises(m.save, m, "absent/m.npy")
