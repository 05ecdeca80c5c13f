-- Prints the seconds from recording 16 maps to the end of their first replay, and a result.
dofile((arg[0]:gsub("fresh/fuse%.lua$", "paths.lua")))
local gpu = require "gpugraph"
local host = require "host"
local leapfrog = require "cases.leapfrog"

local n = tonumber((...))
local x, y = gpu.full(n, 1), gpu.full(n, 1)
gpu.sync()
local start = host.now()
leapfrog(x, y):replay()
local result = y[n]
print(host.now() - start, result)
