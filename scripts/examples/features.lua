-- Extracts features from a stream of n x n frames. The extractors are written one after another,
-- and the graph finds which of them can run side by side.
--   gpugraph features.lua [n]
local gpu = require "gpugraph"

local n = math.tointeger(arg[1] or 1024) or error "n must be a whole number"
assert(n >= 16, "n must be at least 16")

local filters = gpu.module [=[
  // The pixel at an offset from this thread's own; black outside the frame.
  __device__ float pixel(int n, const float *image, int right, int down) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % n + right, y = i / n + down;
    return x >= 0 && x < n && y >= 0 && y < n ? image[y * n + x] : 0;
  }

  __global__ void blur(int n, const float *image, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 9; k++) sum += pixel(n, image, k % 3 - 1, k / 3 - 1);
    if (i < n * n) out[i] = sum / 9;
  }

  __global__ void slope(int n, int right, int down, const float *image, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n * n) out[i] = pixel(n, image, right, down) - image[i];
  }]=]
local blur = filters:kernel "blur" {threads = n * n}
local slope = filters:kernel "slope" {threads = n * n}

local function image(name) return gpu.empty({n, n}, {name = name}) end
local gray, smooth, dx, dy = image "gray", image "smooth", image "dx", image "dy"
local area, column, row, variance, outline

local extract = gpu.graph(function()
  local frame = gpu.param("frame", gpu.empty({n, n}, "uint8"))
  gpu.map("gray = frame / 255.0f", {gray = gray, frame = frame})
  area = gray:sum()
  column = gpu.reduce("sum", "gray * (i % n) / area", {gray = gray, n = n, area = area})
  row = gpu.reduce("sum", "gray * (i / n) / area", {gray = gray, n = n, area = area})
  variance = gpu.reduce("sum", "powf(gray - area / size, 2) / size",
    {gray = gray, area = area, size = n * n})
  blur(n, gray, smooth)
  slope(n, 1, 0, smooth, dx)
  slope(n, 0, 1, smooth, dy)
  outline = gpu.reduce("sum", "fabsf(dx) + fabsf(dy)", {dx = dx, dy = dy})
end)

local position = {}
for i, node in ipairs(extract.nodes) do
  position[node] = i
  local after = {}
  for k, edge in ipairs(node:dependencies()) do after[k] = position[edge.node] end
  print(("node %d, %-6s waits for {%s}"):format(i, node.kind, table.concat(after, ", ")))
end

-- A white square on black, whose features are known.
local function square(left, top, side)
  local frame = gpu.empty({n, n}, "uint8")
  gpu.map([=[int x = i % n - left, y = i / n - top;
            frame = x >= 0 && x < side && y >= 0 && y < side ? 255 : 0]=],
    {frame = frame, n = n, left = left, top = top, side = side})
  return frame
end

local function check(feature, expected)
  assert(math.abs(feature:item() - expected) <= 1e-3 * expected, "a feature is wrong")
  return feature:item()
end

for t = 1, 4 do
  local left, top, side = t * n // 8, n // 4, n // 8 + t
  local lit = (side / n) ^ 2
  extract:replay {frame = square(left, top, side)}
  print(("frame %d: area %.0f, centre (%.1f, %.1f), variance %.4f, outline %.0f"):format(t,
    check(area, side ^ 2), check(column, left + (side - 1) / 2), check(row, top + (side - 1) / 2),
    check(variance, lit * (1 - lit)), check(outline, 4 * side)))
end
print(("The result is right, on %s (%s)."):format(gray.device.name, gray.device.model))
