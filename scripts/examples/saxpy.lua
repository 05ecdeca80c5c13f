-- Compiles a kernel, records it in a graph, and replays the graph with two values of `a`.
local gpu = require "gpugraph"

local saxpy = gpu.kernel [=[
  __global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }]=]

local y = gpu.zeros(4)
local g = gpu.graph(function()
  local x = gpu.buffer {1, 2, 3, 4} -- only the graph refers to x afterwards
  saxpy {threads = #x} (#x, gpu.param("a", 2), x, y)
end)
collectgarbage()

g:replay()
print(y)
g:replay {a = 10} -- patched in place
print(y)

for i = 1, #y do assert(y[i] == 12 * i, "the result is wrong") end
print(("The result is right, on %s (%s)."):format(y.device.name, y.device.model))
