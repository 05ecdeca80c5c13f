---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Buffer
local Buffer = {}

---@class gpugraph.MatmulOptions
---@field out? gpugraph.Buffer Receives the result, and is returned.
---@field dtype? gpugraph.DType Of the result: that of the factors, or "float32" for halves.
---@field transpose_a? boolean Swaps the last two axes of `a`.
---@field transpose_b? boolean Swaps the last two axes of `b`.
---@field name? string What its node is called.
---@field alpha? number|gpugraph.Param Scales the product; 1 by default.
---@field beta? number|gpugraph.Param Scales what `out` held; with 0, the default, that is not read.
---@field tf32? boolean Lets a GPU round float32 inputs to 11 bits, for its tensor cores.

---The matrix product `out = alpha * a * b + beta * out`, in float16, bfloat16, float32 or float64.
---Leading axes are a batch, and broadcast. A vector is a row on the left and a column on the
---right. A GPU needs cuBLAS, except for a product with few rows.
---```lua
---local a = gpu.buffer {{1, 2}, {3, 4}}
---print(gpu.matmul(a, a, {transpose_b = true}))
---```
---@param a gpugraph.Buffer
---@param b gpugraph.Buffer
---@param out? gpugraph.Buffer a new buffer by default; it cannot overlap `a` or `b`
---@param options? gpugraph.MatmulOptions
---@return gpugraph.Buffer out
---@overload fun(a: gpugraph.Buffer, b: gpugraph.Buffer, options: table): gpugraph.Buffer
function gpu.matmul(a, b, out, options) end

---The matrix product of this and `b`. It is `gpu.matmul`, but gives a temporary while recording.
---```lua
---local a = gpu.buffer {{1, 2}, {3, 4}}
---print(a:matmul(a:transpose()))
---```
---@param b gpugraph.Buffer
---@param options? gpugraph.MatmulOptions
---@return gpugraph.Buffer
function Buffer:matmul(b, options) end
