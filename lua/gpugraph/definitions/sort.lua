---@meta

---@class gpugraph.Buffer
local Buffer = {}

---@class gpugraph.AlongOptions: gpugraph.NodeOptions
---@field axis? integer The axis to go along; the last by default.

---@class gpugraph.SortOptions: gpugraph.AlongOptions
---@field descending? boolean Puts the largest first. NaN is still last.

---@class gpugraph.CumsumOptions: gpugraph.AlongOptions
---@field dtype? gpugraph.DType Of the result. Each element is converted before it is added.

---@class gpugraph.HistogramOptions: gpugraph.NodeOptions
---@field range? (number|gpugraph.Param)[] The outer edges; by default those of the finite elements.

---A copy that is sorted along an axis. Equal elements keep their order, and NaN comes last.
---```lua
---print(gpu.buffer {3, 1, 2}:sort {descending = true})
---```
---@param axis? integer the last by default
---@param options? gpugraph.SortOptions
---@return gpugraph.Buffer
function Buffer:sort(axis, options) end

---The indices from 0 that sort it along an axis, as `int64`.
---```lua
---print(gpu.buffer {3, 1, 2}:argsort())
---```
---@param axis? integer the last by default
---@param options? gpugraph.SortOptions
---@return gpugraph.Buffer
function Buffer:argsort(axis, options) end

---The first `k` of a descending sort along an axis, and their indices from 0.
---```lua
---print(gpu.buffer {3, 9, 1, 7}:topk(2))
---```
---@param k integer
---@param options? gpugraph.AlongOptions
---@return gpugraph.Buffer values
---@return gpugraph.Buffer indices of `int64`
function Buffer:topk(k, options) end

---Running sums along an axis, with the same bits on every run. Integers give 64 bits by default.
---```lua
---print(gpu.buffer {{1, 2}, {3, 4}}:cumsum(1))
---```
---@param axis? integer the last by default
---@param options? gpugraph.CumsumOptions
---@return gpugraph.Buffer
function Buffer:cumsum(axis, options) end

---The elements where a mask is not zero, in row-major order, and then zeros up to the same length.
---```lua
---local b = gpu.buffer {3, -1, 4}
---print(b:select(b:gt(0)))
---```
---@param mask gpugraph.Buffer broadcast to the buffer's shape
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer kept
---@return gpugraph.Buffer count one `int64`
function Buffer:select(mask, options) end

---Counts all the elements into bins, as `int64`. A bin includes its lower edge, and the last its
---upper one too. NaN and whatever is outside the edges are left out.
---```lua
---print(gpu.buffer {0.1, 0.2, 0.9}:histogram(2, {range = {0, 1}}))
---```
---@param bins integer|gpugraph.Buffer how many of one width, or their edges in rising order
---@param options? gpugraph.HistogramOptions
---@return gpugraph.Buffer
function Buffer:histogram(bins, options) end
