-- Loops, branches, nesting and Lua steps.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises, has = common.same, common.raises, common.has
local k = common.kernels()

local x, flag, passes = gpu.zeros(1), gpu.full(1, true, "bool"), gpu.zeros(1, "int32")
local loop, fresh
local g = gpu.graph(function()
  x:fill(0)
  k.below(x, gpu.param("limit", 5), flag)
  loop = gpu.while_(flag, function()
    fresh = gpu.zeros(1)
    k.add(fresh, 1)
    k.add(x, 1)
    k.below(x, gpu.param("limit", 5), flag)
  end, {max = gpu.param("max", 100), count = passes})
end)
g:replay()
same({x[1], passes[1], fresh[1]}, {5, 5, 1})
g:replay {max = 3}
same({x[1], passes[1]}, {3, 3})
g:replay {limit = 0}
same({x[1], passes[1]}, {0, 0})
same({loop.kind, #g.nodes, #loop.nodes, #loop.bodies, #loop.bodies[1]}, {"while", 3, 3, 1, 3})
same(g:node "add", loop.nodes[1])

-- A branch is decided once, even if it changes its flag.
local branch, switch
g = gpu.graph(function()
  branch = gpu.if_(flag, function() flag:fill(false); x:fill(1) end, function() x:fill(2) end)
end)
flag:fill(true)
g:replay()
same(x[1], 1)
g:replay()
same({x[1], branch.kind, #branch.bodies}, {2, "if", 2})

local index = gpu.zeros(1, "int32")
g = gpu.graph(function()
  x:fill(0)
  switch = gpu.switch(index, {function() x:fill(10) end, function() x:fill(20) end})
end)
for case, expected in pairs {[0] = 0, 10, 20, 0} do
  index:fill(case)
  g:replay()
  same(x[1], expected)
end
same(switch.kind, "switch")

-- Outside a graph they run at once, and they nest.
gpu.while_(flag:fill(true), function()
  gpu.if_(flag, function() k.add(x, 2) end)
end, {max = 4})
same(x[1], 8)
raises(gpu.if_, gpu.zeros(2), function() end)

-- A nested graph is a copy, with values of its own.
local inner, nested = gpu.graph(function() k.add(x, gpu.param("a", 1)) end), nil
g = gpu.graph(function()
  x:fill(0)
  nested = inner:replay({a = gpu.param("gain", 1) * 10}, 3)
  inner:replay()
end)
same({nested.kind, nested.times, inner.params.a}, {"graph", 3, 1})
inner:set {a = 1000}
inner.nodes[1].enabled = false
g:replay {gain = 2}
same(x[1], 61)

-- A Lua step runs in its turn, sees the params, and may write.
local seen, y, step = {}, gpu.zeros(1), nil
g = gpu.graph(function()
  local a = gpu.param("a", 1)
  k.add(x, a)
  step = gpu.host(function()
    table.insert(seen, {x[1], a.value})
    y[1] = 2 * x[1]
  end, {reads = {x}, writes = {y}})
  k.add(y, 1)
end)
x:fill(0)
g:replay()
g:replay {a = 5}
same({step.kind, seen, y[1]}, {"host", {{1, 1}, {6, 5}}, 13})

-- It may yield. Its error comes out of the replay, and the rest is skipped.
g = gpu.graph(function()
  x:fill(1)
  gpu.host(function() assert(coroutine.yield(x[1]), "told to stop") end)
  x:fill(2)
end)
for _, go_on in ipairs {true, false} do
  local thread = coroutine.create(function() g:replay() end)
  same({coroutine.resume(thread)}, {true, 1})
  local ok, message = coroutine.resume(thread, go_on)
  same({ok, x[1]}, {go_on, go_on and 2 or 1})
  if not ok then has(message, "told to stop") end
end
