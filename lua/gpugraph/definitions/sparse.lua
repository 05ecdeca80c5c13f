---@meta

---@class gpugraph
local gpu = {}

---A sparse matrix in compressed sparse row (CSR) form.
---@class gpugraph.Sparse: gpugraph.Closable
---@field shape integer[] Its rows and columns.
---@field values gpugraph.Buffer Its entries, row by row. Writing them changes the matrix.
---@field offsets gpugraph.Buffer Where each row's entries start, and the last row's end; read-only.
---@field columns gpugraph.Buffer The column of each entry, from 0; read-only.
---@field dtype gpugraph.DType That of its values.
---@field device gpugraph.Device That of its values.

---A sparse matrix. `offsets` and `columns` count from 0, and are checked and copied now, even while
---recording. A buffer of `values` is shared, and may be a param.
---```lua
---print(gpu.sparse({0, 2, 3}, {0, 2, 1}, {1.5, 2, 3}, {2, 3}))
---```
---@param offsets gpugraph.Buffer|integer[] where each row's entries start, and then their number
---@param columns gpugraph.Buffer|integer[] the column of each entry; none twice in a row
---@param values gpugraph.Buffer|number[] a list gives float32
---@param shape integer[] rows and columns
---@return gpugraph.Sparse
function gpu.sparse(offsets, columns, values, shape) end
