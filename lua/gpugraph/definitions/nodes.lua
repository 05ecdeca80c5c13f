---@meta

---@class gpugraph.NodeOptions
---@field name? string What its node is called.

---One operation of a graph. Edits apply from the next replay.
---@class gpugraph.Node
---@field kind string Such as "kernel", "copy", "fill", "while", "if", "switch", "host" or "graph".
---@field name string Its kernel's name, its array operation's or its kind, unless it is set.
---@field source string The "file:line" that recorded it.
---@field args table<string|integer, any> Its arguments, by name and by position. Assign to set one.
---@field config gpugraph.LaunchConfig? Of a launch. Assign to change one part.
---@field device gpugraph.Device? Where it runs. A Lua step or a nested graph has none.
---@field reads string[] The buffers that it reads, described.
---@field writes string[] The buffers that it writes, described.
---@field enabled boolean Set it to false to skip the node. It keeps its edges.
---@field kernel gpugraph.Kernel? Set it to swap in another with the same signature.
---@field nodes gpugraph.Node[] Those in its bodies.
---@field graph gpugraph.Graph The graph that it is part of.
local Node = {}

---Changes arguments, by name or by position.
---```lua
---local g = gpu.graph(function() gpu.empty(4):fill(1) end)
---g:node "fill":set {value = 2}
---```
---@param arguments table<string|integer, any>
---@return gpugraph.Node self
function Node:set(arguments) end

---Changes a kernel node's launch configuration. What is not given stays.
---```lua
---local idle = gpu.kernel "__global__ void idle() {}"
---local g = gpu.graph(function() idle {grid = 1} () end)
---g:node "idle":configure {grid = 2}
---```
---@param config gpugraph.LaunchConfig
---@return gpugraph.Node self
function Node:configure(config) end

---Makes this node wait for an earlier one, although they share no memory.
---```lua
---local g = gpu.graph(function() gpu.empty(4):fill(1); gpu.empty(4):fill(2) end)
---g.nodes[2]:after(g.nodes[1])
---```
---@param earlier gpugraph.Node
---@return gpugraph.Node self
function Node:after(earlier) end

---Takes the node out of its graph, with any bodies.
---```lua
---local g = gpu.graph(function() gpu.empty(4):fill(1) end)
---g:node "fill":remove()
---```
function Node:remove() end

---The nodes that this one directly waits for, and why.
---```lua
---local g = gpu.graph(function() gpu.empty(4):fill(1):clone() end)
---print(g.nodes[2]:dependencies()[1].reason)
---```
---@return {node: gpugraph.Node, reason: string, buffer: string?}[]
function Node:dependencies() end
