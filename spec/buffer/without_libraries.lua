-- without_libraries.lua REASON: for a build or a machine that has none of the libraries for files.
local gpu = require "gpugraph"

local path, b = os.tmpname(), gpu.buffer({{1, 2}}, "int16")
local packages = {safetensors = "libjansson-dev", npz = "libzip-dev", jpeg = "libjpeg-dev",
  wav = "libsndfile1-dev", flac = "libsndfile1-dev"}

local function needs(package, ok, message)
  assert(not ok, "it worked without " .. package)
  assert(message:find("install the package " .. package, 1, true), message)
  assert(message:find(arg[1], 1, true), message)
end

gpu.buffer(string.pack("<s8", "{}")):save(path)
for format, package in pairs(packages) do
  local value = (format == "safetensors" or format == "npz") and {b = b} or b
  local rate = package:find "sndfile" and 8000
  needs(package, pcall(gpu.save, path, value, {format = format, rate = rate}))
  needs(package, pcall(gpu.load, path, {format = format}))
end
assert(#gpu.load(path, "uint8") == 10)

b:save(path, {format = "npy"})
gpu.load(path, {format = "npy"}):save(path, {format = "png"})
assert(gpu.load(path, {format = "png"})[2] == 255)
gpu.buffer "%%MatrixMarket matrix array real general\n1 1\n7":save(path)
assert(gpu.load(path, {format = "mtx"}):item() == 7)
os.remove(path)
print "each format names its package"
