-- Grows Gray-Scott patterns on an n x n torus. Two pairs of grids take turns, and the rates change
-- while the graph stays as it is.
--   gpugraph reaction_diffusion.lua [n]
local gpu = require "gpugraph"

local n = math.tointeger(arg[1] or 128) or error "n must be a whole number"
assert(n >= 32, "n must be at least 32")

local react = gpu.kernel [=[
  __device__ float laplacian(int n, int x, int y, const float *a) {
    int left = x ? x - 1 : n - 1, right = x < n - 1 ? x + 1 : 0;
    int up = y ? y - 1 : n - 1, down = y < n - 1 ? y + 1 : 0;
    return a[y * n + left] + a[y * n + right] + a[up * n + x] + a[down * n + x] - 4 * a[y * n + x];
  }

  __global__ void react(int n, float feed, float kill, const float *u, const float *v,
                        float *next_u, float *next_v) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    int i = y * n + x;
    float eaten = u[i] * v[i] * v[i];
    next_u[i] = u[i] + 0.16f * laplacian(n, x, y, u) - eaten + feed * (1 - u[i]);
    next_v[i] = v[i] + 0.08f * laplacian(n, x, y, v) + eaten - (feed + kill) * v[i];
  }]=] {threads = {n, n}}

local u, v = gpu.full({n, n}, 1), gpu.empty {n, n}
gpu.random(1):uniform(v)
gpu.map("v = i % n % 32 < 10 && i / n % 32 < 10 ? v / 2 : v / 100; u -= v", {u = u, v = v, n = n})

local two_steps = gpu.graph(function()
  local feed, kill = gpu.param("feed", 0), gpu.param("kill", 0)
  local other_u, other_v = gpu.empty {n, n}, gpu.empty {n, n}
  react(n, feed, kill, u, v, other_u, other_v)
  react(n, feed, kill, other_u, other_v, u, v)
end)

local function mean(grid) return grid:sum():item() / #grid end

local function show_corner()
  local shades, rows = " .:+#", v:totable()
  for y = 1, math.min(n, 48), 2 do
    for x = 1, math.min(n, 96) do
      local shade = math.min(1 + math.floor(math.abs(rows[y][x]) * 14), #shades)
      io.write(shades:sub(shade, shade))
    end
    print()
  end
end

two_steps:replay({feed = 0.055, kill = 0.062}, 2000)
show_corner()
assert(mean(v) > 0.05 and v:min():item() < v:max():item() / 4, "no pattern grew")

local matter = mean(u) + mean(v)
two_steps:replay({feed = 0, kill = 0}, 10)
assert(math.abs(mean(u) + mean(v) - matter) < 1e-5, "a closed system gained or lost matter")

two_steps:replay({feed = 0.055, kill = 0.2}, 100)
assert(mean(v) < 1e-6 and mean(u) > 0.999, "the pattern outlived a deadly rate")
print(("The result is right, on %s (%s)."):format(u.device.name, u.device.model))
