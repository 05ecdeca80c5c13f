---@meta

---@class gpugraph
local gpu = {}

---A function that acts as `fn` does, by replaying a graph. It records once for each kind of
---arguments, and passes their buffers and numbers as params. Results arrive in new buffers.
---`fn` may not change a table that it gets. Pass a number that it tests or indexes with in a table.
---```lua
---local affine = gpu.graphed(function(x, a) return a * x + 1 end)
---print(affine(gpu.arange(3), 2), affine(gpu.full(3, 4), 10))
---```
---@param fn function
---@return function
function gpu.graphed(fn) end
