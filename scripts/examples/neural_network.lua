-- Trains a network with one hidden layer to tell whether a point lies in a ring. One graph draws a
-- batch and takes a step of gradient descent; training is replaying it.
--   gpugraph neural_network.lua [batch]
local gpu = require "gpugraph"

local batch = math.tointeger(arg[1] or 1024) or error "the batch must be a whole number"
local width = 64

local rng = gpu.random(1)
local w1, b1 = rng:normal(gpu.empty {2, width}), rng:normal(gpu.empty(width))
local w2, b2 = gpu.zeros {width, 1}, gpu.zeros(1)

local function draw(count)
  local points = 4 * rng:uniform(gpu.empty {count, 2}) - 2
  local radius = (points * points):sum {axis = 2, keepdims = true}:sqrt()
  return points, (radius - 1.2):abs():lt(0.4)
end

-- Gives the chance that each point is in the ring, and the hidden layer.
local function forward(points)
  local hidden = (points:matmul(w1) + b1):maximum(0)
  local score = hidden:matmul(w2) + b2
  return 1 / (1 + (-score):exp()), hidden
end

local step = gpu.graph(function()
  local points, in_ring = draw(batch)
  local chance, hidden = forward(points)
  local d_score = (chance - in_ring) / batch -- the gradient of the mean cross-entropy
  local d_hidden = gpu.where(hidden:gt(0), d_score * w2:transpose(), 0)

  local rate = gpu.param("rate", 0.1)
  local function descend(weights, gradient) weights:assign(weights - rate * gradient) end
  descend(w2, hidden:transpose():matmul(d_score))
  descend(b2, d_score:sum(1))
  descend(w1, points:transpose():matmul(d_hidden))
  descend(b1, d_hidden:sum(1))
end)

local function accuracy()
  local points, in_ring = draw(10000)
  return forward(points):gt(0.5):eq(in_ring):mean():item()
end

for _, rate in ipairs {0.3, 0.3, 0.3, 0.1} do
  step:replay({rate = rate}, 500)
  print(("rate %.2f: %.1f%% of new points are classified right"):format(rate, 100 * accuracy()))
end

assert(accuracy() > 0.95, "the network did not learn")
print(("The result is right, on %s (%s)."):format(w1.device.name, w1.device.model))
