-- Starting from files. peers/weights_torch.py makes the same weights.
local common = require "cases.common"
local gpu = require "gpugraph"
local paths = require "paths"

local saved = {}

function saved.start()
  local path = paths.built .. "/start.gpugraph"
  local x, y = gpu.buffer {1, 2, 3, 4}, gpu.zeros(4)
  gpu.graph(function() common.kernels:kernel "saxpy" {threads = 4} (4, 2, x, y) end)
    :save(path, {buffers = {y = y}})
  local command = paths.command("env", "GPUGRAPH_CACHE=" .. paths.built .. "/empty",
    paths.built .. "/start_saved", path)
  return function()
    local seconds, line = common.first_line(command)
    return seconds, tonumber(line)
  end
end

---@param layers integer
---@param width integer
---@return table<string, gpugraph.Buffer>
local function make_weights(layers, width)
  local weights = {}
  for i = 1, layers do
    weights[i .. ".weight"] = common.sawteeth(gpu.empty {width, 4 * width}) + i
    weights[i .. ".bias"] = gpu.full(4 * width, i)
  end
  return weights
end

---@param load fun(): table<string, gpugraph.Buffer>, gpugraph.Graph?
local function loading(load)
  return function()
    local weights, graph
    local seconds, sum = common.seconds(function()
      weights, graph = load()
      gpu.sync()
    end), 0
    for _, buffer in pairs(weights) do
      sum = sum + common.total(buffer)
      buffer:close()
    end
    if graph then graph:close() end
    return seconds, sum
  end
end

function saved.safetensors(layers, width)
  local path = paths.built .. "/weights.safetensors"
  gpu.save(path, make_weights(layers, width))
  return loading(function() return (gpu.load(path)) end)
end

function saved.gpugraph(layers, width)
  local path, weights = paths.built .. "/weights.gpugraph", make_weights(layers, width)
  local x = gpu.zeros(width)
  gpu.graph(function()
    for i = 1, layers do
      x:assign((x:matmul(weights[i .. ".weight"]) + weights[i .. ".bias"]):narrow(1, width))
    end
  end):save(path, {buffers = weights})
  return loading(function()
    local graph = gpu.load(path)
    return graph.buffers, graph
  end)
end

return saved
