-- Multiplies n x n matrices through shared memory. The kernel's attributes allow it more than the
-- usual 48 KiB, and its block is the one that keeps the device fullest.
--   gpugraph tiled_matmul.lua [n]
local gpu = require "gpugraph"

local n = math.tointeger(arg[1] or 512) or error "n must be a whole number"
local depth = 256

local tiled = gpu.kernel([=[
  // A square block makes a tile of c, from strips of a and b that are DEPTH long.
  __global__ void tiled(int n, const float *a, const float *b, float *c) {
    extern __shared__ float strips[];
    int side = blockDim.x, x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * side + y, column = blockIdx.x * side + x;
    float *rows = strips, *columns = strips + side * DEPTH, sum = 0;
    for (int start = 0; start < n; start += DEPTH) {
      for (int k = x; k < DEPTH; k += side)
        rows[y * DEPTH + k] = row < n && start + k < n ? a[row * n + start + k] : 0;
      for (int k = y; k < DEPTH; k += side)
        columns[k * side + x] = column < n && start + k < n ? b[(start + k) * n + column] : 0;
      __syncthreads();
      for (int k = 0; k < DEPTH; k++) sum += rows[y * DEPTH + k] * columns[k * side + x];
      __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
  }]=], {defines = {DEPTH = depth}})

local device = gpu.device()
tiled.max_dynamic_shared_size_bytes = device.attributes.max_shared_memory_per_block_optin
tiled.preferred_shared_memory_carveout = 100 -- percent of what it shares with the L1 cache

local config, best = nil, 0
for _, side in ipairs {8, 16, 32} do
  local shared = 2 * side * depth * 4
  if side * side > tiled.max_threads_per_block then break end
  local occupancy = tiled:occupancy(side * side, shared).occupancy
  print(("%2d x %-2d threads, %2d KiB: occupancy %3.0f%%"):format(side, side, shared // 1024,
    100 * occupancy))
  if occupancy >= best then
    config, best = {threads = {n, n}, block = {side, side}, shared = shared}, occupancy
  end
end

local rng = gpu.random(1)
local a, b, c = rng:normal(gpu.empty {n, n}), rng:normal(gpu.empty {n, n}), gpu.empty {n, n}
tiled(config)(n, a, b, c)

local worst = gpu.reduce("max", "fabsf(c - exact)", {c = c, exact = gpu.matmul(a, b)}):item()
print(("%d x %d: at most %.1e from gpu.matmul"):format(config.block[1], config.block[2], worst))

assert(worst < 1e-5 * n, "the product is wrong")
print(("The result is right, on %s (%s)."):format(device.name, device.model))
