---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Buffer
local Buffer = {}

---@alias gpugraph.Reduction "sum"|"prod"|"min"|"max"|"argmin"|"argmax"

---@class gpugraph.SoftmaxOptions: gpugraph.NodeOptions
---@field axis? integer|integer[] From 1, or from the end if it is negative; the last by default.
---@field dtype? gpugraph.DType Of the result.
---@field out? gpugraph.Buffer Receives the result, and is returned.

---@class gpugraph.ReduceOptions: gpugraph.SoftmaxOptions
---@field axis? integer|integer[] From 1, or from the end. By default all, into the shape {1}.
---@field keepdims? boolean Leaves each reduced axis in, with a size of 1.

---@class gpugraph.VarianceOptions: gpugraph.ReduceOptions
---@field ddof? integer It divides by the count less this; 0 by default.

---Reduces a CUDA C expression of each element, with the same bits on every run. Positions count
---from 0, and the first of equals wins.
---```lua
---local x = gpu.arange(6):reshape {2, 3}
---print(gpu.reduce("sum", "x * x", {x = x}, {axis = 2}))
---```
---@param kind gpugraph.Reduction
---@param expression string
---@param operands gpugraph.Operands
---@param out? gpugraph.Buffer|integer short for the option `out`, or a number for `axis`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer out
---@return gpugraph.Node? node while recording, unless the result is a temporary
---@overload fun(kind: string, expression: string, operands: table, options: table): gpugraph.Buffer
function gpu.reduce(kind, expression, operands, out, options) end

---The sum of the elements, or along some axes.
---```lua
---local m = gpu.buffer {{1, 2, 3}, {4, 5, 6}}
---print(m:sum():item(), m:sum(1), m:sum {axis = -1, keepdims = true})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:sum(axis, options) end

---The product of the elements, or along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:prod {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:prod(axis, options) end

---The least element, or the least along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:min {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:min(axis, options) end

---The greatest element, or the greatest along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:max {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:max(axis, options) end

---The position of the first least element, from 0. It is flat over the axes that are reduced.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:argmin {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:argmin(axis, options) end

---The position of the first greatest element, from 0. It is flat over the axes that are reduced.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:argmax {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:argmax(axis, options) end

---The mean of the elements, or along some axes. Integers give float64.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:mean {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:mean(axis, options) end

---The variance of the elements, or along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:var {axis = 2})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.VarianceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.VarianceOptions): gpugraph.Buffer
function Buffer:var(axis, options) end

---The standard deviation of the elements, or along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:std {axis = 2, ddof = 1})
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.VarianceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.VarianceOptions): gpugraph.Buffer
function Buffer:std(axis, options) end

---Whether some element is not zero, of all or along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:gt(4):any(2))
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:any(axis, options) end

---Whether no element is zero, of all or along some axes.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:gt(2):all(2))
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.ReduceOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.ReduceOptions): gpugraph.Buffer
function Buffer:all(axis, options) end

---The exponentials, scaled so that they add up to 1 along the last axis, or along others.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:softmax())
---```
---@param axis? integer|gpugraph.Buffer short for the option `axis`, or a buffer for `out`
---@param options? gpugraph.SoftmaxOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, options: gpugraph.SoftmaxOptions): gpugraph.Buffer
function Buffer:softmax(axis, options) end
