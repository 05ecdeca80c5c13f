---@meta

---@class gpugraph
local gpu = {}

---Prints what a function, a method, a field or an object is, with an example.
---```lua
---gpu.help(gpu.zeros)
---gpu.help "Graph:replay"
---```
---@param subject? any the thing itself, or its name; with none, the module is described
function gpu.help(subject) end

---Reads Lua from standard input, runs it and prints its values, until the input ends.
---```lua
---local x = gpu.arange(4)
---if os.getenv "EXPLORE" then gpu.repl {x = x} end
---```
---@param variables? table<string, any> locals to start with, beside `gpu` and `help`
---@return boolean ok whether every input ran without an error
function gpu.repl(variables) end
