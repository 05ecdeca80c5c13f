---@meta

---@class gpugraph.Buffer
local Buffer = {}

---@class gpugraph.TakeOptions: gpugraph.AxisOptions, gpugraph.NodeOptions

---@class gpugraph.PutOptions: gpugraph.TakeOptions
---@field add? boolean Adds each value to what is there, so that equal indices add up.

---Gathers along one axis, by indices from 0. Their axes take the place of that one. An index that
---is out of range raises an error at the next wait.
---```lua
---print(gpu.buffer {10, 20, 30}:take(gpu.buffer({2, 0}, "int32")))
---```
---@param indices gpugraph.Buffer of integers
---@param options? gpugraph.TakeOptions
---@return gpugraph.Buffer
function Buffer:take(indices, options) end

---Scatters along one axis, by indices from 0. Of equal indices, the last wins. One that is out of
---range writes nothing, and raises an error at the next wait.
---```lua
---print(gpu.zeros(3):put(gpu.buffer({2, 0, 2}, "int32"), 1, {add = true}))
---```
---@param indices gpugraph.Buffer of integers
---@param values gpugraph.Operand broadcast to the shape that `take` would give
---@param options? gpugraph.PutOptions
---@return gpugraph.Buffer self
function Buffer:put(indices, values, options) end
