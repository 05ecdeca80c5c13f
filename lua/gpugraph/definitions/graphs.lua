---@meta

---@class gpugraph
local gpu = {}

---@alias gpugraph.Values table<string, number|boolean|gpugraph.Buffer|gpugraph.Param>

---Recorded operations. A replay gives what they would give if they ran one by one.
---@class gpugraph.Graph: gpugraph.Closable
---@field nodes gpugraph.Node[] Those outside any body, in recorded order.
---@field params table<string, number|gpugraph.Buffer> The value of each param. Assign to set one.
---@field buffers table<string, gpugraph.Buffer> Those that were named when it was saved.
---@field name string? What other graphs and profilers call it. It can be set.
local Graph = {}

---@class gpugraph.GraphOptions
---@field name? string What other graphs and profilers call it.
---@field optimize? boolean False turns off fusion, merging and early starts. No result changes.

---A new graph. `fn` runs once, now, and its operations become nodes instead of running.
---```lua
---local x, y = gpu.zeros(4), gpu.zeros(4)
---local g = gpu.graph(function()
---  x:fill(1)
---  y:copy_from(x)
---end)
---g:replay()
---```
---@param fn? fun()
---@param options? gpugraph.GraphOptions
---@return gpugraph.Graph
---@overload fun(options: gpugraph.GraphOptions): gpugraph.Graph
function gpu.graph(fn, options) end

---Appends the operations of `fn`. If that raises, the graph is as before.
---```lua
---local g, x = gpu.graph(), gpu.zeros(4)
---g:record(function() x:fill(1) end)
---```
---@param fn fun(...)
---@param ... any passed to `fn`
---@return gpugraph.Graph self
function Graph:record(fn, ...) end

---Queues the graph's work, after setting any params. While another graph records, it nests a copy
---of this one there instead.
---```lua
---local x = gpu.zeros(4)
---local g = gpu.graph(function() x:fill(gpu.param("a", 1)) end)
---g:replay {a = 3}
---g:replay(100)
---```
---@param values? gpugraph.Values they stay until changed
---@param times? integer
---@return gpugraph.Node? node when it is nested
---@overload fun(self: gpugraph.Graph, times: integer): gpugraph.Node?
function Graph:replay(values, times) end

---Gives params new values, all of them or none.
---```lua
---local x = gpu.zeros(4)
---local g = gpu.graph(function() x:fill(gpu.param("a", 1)) end)
---print(g:set {a = 3}.params.a)
---```
---@param values gpugraph.Values
---@return gpugraph.Graph self
function Graph:set(values) end

---The first node with that name, at any depth.
---```lua
---local g = gpu.graph(function() gpu.empty(4):fill(1) end)
---print(g:node "fill")
---```
---@param name string
---@return gpugraph.Node
function Graph:node(name) end

---@class gpugraph.GraphSaveOptions
---@field targets? string[] Such as {"sm_80", "sm_90", "cpu"}. By default, the graph's device.
---@field buffers? table<string, gpugraph.Buffer> What the loader may reach, beside the params.

---Writes a .gpugraph file with the nodes, params, contents and code. `gpu.load` reads it, and so
---can a C program, with no Lua and no compiler.
---```lua
---local y, path = gpu.zeros(4), os.tmpname()
---gpu.graph(function() y:fill(7) end):save(path, {buffers = {y = y}})
---local g = gpu.load(path, {format = "gpugraph"})
---g:replay()
---print(g.buffers.y, os.remove(path))
---```
---@param path string
---@param options? gpugraph.GraphSaveOptions
---@return gpugraph.Graph self
function Graph:save(path, options) end

---@class gpugraph.Stats
---@field nodes integer Those that were recorded.
---@field edges integer Those that others imply are left out.
---@field launched_nodes integer What the device is given.
---@field instantiations integer How often it had to be built.
---@field rebuild_reason? string Why it was last built again; nil before any rebuild.
---@field replays integer So far.
---@field bytes integer The memory that it keeps alive.
---@field temporary_bytes integer The part of that which its temporaries share.

---Counts of what the graph has, and of what it has done.
---```lua
---print(gpu.graph(function() gpu.empty(4):fill(1) end):stats().nodes)
---```
---@return gpugraph.Stats
function Graph:stats() end

---A number that can change between replays. Arithmetic on it gives another param.
---@class gpugraph.Param: gpugraph.Closable
---@field value number What it stands for now.
---@field name string? An expression has none.
---@operator add(number|gpugraph.Param): gpugraph.Param
---@operator sub(number|gpugraph.Param): gpugraph.Param
---@operator mul(number|gpugraph.Param): gpugraph.Param
---@operator div(number|gpugraph.Param): gpugraph.Param
---@operator idiv(number|gpugraph.Param): gpugraph.Param
---@operator mod(number|gpugraph.Param): gpugraph.Param
---@operator pow(number|gpugraph.Param): gpugraph.Param
---@operator unm: gpugraph.Param

---A named input of a graph: a number or a buffer that `replay` and `set` can change.
---```lua
---local y = gpu.zeros(2)
---local g = gpu.graph(function() y:copy_from(gpu.param("x", gpu.zeros(2))) end)
---g:replay {x = gpu.buffer {3, 4}}
---```
---@param name string
---@param first number|boolean its value to begin with, or a buffer
---@return gpugraph.Param
---@overload fun(name: string, first: gpugraph.Buffer): gpugraph.Buffer
function gpu.param(name, first) end

---@class gpugraph.LoopOptions
---@field max? integer|gpugraph.Param The most passes that it makes each time it is entered.
---@field count? gpugraph.Buffer One element, which receives the number of passes.
---@field name? string What its node is called.

---Repeats `body` on the device for as long as `flag` is not zero, testing first.
---The host drives a body that the device cannot hold, such as one with a Lua step.
---```lua
---local going, passes = gpu.full(1, true), gpu.zeros(1, "int32")
---gpu.while_(going, function() going:fill(false) end, {max = 100, count = passes})
---print(passes)
---```
---@param flag gpugraph.Buffer one element
---@param body fun()
---@param options? gpugraph.LoopOptions
---@return gpugraph.Node? node while a graph records
function gpu.while_(flag, body, options) end

---Runs `yes` if `flag` is not zero, and otherwise `no`. The device decides, at each replay.
---```lua
---local x = gpu.zeros(4)
---gpu.if_(gpu.full(1, true), function() x:fill(1) end, function() x:fill(2) end)
---```
---@param flag gpugraph.Buffer one element
---@param yes fun()
---@param no? fun()
---@param options? gpugraph.NodeOptions
---@return gpugraph.Node? node while a graph records
function gpu.if_(flag, yes, no, options) end

---Runs the case that `index` numbers, from 1, or none. The device decides, at each replay.
---```lua
---local x = gpu.zeros(4)
---gpu.switch(gpu.full(1, 2), {function() x:fill(10) end, function() x:fill(20) end})
---```
---@param index gpugraph.Buffer one element
---@param cases fun()[]
---@param options? gpugraph.NodeOptions
---@return gpugraph.Node? node while a graph records
function gpu.switch(index, cases, options) end

---A Lua step: `fn` runs inside each replay, in its turn. With no lists it waits for everything.
---```lua
---local x = gpu.zeros(2)
---gpu.graph(function()
---  x:fill(5)
---  gpu.host(function() print(x) end, {reads = {x}})
---end):replay()
---```
---@param fn fun()
---@param uses? {reads: gpugraph.Buffer[]?, writes: gpugraph.Buffer[]?, name: string?}
---@return gpugraph.Node? node while a graph records
function gpu.host(fn, uses) end
