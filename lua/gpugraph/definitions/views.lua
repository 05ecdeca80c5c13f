---@meta

---@class gpugraph.Buffer
local Buffer = {}

---A position, which drops its axis, or {first, last, step}. {} is the whole axis.
---@alias gpugraph.Subscript integer|gpugraph.Param|(integer|gpugraph.Param)[]

---@class gpugraph.AxisOptions
---@field axis? integer From 1, or from the end if it is negative; the first by default.

---@class gpugraph.WindowOptions: gpugraph.AxisOptions
---@field step? integer From the start of one window to that of the next; 1 by default.

---A view of the positions `first` to `last` of one axis, both included.
---```lua
---print(gpu.arange(10):slice(3, 5), gpu.arange(10):slice(-1, 1, -3))
---```
---@param first integer|gpugraph.Param
---@param last? integer|gpugraph.Param the end by default
---@param step? integer 1 by default; a negative one goes backwards
---@param options? gpugraph.AxisOptions
---@return gpugraph.Buffer
---@overload fun(self: gpugraph.Buffer, first: integer, options: table): gpugraph.Buffer
---@overload fun(self, first: integer, last: integer, options: table): gpugraph.Buffer
function Buffer:slice(first, last, step, options) end

---A view of `count` positions of one axis. With a param as `first`, it moves between replays.
---```lua
---print(gpu.arange(10):narrow(3, 2))
---```
---@param first integer|gpugraph.Param
---@param count integer
---@param options? gpugraph.AxisOptions
---@return gpugraph.Buffer
function Buffer:narrow(first, count, options) end

---A view of one position of an axis, without that axis. Further positions are of the next axes.
---```lua
---local m = gpu.buffer {{1, 2, 3}, {4, 5, 6}}
---print(m:at(2), m:at(-1, {axis = 2}))
---```
---@param position integer|gpugraph.Param
---@param ... integer|gpugraph.Param|gpugraph.AxisOptions more positions, and last any options
---@return gpugraph.Buffer
function Buffer:at(position, ...) end

---A view with two axes swapped, by default the last two.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:transpose())
---```
---@param a? integer
---@param b? integer
---@return gpugraph.Buffer
function Buffer:transpose(a, b) end

---A view with its axes in another order.
---```lua
---print(gpu.zeros {2, 3, 4}:permute {3, 1, 2}.shape[1])
---```
---@param axes integer[] each axis once
---@return gpugraph.Buffer
function Buffer:permute(axes) end

---A view with one axis reversed, or all.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}}:flip(2))
---```
---@param axis? integer
---@return gpugraph.Buffer
function Buffer:flip(axis) end

---A view that repeats the elements to fill a shape. If any does repeat, it is read-only.
---```lua
---print(gpu.arange(3):broadcast {2, 3})
---```
---@param shape gpugraph.Shape
---@return gpugraph.Buffer
function Buffer:broadcast(shape) end

---A view of sliding windows along one axis, each along a new last axis. If they overlap, it is
---read-only.
---```lua
---print(gpu.arange(6):windows(4, {step = 2}))
---```
---@param size integer
---@param options? gpugraph.WindowOptions
---@return gpugraph.Buffer
function Buffer:windows(size, options) end

---A view with another shape. One size may be -1, for whatever is left. It never copies, so a view
---with gaps may need `contiguous` first.
---```lua
---print(gpu.arange(6):reshape {2, -1})
---```
---@param shape gpugraph.Shape
---@return gpugraph.Buffer
function Buffer:reshape(shape) end

---A view of the same bytes as another dtype.
---```lua
---print(gpu.buffer {1}:view "uint8")
---```
---@param dtype gpugraph.DType
---@return gpugraph.Buffer
function Buffer:view(dtype) end
