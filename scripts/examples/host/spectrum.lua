-- The analyzer's processing. Edit it while the analyzer runs: try another window, or more memory.
local gpu = require "gpugraph"

---@type {samples: gpugraph.Buffer, levels: gpugraph.Buffer, fft: fun(from, to)}
local host = ...

local stages = gpu.module [=[
  __global__ void window(int n, float gain, const float *samples, float *windowed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) windowed[i] = gain * samples[i] * (1 - cospif(2.0f * i / n));
  }

  __global__ void level(int n, float scale, float memory, const float2 *bins, float *levels) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) levels[i] = fmaxf(scale * hypotf(bins[i].x, bins[i].y), memory * levels[i]);
  }]=]

local n, bin_count = #host.samples, #host.levels

return gpu.graph(function()
  local windowed, bins = gpu.empty(n), gpu.empty(bin_count, "complex64")
  stages:kernel "window" {threads = n} (n, gpu.param("gain", 1.0), host.samples, windowed)
  host.fft(windowed, bins)
  stages:kernel "level" {threads = bin_count} (
    bin_count, 2 / n, 0.8, bins:view "float32", host.levels)
end)
