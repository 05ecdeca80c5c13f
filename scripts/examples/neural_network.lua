-- Trains a network with one hidden layer to tell whether a point lies in a ring. One graph draws a
-- batch and takes a step of gradient descent; training is replaying it.
--   gpugraph neural_network.lua [batch]
local gpu = require "gpugraph"

local batch = math.tointeger(arg[1] or 1024) or error "the batch must be a whole number"
local width = 64

local rng = gpu.random(1)
local w1, w2 = rng:normal(gpu.empty {width, 3}), gpu.zeros {1, width}

-- Draws points and classifies them. A column holds x, y and a constant 1, which carries the biases.
local function forward(count)
  local input, label = rng:uniform(gpu.empty {3, count}), gpu.empty {1, count}
  gpu.map([=[x = 4 * x - 2; y = 4 * y - 2; one = 1;
            label = fabsf(hypotf(x, y) - 1.2f) < 0.4f]=],
    {x = input:at(1), y = input:at(2), one = input:at(3), label = label})
  local hidden = gpu.matmul(w1, input)
  gpu.map("h = fmaxf(h, 0)", {h = hidden})
  return gpu.matmul(w2, hidden), label, input, hidden
end

local step = gpu.graph(function()
  local score, label, input, hidden = forward(batch)
  local d_score = gpu.empty {1, batch} -- the gradient of the cross-entropy
  gpu.map("d = 1 / (1 + expf(-score)) - label", {d = d_score, score = score, label = label})
  local d_hidden = gpu.matmul(w2, d_score, {transpose_a = true})
  gpu.map("d = h > 0 ? d : 0", {d = d_hidden, h = hidden})
  local descend = {transpose_b = true, alpha = -gpu.param("rate", 0.1) / batch, beta = 1}
  gpu.matmul(d_score, hidden, w2, descend)
  gpu.matmul(d_hidden, input, w1, descend)
end)

local function accuracy()
  local score, label = forward(10000)
  local right = gpu.reduce("sum", "(score > 0) == (label > 0)", {score = score, label = label})
  return right:item() / #score
end

for _, rate in ipairs {0.3, 0.3, 0.3, 0.1} do
  step:replay({rate = rate}, 500)
  print(("rate %.2f: %.1f%% of new points are classified right"):format(rate, 100 * accuracy()))
end

assert(accuracy() > 0.95, "the network did not learn")
print(("The result is right, on %s (%s)."):format(w1.device.name, w1.device.model))
