-- Prints the seconds from a kernel's source to its result, and that result.
local paths = dofile((arg[0]:gsub("fresh/compile%.lua$", "paths.lua")))
local gpu = require "gpugraph"
local host = require "host"

local x, y = gpu.buffer {1, 2, 3, 4}, gpu.zeros(4)
local start = host.now()
gpu.module_file(paths.source .. "/kernels.cu"):kernel "saxpy" {threads = 4} (4, 2, x, y)
local result = y[4]
print(host.now() - start, result)
