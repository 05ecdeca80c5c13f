-- Kernels that many specs use, by name, from one module. Require it at the top of a spec file.
local gpu = require "gpugraph"

local kernels = {}

kernels.source = [[
  #define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

  __global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = INDEX;
    if (i < n) y[i] += a * x[i];
  }
  __global__ void set(int n, float value, float *y) {
    int i = INDEX;
    if (i < n) y[i] = value;
  }
  __global__ void add(int n, float value, float *y) {
    int i = INDEX;
    if (i < n) y[i] += value;
  }
  __global__ void scale(int n, float value, float *y) {
    int i = INDEX;
    if (i < n) y[i] *= value;
  }
  __global__ void copy(int n, const float *x, float *y) {
    int i = INDEX;
    if (i < n) y[i] = x[i];
  }
  __global__ void add_int(int value, int *y) { *y += value; }
  __global__ void count_threads(int *total) { atomicAdd(total, 1); }

  // Tens of milliseconds on either back end. It is never 0, which no compiler can tell.
  __device__ unsigned dawdle() {
    unsigned x = INDEX + 1;
    for (int pass = 0; pass < 4000000; pass++) x ^= x << 13, x ^= x >> 17, x ^= x << 5;
    return x;
  }
  __global__ void slow_set(int n, float value, float *y) {
    if (dawdle()) for (int i = 0; i < n; i++) y[i] = value;
  }
  __global__ void slow_copy(int n, const float *x, float *y) {
    for (int i = dawdle() ? 0 : n; i < n; i++) y[i] = x[i];
  }
]]

kernels.module = gpu.module(kernels.source)
for _, name in ipairs(kernels.module.kernels) do kernels[name] = kernels.module:kernel(name) end

-- Launches over the whole of `y`, which return the node while recording.
local launch = {}
kernels.launch = launch

local one_thread = {grid = 1, block = 1}

function launch.saxpy(a, x, y) return kernels.saxpy {threads = #y} (#y, a, x, y) end
function launch.set(y, value) return kernels.set {threads = #y} (#y, value, y) end
function launch.add(y, value) return kernels.add {threads = #y} (#y, value, y) end
function launch.scale(y, value) return kernels.scale {threads = #y} (#y, value, y) end
function launch.copy(y, x) return kernels.copy {threads = #y} (#y, x, y) end
function launch.add_int(y, value) return kernels.add_int(one_thread)(value, y) end
function launch.slow_set(y, value) return kernels.slow_set(one_thread)(#y, value, y) end
function launch.slow_copy(y, x) return kernels.slow_copy(one_thread)(#y, x, y) end

return kernels
