-- Recording, edges, params, edits and restoring.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises, has = common.same, common.raises, common.has
local k = common.kernels()
local axpy = k.axpy {threads = 2}

local x, y, z = gpu.zeros(2, {name = "x"}), gpu.zeros(2, {name = "y"}), gpu.zeros(2)
local node
local g = gpu.graph(function()
  x:fill(1)
  node = axpy(2, gpu.param("a", 2), x, y)
  z:copy_from(y)
end, {name = "chain"})
same(y, {0, 0})
g:replay()
same(z, {2, 2})
g:replay {a = 10}
g:replay(2)
same({z[1], g.params.a}, {32, 10})
assert(g:set {a = 1} == g)
g:replay({a = -1}, 2)
same(z[1], 30)
raises(g.set, g, {a = 5, absent = 1})
same(g.params.a, -1)
local stats = g:stats()
same({stats.nodes, stats.edges, stats.replays, stats.instantiations}, {3, 2, 6, 1})
assert(stats.launched_nodes >= 1 and stats.bytes >= 24)
same(g.name, "chain")
g.name = "renamed"
same(g.name, "renamed")
has(tostring(g), "axpy")

local fill, copy = g.nodes[1], g.nodes[3]
same({#g.nodes, fill.kind, node.kind, copy.kind}, {3, "fill", "kernel", "copy"})
assert(g.nodes[2] == node and g:node "axpy" == node and node.graph == g and node.kernel == k.axpy)
assert(node.source:find "graphs%.lua:%d+$" and node.enabled)
same({node.args.n, node.args[1], node.args.y.address, fill.args.value}, {2, 2, y.address, 1})
same({node.reads, node.writes}, {{"x: float32[2]"}, {"y: float32[2]"}})
local edge = node:dependencies()[1]
same({edge.node, edge.reason}, {fill, "read after write"})
has(edge.buffer, "x")
has(tostring(node), "axpy")
node.name = "step"
assert(g:node "step" == node)

local function replayed()
  y:fill(0)
  g:replay()
  return z
end
assert(node:set {a = 3} == node)
same(replayed(), {3, 3})
node:set {[2] = 4}
fill:set {value = 2, buffer = x}
same(replayed(), {8, 8})
assert(node:configure {threads = 1, block = 1} == node)
same(replayed(), {8, 0})
node.kernel = k.axmy
same(replayed(), {-8, 0})
node.enabled = false
same(replayed(), {0, 0})
node.enabled = true
raises(node.set, node, {x = gpu.zeros(2, "int32")})
copy:set {from = x, to = z}
same(replayed(), {2, 2})
fill:remove()
x:fill(5)
same({replayed():totable(), y[1], #g.nodes}, {{5, 5}, -20, 2})

-- Disjoint views have no edge, until one is placed.
g = gpu.graph {name = "parts", optimize = false}
assert(g:record(function(a, b) y:slice(1, 1):fill(a); y:slice(2):fill(b) end, 1, 2) == g)
same(#g.nodes[2]:dependencies(), 0)
assert(g.nodes[2]:after(g.nodes[1]) == g.nodes[2])
same(g.nodes[2]:dependencies()[1].node, g.nodes[1])
raises(g.record, g, function() y:fill(9); error "stop" end)
raises(g.record, g, function() y:fill(9); return y[1] end)
g:record(function() y[1] = 7 end)
g:replay()
same(y, {7, 2})

local p = gpu.param("p", 7)
same({p.name, p.value, (p + 1).name}, {"p", 7})
raises(function() return p < 8 end)
raises(function() return p <= 8 end)
same(gpu.full(1, p), {7})
local results = gpu.zeros(7)
gpu.graph(function()
  for i, value in ipairs {p + 1, 1 - p, p * p, p / 2, p // 2, p % 2, -p} do
    results:narrow(i, 1):fill(value)
  end
end):replay {p = 5}
same(results, {6, -4, 25, 2.5, 2, 1, -5})

-- Views follow a buffer param, and a queued replay keeps the values that it had.
local rows = gpu.buffer {{1, 2}, {3, 4}}
g = gpu.graph(function()
  local row = gpu.param("rows", rows):at(gpu.param("row", 1))
  k.axpy {threads = gpu.param("n", 2), block = 1} (2, 1, row, y)
  z:slice(1, 1):copy_from(row:narrow(gpu.param("column", 1), 1))
end)
y:fill(0)
g:replay()
g:replay {row = 2}
g:replay {rows = gpu.buffer {{10, 20}, {30, 40}}, n = 1, column = 2}
same({y:totable(), z[1], g.params.rows:totable()}, {{34, 6}, 40, {{10, 20}, {30, 40}}})
raises(g.set, g, {row = 3})
raises(g.set, g, {rows = gpu.zeros({2, 2}, "int32")})

-- A buffer that is made while recording starts afresh in each replay.
local kept, fresh, clone = gpu.zeros(1), nil, nil
g = gpu.graph(function()
  fresh = gpu.buffer {10}
  same(fresh[1], 10)
  k.add(fresh, 1)
  k.add(kept, 1)
  clone = kept:clone()
end)
g:replay(3)
same({kept[1], fresh[1], clone[1]}, {3, 11, 3})

-- A graph may use several devices.
local far = gpu.zeros(1, {device = "cpu:1"})
gpu.graph(function() k.add(kept, 1); far:copy_from(kept) end):replay()
same(far[1], 4)

-- A recording catches the coroutines that it resumes, and nothing while it is suspended.
local recorder = coroutine.wrap(function()
  return gpu.graph(function()
    coroutine.wrap(function() k.add(kept, 10) end)()
    coroutine.yield()
    k.add(kept, 100)
  end)
end)
recorder()
kept:fill(1)
g = recorder()
same({kept[1], #g.nodes}, {1, 2})
g:replay()
same(kept[1], 111)
