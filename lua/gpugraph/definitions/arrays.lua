---@meta

---@class gpugraph.Buffer
local Buffer = {}

---Broadcasts and converts a value into this buffer. The value may overlap it.
---```lua
---local x = gpu.arange(4)
---gpu.graph(function() x:assign(x:flip() * 2) end):replay()
---print(x)
---```
---@param value gpugraph.Buffer|gpugraph.Param|gpugraph.Element|table
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer self
function Buffer:assign(value, options) end

---A copy with another dtype.
---```lua
---print(gpu.buffer {1.5, -2.5}:astype "int32")
---```
---@param dtype gpugraph.DType
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:astype(dtype, options) end

---A row-major copy with no gaps, or a view of the same memory if that is so already.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:transpose():contiguous():reshape {6})
---```
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer
function Buffer:contiguous(options) end
