-- From process start to a first result. With "warm", loading NVRTC is a failure.
local gpu = require "gpugraph"

local saxpy = gpu.kernel [=[
  __global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
  }]=]
local x, y = gpu.buffer {1, 2, 3, 4}, gpu.zeros(4)
saxpy {threads = 4} (4, 2, x, y)
print(y[4])

if ... == "warm" and gpu.device().name:find "^cuda" then
  for line in io.lines "/proc/self/maps" do assert(not line:find "libnvrtc", "NVRTC was loaded") end
end
