---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Sparse
local Sparse = {}

---The product of this and a dense vector or matrix. Every run gives the same bits.
---```lua
---local a = gpu.sparse({0, 2, 3}, {0, 2, 1}, {1, 2, 3}, {2, 3})
---print(a:matmul(gpu.buffer {1, 10, 100}))
---```
---@param x gpugraph.Buffer
---@param options? gpugraph.ResultOptions
---@return gpugraph.Buffer
function Sparse:matmul(x, options) end

---@class gpugraph.SolveOptions: gpugraph.ResultOptions
---@field positive? boolean `a` is positive definite: use Cholesky's method, on its upper triangle.

---The x for which `a:matmul(x)` is `b`, by LU with pivoting. Leading axes are a batch. A singular
---matrix gives NaNs, and raises an error at the next wait.
---```lua
---print(gpu.solve(gpu.buffer {{2, 0}, {1, 4}}, gpu.buffer {2, 9}))
---```
---@param a gpugraph.Buffer square
---@param b gpugraph.Buffer a vector, or a matrix with a column for each right side
---@param options? gpugraph.SolveOptions
---@return gpugraph.Buffer x
function gpu.solve(a, b, options) end
