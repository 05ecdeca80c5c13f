---@meta

---@class gpugraph
local gpu = {}

---@alias gpugraph.IntegerType "int8"|"int16"|"int32"|"int64"|"uint8"|"uint16"|"uint32"|"uint64"
---@alias gpugraph.FloatType "float16"|"bfloat16"|"float32"|"float64"|"complex64"|"complex128"
---@alias gpugraph.DType "bool"|gpugraph.IntegerType|gpugraph.FloatType

---@alias gpugraph.Shape integer|integer[]

---A complex number is {re, im}.
---@alias gpugraph.Element number|boolean|number[]

---@class gpugraph.BufferOptions
---@field dtype? gpugraph.DType NumPy's name for the elements' type; "float32" by default.
---@field device? gpugraph.Device|string The current one by default.
---@field pinned? boolean Whether it is host memory that the device can reach.
---@field name? string What graphs and messages call it.

---Typed, shaped memory on a device. `#b` counts all its elements, and `b[i]` reads or writes one of
---them, counting from 1 in row-major order. `b[{...}]` is a view, with a position or {first, last,
---step} for each axis, and can be assigned to. Operators broadcast, and give a new buffer, or a
---temporary while a graph records.
---```lua
---local b = gpu.buffer {{1, 2}, {3, 4}}
---b[4] = 40
---b[{{}, 1}] = 0
---print(#b, b[{2}], b * 2 + b:transpose())
---```
---@class gpugraph.Buffer: gpugraph.Closable
---@field shape integer[] The size of each axis.
---@field strides integer[] For each axis, how many elements of memory lie in one step along it.
---@field is_contiguous boolean Whether its elements are in row-major order, with no gaps.
---@field dtype gpugraph.DType The type of its elements.
---@field device gpugraph.Device Where it is.
---@field nbytes integer The size of its elements together, in bytes.
---@field pinned boolean Whether it is host memory that the device can reach.
---@field name string? What graphs and messages call its memory. It can be set.
---@field address integer Where its first element is.
---@field [integer] gpugraph.Element
---@field [gpugraph.Subscript[]] gpugraph.Buffer|any
---@operator len: integer
local Buffer = {}

---A new buffer with the values of a nested table, or the bytes of a string.
---```lua
---print(gpu.buffer {{1, 2, 3}, {4, 5, 6}})
---print(gpu.buffer({1, 2}, "int32"), gpu.buffer "bytes")
---```
---@param values table|string|number|boolean
---@param options? gpugraph.DType|gpugraph.BufferOptions
---@return gpugraph.Buffer
function gpu.buffer(values, options) end

---A new buffer of zeros.
---```lua
---print(gpu.zeros({2, 3}, "int32"))
---```
---@param shape gpugraph.Shape
---@param options? gpugraph.DType|gpugraph.BufferOptions
---@return gpugraph.Buffer
function gpu.zeros(shape, options) end

---A new buffer whose contents are not set.
---```lua
---local scratch = gpu.empty({256, 256}, {dtype = "float16", name = "scratch"})
---```
---@param shape gpugraph.Shape
---@param options? gpugraph.DType|gpugraph.BufferOptions
---@return gpugraph.Buffer
function gpu.empty(shape, options) end

---A new buffer with one value throughout.
---```lua
---print(gpu.full(4, 2.5))
---```
---@param shape gpugraph.Shape
---@param value gpugraph.Element|gpugraph.Param
---@param options? gpugraph.DType|gpugraph.BufferOptions
---@return gpugraph.Buffer
function gpu.full(shape, value, options) end

---A new buffer that counts from 0 to n - 1.
---```lua
---print(gpu.arange(6, "int32"))
---```
---@param n integer
---@param options? gpugraph.DType|gpugraph.BufferOptions
---@return gpugraph.Buffer
function gpu.arange(n, options) end

---Reads one element, given a position on each axis.
---```lua
---print(gpu.buffer {{1, 2}, {3, 4}}:get(2, 1))
---```
---@param ... integer
---@return gpugraph.Element
function Buffer:get(...) end

---Writes one element, given a position on each axis and then the value.
---```lua
---print(gpu.zeros {2, 2}:set(2, 1, 7))
---```
---@param ... gpugraph.Element|gpugraph.Param
---@return gpugraph.Buffer self
function Buffer:set(...) end

---Reads the only element.
---```lua
---print(gpu.full(1, 42):item())
---```
---@return gpugraph.Element
function Buffer:item() end

---Reads all the elements into nested tables.
---```lua
---print(table.concat(gpu.arange(3):totable(), " "))
---```
---@return table
function Buffer:totable() end

---Reads all the bytes into a string.
---```lua
---print(string.unpack("i4", gpu.full(1, 42, "int32"):bytes()))
---```
---@return string
function Buffer:bytes() end

---Sets every element.
---```lua
---print(gpu.empty(4):fill(7))
---```
---@param value gpugraph.Element|gpugraph.Param
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer self
function Buffer:fill(value, options) end

---Copies into this buffer from another on any device, from a table, or from a string of bytes.
---```lua
---print(gpu.empty(3):copy_from {1, 2, 3})
---```
---@param source gpugraph.Buffer|table|string
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer self
function Buffer:copy_from(source, options) end

---A contiguous copy on the same device. It is never a temporary, and so keeps the value of one.
---```lua
---local before = gpu.arange(3):clone()
---```
---@return gpugraph.Buffer
function Buffer:clone() end

---A copy on the given device.
---```lua
---print(gpu.arange(3):to "cpu:1")
---```
---@param device gpugraph.Device|string
---@return gpugraph.Buffer
function Buffer:to(device) end

---What keeps this memory alive, other than handles: nodes, graphs and exports.
---```lua
---local b = gpu.zeros(4)
---local g = gpu.graph(function() b:fill(1) end)
---print(b:holders()[1].node)
---```
---@return {kind: "node"|"graph"|"export", graph: gpugraph.Graph?, node: gpugraph.Node?}[]
function Buffer:holders() end
