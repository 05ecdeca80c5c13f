---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Buffer
local Buffer = {}

---@class gpugraph.Graph
local Graph = {}

---@class gpugraph.Node
---@field bodies gpugraph.Node[][] The nodes in each body: one for a loop or a nested graph.
---@field times integer? How many times in a row a nested graph runs.
---@field formula string? The text of a map or a reduce.

---@class gpugraph.ShowOptions
---@field width? integer The most columns to use; the terminal's by default, up to 100.
---@field height? integer The most lines for the plot itself.
---@field range? number[] {low, high}; the least and greatest finite values by default.
---@field color? boolean By default, only on a terminal and if NO_COLOR is not set.
---@field file? file*|table Anything with a `write` method, in place of `print`.

---Prints a line plot of a vector, a heat map of a matrix, or a picture of height x width x 3 or 4.
---Every element counts, however large the buffer is.
---NaN is marked `?`, and the infinities `^` and `v`.
---```lua
---gpu.buffer {1, 4, 9, 16, 9, 4, 1}:show {height = 4}
---```
---@param options? gpugraph.ShowOptions
function Buffer:show(options) end

---@class gpugraph.DrawOptions
---@field profile? gpugraph.Profile Colours the nodes by their time, and marks the critical path.
---@field direction? "down"|"right" Which way the edges point; "down" by default.

---The graph in Graphviz's DOT language.
---```lua
---print(gpu.graph(function() gpu.empty(4):fill(1) end):dot())
---```
---@param options? gpugraph.DrawOptions
---@return string
function Graph:dot(options) end

---Writes a picture of the graph. A .svg, .png or .pdf needs Graphviz's `dot`; a .dot does not.
---```lua
---local path = os.tmpname()
---gpu.graph(function() gpu.empty(4):fill(1) end):draw(path .. ".dot")
---os.remove(path .. ".dot")
---os.remove(path)
---```
---@param path string
---@param options? gpugraph.DrawOptions
function Graph:draw(path, options) end

---@class gpugraph.ProfileOptions
---@field replays? integer How many times to run the graph; 10 by default.

---Runs the graph, with all its effects, and times its nodes one by one, unfused.
---```lua
---local x = gpu.empty(1e5)
---print(gpu.graph(function() x:fill(1) end):profile {replays = 3})
---```
---@param options? gpugraph.ProfileOptions
---@return gpugraph.Profile
function Graph:profile(options) end

---One node's part in a profile. Counts and times are means for one replay.
---@class gpugraph.ProfileRow
---@field node gpugraph.Node? Nil for the restoring of a buffer that was made in the graph.
---@field name string The node's.
---@field title string What tables and traces call it, such as a map's formula.
---@field kind string The node's, or "restore".
---@field source string The "file:line" that recorded it.
---@field calls number How many times it ran.
---@field seconds number For all those calls, with the nodes inside it.
---@field own_seconds number The same without them.
---@field share number Its part of the profile's `seconds`, from 0 to 1.
---@field critical boolean Whether it is on the critical path.
---@field passes number[]? How many times each of its bodies ran.
---@field parent gpugraph.ProfileRow? The loop, branch or nested graph that holds it.
---@field body integer? In which of that one's bodies it is.
---@field depth integer How many hold it.

---What `g:profile()` measured. It prints as a table, and keeps its graph alive.
---@class gpugraph.Profile
---@field name string? The graph's.
---@field replays integer How many times the graph ran.
---@field rows gpugraph.ProfileRow[] In recorded order, each before those inside it.
---@field seconds number What all nodes take in one replay, one after another.
---@field critical_path gpugraph.ProfileRow[] The slowest chain of nodes that wait for each other.
---@field critical_seconds number What that chain takes.
---@field stamps number How many readings of the clock each replay had added to it.
---@field overhead table<string, number> The seconds that a stamp cost, by device.
local Profile = {}

---Writes the replays as a JSON trace, for Perfetto.
---```lua
---local path = os.tmpname()
---gpu.graph(function() gpu.empty(4):fill(1) end):profile():save(path)
---os.remove(path)
---```
---@param path string
function Profile:save(path) end

---@class gpugraph.BenchmarkOptions
---@field seconds? number How long to take samples for, at least 5 of them; 0.5 by default.
---@field samples? integer Exactly how many to take instead.
---@field warmup? integer Exactly how many calls come first; by default a fifth of `seconds`' worth.
---@field batch? integer Calls in a sample; by default enough for about a millisecond.
---@field progress? boolean Whether a long run reports on stderr; by default if that is a terminal.

---Seconds for one call, over the samples.
---@class gpugraph.Times
---@field median number The middle sample.
---@field spread number Half the distance between the quartiles.
---@field min number The fastest sample.
---@field max number The slowest sample.

---What `gpu.benchmark` measured. It prints as a table, and keeps nothing alive.
---@class gpugraph.Benchmark
---@field device gpugraph.Times Between events on the stream, before and after the calls.
---@field host gpugraph.Times Until the calls returned.
---@field total gpugraph.Times Until their work had finished too.
---@field samples integer How many were taken.
---@field batch integer The calls in each.
---@field warmup integer The calls before them.
---@field device_name string Where the events were.

---Times calls of a function, or replays of a graph, after warming up.
---```lua
---local x = gpu.empty(1e5)
---print(gpu.benchmark(function() x:fill(1) end, {seconds = 0.05}))
---```
---@param subject function|gpugraph.Graph
---@param options? gpugraph.BenchmarkOptions
---@return gpugraph.Benchmark
function gpu.benchmark(subject, options) end
