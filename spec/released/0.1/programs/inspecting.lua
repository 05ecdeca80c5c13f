-- Plots, pictures, profiles and benchmarks. Their layout and their times are free to change.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, has, read = common.same, common.has, common.read
local k = common.kernels()

local function shown(b, color)
  local file = {text = ""}
  function file:write(...)
    self.text = self.text .. table.concat {...}
    return self
  end
  b:show {width = 40, height = 4, range = {0, 77}, color = color, file = file}
  return file.text
end
local plot = shown(gpu.buffer {1, 4, 9, 16}, false)
has(plot, "77")
assert(not plot:find "\27")
has(shown(gpu.buffer {{1, 20}, {40, 70}}, true), "\27[")

local x, flag = gpu.zeros(1), gpu.full(1, true, "bool")
local g = gpu.graph(function()
  gpu.while_(flag, function() k.add(x, 1) end, {max = 2})
end, {name = "twice"})

local profile = g:profile {replays = 3}
same({x[1], profile.name, profile.replays, #profile.rows}, {6, "twice", 3, 2})
assert(profile.seconds >= 0 and profile.critical_seconds >= 0 and profile.stamps > 0)
assert(profile.overhead[gpu.device().name] >= 0 and #profile.critical_path >= 1)
local loop, add = table.unpack(profile.rows)
same({loop.node, loop.kind, loop.calls, loop.passes, loop.depth}, {g.nodes[1], "while", 1, {2}, 0})
same({add.name, add.kind, add.calls, add.body, add.depth}, {"add", "kernel", 2, 1, 1})
assert(add.parent == loop and add.source == add.node.source and type(add.critical) == "boolean")
assert(add.seconds >= 0 and add.own_seconds >= 0 and add.share >= 0)
has(add.title, "add")
has(tostring(profile), "add")
profile:save "trace.json"
has(read "trace.json", '"traceEvents"')

has(g:dot(), "digraph")
has(g:dot {direction = "down"}, "add")
has(g:dot {direction = "right", profile = profile}, "LR")
g:draw("g.dot", {direction = "right"})
has(read "g.dot", "digraph")
if os.execute "command -v dot >/dev/null" then
  g:draw "g.svg"
  has(read "g.svg", "<svg")
end

x:fill(0)
local result = gpu.benchmark(g, {samples = 5, warmup = 2, batch = 3, progress = false})
same({result.samples, result.warmup, result.batch, x[1]}, {5, 2, 3, 2 * (2 + 5 * 3)})
same(result.device_name, gpu.device().name)
for _, times in ipairs {result.device, result.host, result.total} do
  assert(times.min <= times.median and times.median <= times.max and times.spread >= 0)
end
assert(#tostring(result) > 0)
assert(gpu.benchmark(function() k.add(x, 1) end, {seconds = 0.01}).samples >= 5)
