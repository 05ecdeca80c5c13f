local gpu = require "gpugraph"

---Records 16 maps, each of which needs the one before.
---@param x gpugraph.Buffer
---@param y gpugraph.Buffer
---@param options table?
---@return gpugraph.Graph
return function(x, y, options)
  return gpu.graph(function()
    for _ = 1, 8 do
      gpu.map("y = y + h*x", {h = 0.125, x = x, y = y})
      gpu.map("x = x - h*y", {h = 0.125, x = x, y = y})
    end
  end, options)
end
