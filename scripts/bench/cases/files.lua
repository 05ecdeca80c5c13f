-- Files, on their way to the device.
local common = require "cases.common"
local gpu = require "gpugraph"
local paths = require "paths"

local files = {}

---@param tensors integer
---@param floats integer in each
function files.weights(tensors, floats)
  local path, weights = paths.built .. "/ours.safetensors", {}
  local weight <close> = common.sawteeth(gpu.empty(floats))
  for i = 1, tensors do weights["w" .. i] = weight end
  gpu.save(path, weights)
  return function()
    local seconds, sum = common.seconds(function()
      weights = gpu.load(path)
      gpu.sync()
    end), 0
    for _, loaded in pairs(weights) do
      sum = sum + common.total(loaded)
      loaded:close()
    end
    return seconds, sum
  end
end

return files
