-- Prints the seconds from recording a softmax to the end of its first replay, and a result.
dofile((arg[0]:gsub("fresh/softmax%.lua$", "paths.lua")))
local gpu = require "gpugraph"
local host = require "host"

local shape = {tonumber(arg[1]), tonumber(arg[2])}
local x, y = gpu.full(shape, 1), gpu.empty(shape)
gpu.sync()
local start = host.now()
gpu.graph(function() y:assign(x:softmax()) end):replay()
local result = y[#y]
print(host.now() - start, result)
