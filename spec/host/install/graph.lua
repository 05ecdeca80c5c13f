-- What scripts/test-install runs in each installation. It prints "12 24 36".
local gpu = require "gpugraph"
assert((rawget(_G, "linked") or gpu) == gpu, "the host and the script each have their own gpugraph")

local add_scaled = gpu.kernel [[
  __global__ void add_scaled(int a, const int *x, int *y) { y[threadIdx.x] += a * x[threadIdx.x]; }
]]

local y = gpu.zeros(3, "int32")
local graph = gpu.graph(function()
  add_scaled {grid = 1, block = #y} (gpu.param("a", 2), gpu.buffer({1, 2, 3}, "int32"), y)
end)
graph:replay()
graph.params.a = 10
graph:save("saved.gpugraph", {buffers = {y = y}}) -- for replay.c, which makes the second replay too
graph:replay()
print(table.concat(y:totable(), " "))
