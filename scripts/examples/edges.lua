-- Finds the edges in a picture: crop, grey, blur, gradient magnitude, threshold. Crops, windows and
-- neighbours are all views, which copy nothing.
--   gpugraph edges.lua [colour.png edges.png]
local gpu = require "gpugraph"

local margin, threshold = 8, 10
local luma = gpu.buffer {0.299, 0.587, 0.114}
local bell = gpu.buffer {1, 4, 6, 4, 1} / 16

local function blur(x, axis) return (x:windows(#bell, {axis = axis}) * bell):sum(-1) end

-- Takes height x width x channels. Each side loses the margin, 2 pixels to the blur, and 1 more.
local find_edges = gpu.graphed(function(picture)
  local inside = {1 + margin, -1 - margin}
  local grey = (picture[{inside, inside, {1, 3}}] * luma):sum(-1)
  local soft = blur(blur(grey, 1), 2)
  local before, here, after = {1, -3}, {2, -2}, {3, -1}
  local dx = (soft[{here, after}] - soft[{here, before}]) / 2
  local dy = (soft[{after, here}] - soft[{before, here}]) / 2
  return (dx * dx + dy * dy):sqrt():gt(threshold)
end)

-- The test picture is an orange disc on blue, with enough noise to fool a gradient with no blur.
local height, width, radius = 96, 128, 30
local x, y = gpu.arange(width) - width // 2, gpu.arange(height):reshape {-1, 1} - height // 2
local from_rim = (x * x + y * y):sqrt() - radius
local disc = gpu.where(from_rim:lt(0):reshape {height, width, 1},
  gpu.buffer {220, 160, 40}, gpu.buffer {30, 50, 120})
local noise = 12 * gpu.random(1):normal(gpu.empty(disc.shape))

local edges = find_edges((disc + noise):clip(0, 255):astype "uint8")
edges:show()

local kept = {1 + margin + 3, -1 - margin - 3}
local distance = from_rim[{kept, kept}]:abs()
assert(gpu.where(distance:lt(1), edges, true):all():item(), "the rim has a gap")
assert(not gpu.where(distance:gt(3), edges, false):any():item(), "an edge is far from the rim")

if arg[1] then find_edges(gpu.load(arg[1])):save(arg[2] or "edges.png") end
print(("The result is right, on %s (%s)."):format(edges.device.name, edges.device.model))
