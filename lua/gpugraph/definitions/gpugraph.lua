---@meta gpugraph
-- These files serve both editors, through LuaLS, and help(). They are read and never run.
-- Each example is run by a spec, by itself, with `gpu` at hand.

---Compiles CUDA C kernels, composes them into graphs and replays those.
---```lua
---local y = gpu.zeros(4)
---local g = gpu.graph(function() y:fill(gpu.param("a", 1)) end)
---g:replay {a = 7}
---print(y)
---```
---@class gpugraph
---@field version string The library's version, such as "0.1.0".
---@field null gpugraph.Null The null pointer, as a kernel's argument.
local gpu = {}

---The null pointer, as a kernel's argument.
---@class gpugraph.Null

---An object that owns something. Closing it is optional: the collector does so too.
---@class gpugraph.Closable
local Closable = {}

---Closes this handle now, as `<close>` would. Graphs and queued work keep what they still need.
---```lua
---local b = gpu.zeros(1e6)
---b:close()
---```
function Closable:close() end

return gpu
