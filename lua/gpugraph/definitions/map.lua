---@meta

---@class gpugraph
local gpu = {}

---@alias gpugraph.Operands table<string, gpugraph.Operand>

---Runs CUDA C statements for each element. The operands that they assign are outputs, `i` is the
---flat index from 0. An input with fewer elements broadcasts, and one that is subscripted, as in
---`lut[x]`, is a whole array.
---```lua
---local x, y = gpu.arange(4), gpu.full(4, 1)
---gpu.map("y += a * x", {a = 2, x = x, y = y})
---print(y)
---```
---@param statements string
---@param operands gpugraph.Operands
---@param options? gpugraph.NodeOptions
---@return gpugraph.Node? node while recording
function gpu.map(statements, operands, options) end
