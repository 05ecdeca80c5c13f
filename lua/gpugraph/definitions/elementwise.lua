---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Buffer
---@operator add(gpugraph.Buffer|number): gpugraph.Buffer
---@operator sub(gpugraph.Buffer|number): gpugraph.Buffer
---@operator mul(gpugraph.Buffer|number): gpugraph.Buffer
---@operator div(gpugraph.Buffer|number): gpugraph.Buffer
---@operator pow(gpugraph.Buffer|number): gpugraph.Buffer
---@operator idiv(gpugraph.Buffer|number): gpugraph.Buffer
---@operator mod(gpugraph.Buffer|number): gpugraph.Buffer
---@operator band(gpugraph.Buffer|number): gpugraph.Buffer
---@operator bor(gpugraph.Buffer|number): gpugraph.Buffer
---@operator bxor(gpugraph.Buffer|number): gpugraph.Buffer
---@operator unm: gpugraph.Buffer
---@operator bnot: gpugraph.Buffer
local Buffer = {}

---@alias gpugraph.Operands table<string, gpugraph.Buffer|gpugraph.Param|number|boolean>
---@alias gpugraph.Reduction "sum"|"prod"|"min"|"max"|"argmin"|"argmax"

---Runs CUDA C statements for each element. The operands that they assign are outputs, `i` is the
---flat index from 0, and a one-element input is a scalar on the device.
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

---Reduces a CUDA C expression of each element to one, with the same bits on every run. Positions
---count from 0, and the first of equals wins.
---```lua
---local x = gpu.arange(4)
---print(gpu.reduce("sum", "x * x", {x = x}):item())
---```
---@param kind gpugraph.Reduction
---@param expression string
---@param operands gpugraph.Operands
---@param out? gpugraph.Buffer of one element; a new one by default
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@return gpugraph.Node? node while recording
---@overload fun(kind: string, expression: string, operands: table, options: table): gpugraph.Buffer
function gpu.reduce(kind, expression, operands, out, options) end

---The sum of the elements, in a buffer of one element.
---```lua
---print(gpu.buffer {3, 1, 4}:sum():item())
---```
---@param out? gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@overload fun(self: gpugraph.Buffer, options: gpugraph.NodeOptions): gpugraph.Buffer
function Buffer:sum(out, options) end

---The product of the elements, in a buffer of one element.
---```lua
---print(gpu.buffer {3, 1, 4}:prod():item())
---```
---@param out? gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@overload fun(self: gpugraph.Buffer, options: gpugraph.NodeOptions): gpugraph.Buffer
function Buffer:prod(out, options) end

---The least element, in a buffer of one element.
---```lua
---print(gpu.buffer {3, 1, 4}:min():item())
---```
---@param out? gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@overload fun(self: gpugraph.Buffer, options: gpugraph.NodeOptions): gpugraph.Buffer
function Buffer:min(out, options) end

---The greatest element, in a buffer of one element.
---```lua
---print(gpu.buffer {3, 1, 4}:max():item())
---```
---@param out? gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@overload fun(self: gpugraph.Buffer, options: gpugraph.NodeOptions): gpugraph.Buffer
function Buffer:max(out, options) end

---The flat position of the first least element, from 0, in a buffer of one element.
---```lua
---print(gpu.buffer {3, 1, 4}:argmin():item())
---```
---@param out? gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@overload fun(self: gpugraph.Buffer, options: gpugraph.NodeOptions): gpugraph.Buffer
function Buffer:argmin(out, options) end

---The flat position of the first greatest element, from 0, in a buffer of one element.
---```lua
---print(gpu.buffer {3, 1, 4}:argmax():item())
---```
---@param out? gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
---@overload fun(self: gpugraph.Buffer, options: gpugraph.NodeOptions): gpugraph.Buffer
function Buffer:argmax(out, options) end
