---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.JoinOptions: gpugraph.AxisOptions, gpugraph.NodeOptions
---@field dtype? gpugraph.DType Of the result; by default the narrowest that holds them all.

---@class gpugraph.LinspaceOptions: gpugraph.BufferOptions
---@field endpoint? boolean False ends one step before `stop`.
---@field name? string What its node is called.

---@class gpugraph.EyeOptions: gpugraph.BufferOptions
---@field k? integer How far above the main diagonal the ones are; 0 by default.
---@field name? string What its node is called.

---Joins buffers end to end along one axis. Their other axes must agree.
---```lua
---print(gpu.concat {gpu.arange(2), gpu.full(3, 9)})
---```
---@param list gpugraph.Buffer[]
---@param options? gpugraph.JoinOptions
---@return gpugraph.Buffer
function gpu.concat(list, options) end

---Joins buffers of one shape along a new axis.
---```lua
---print(gpu.stack({gpu.arange(3), gpu.full(3, 9)}, {axis = 2}))
---```
---@param list gpugraph.Buffer[]
---@param options? gpugraph.JoinOptions
---@return gpugraph.Buffer
function gpu.stack(list, options) end

---`n` evenly spaced numbers, from `start` to `stop`.
---```lua
---print(gpu.linspace(0, 1, 5))
---```
---@param start number|gpugraph.Param
---@param stop number|gpugraph.Param
---@param n integer
---@param options? gpugraph.DType|gpugraph.LinspaceOptions
---@return gpugraph.Buffer
function gpu.linspace(start, stop, n, options) end

---A matrix with ones on a diagonal, and zeros elsewhere.
---```lua
---print(gpu.eye(3), gpu.eye(2, 3, {k = 1}))
---```
---@param rows integer
---@param columns? integer as many by default
---@param options? gpugraph.DType|gpugraph.EyeOptions
---@return gpugraph.Buffer
---@overload fun(rows: integer, options: gpugraph.DType|gpugraph.EyeOptions): gpugraph.Buffer
function gpu.eye(rows, columns, options) end
