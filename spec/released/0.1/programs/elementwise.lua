-- Maps, reductions and operators.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises = common.same, common.raises

local x, y, z = gpu.buffer {3, 1, 4, 1}, gpu.full(4, 1), gpu.zeros(4, "int32")
gpu.map("float t = a * x + s; y += t; if (!on || i == 3) return; z = i + n;",
  {a = 0.5, n = 10, on = true, s = gpu.full(1, 100), x = x, y = y, z = z, unused = gpu.zeros(9)})
same(y, {102.5, 101.5, 103, 101.5})
same(z, {10, 11, 12, 0})

-- Operands of one length pair up in row-major order, and halves round at each assignment.
local half, square = gpu.zeros(4, "float16"), gpu.buffer {{1, 2}, {3, 2049}}
gpu.map("h = m; y = h", {h = half, m = square, y = y})
same(y, {1, 2, 3, 2048})
raises(gpu.map, "y = x", {y = y, x = gpu.zeros(3)})

local function result(b) return {b.dtype, #b, b:item()} end
same(result(x:sum()), {"float32", 1, 9})
same(result(x:prod()), {"float32", 1, 12})
same(result(x:min()), {"float32", 1, 1})
same(result(x:max()), {"float32", 1, 4})
same(result(x:argmin()), {"int64", 1, 1})
same(result(x:argmax()), {"int64", 1, 2})
same(result(gpu.reduce("sum", "x > least", {x = x, least = 1})), {"int64", 1, 2})
same(square:sum():item(), 2055)
same({gpu.zeros(0):sum():item(), gpu.zeros(0):prod():item()}, {0, 1})
same(gpu.buffer {1, 0 / 0, 2}:argmax():item(), 1)
raises(x.max, gpu.zeros(0))
raises(gpu.reduce, "no_such_kind", "x", {x = x})

local out = gpu.zeros(1)
assert(x:sum(out) == out and out[1] == 9)
for _, optimize in ipairs {true, false} do
  local made
  local g = gpu.graph(function()
    local map = gpu.map("y = a * x", {a = gpu.param("a", 2.0), x = x, y = y})
    local given, reduce = gpu.reduce("sum", "x", {x = y}, out)
    assert(given == out and map.formula == "y = a * x" and reduce.formula == "x")
    same({map.kind, reduce.kind}, {"map", "reduce"})
  end, {optimize = optimize})
  g:replay {a = 0.5}
  same({y:totable(), out[1]}, {{1.5, 0.5, 2, 0.5}, 4.5})

  -- A result that was made while recording can be read after a replay.
  gpu.graph(function() made = x:max() end):replay()
  same(made:item(), 4)
end

local i, j = gpu.buffer({7, -7, 6}, "int32"), gpu.buffer({2, 2, 0}, "int32")
local function typed(b) return {b.dtype, b:totable()} end
same(typed(i + gpu.buffer {0.5, 0.5, 0.5}), {"float64", {7.5, -6.5, 6.5}})
same(typed(1 - i), {"int32", {-6, 8, -5}})
same(typed(square * gpu.full(1, 2)), {"float32", {{2, 4}, {6, 4098}}})
same(typed(i / 2), {"float64", {3.5, -3.5, 3}})
same(typed(i // j), {"int32", {3, -4, 0}})
same(typed(i % j), {"int32", {1, 1, 0}})
same(typed(x ^ 0.5), {"float32", {math.sqrt(3), 1, 2, 1}}, 1e-5)
same(typed(-x), {"float32", {-3, -1, -4, -1}})
same(i & j, {2, 0, 0})
same(i | j, {7, -5, 6})
same(i ~ j, {5, -5, 6})
same(~i, {-8, 6, -7})
raises(function() return x & 1 end)
raises(function() return x + gpu.zeros(3) end)
same(x, {3, 1, 4, 1})
