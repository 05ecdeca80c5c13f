-- The ways in which an expression `e` grows. A move takes the latest value and gives the next, or
-- nothing if it does not apply. Its Python calls the functions of oracle.py.
local draw = require "spec.stress.expressions.draw"
local views = require "spec.stress.expressions.views"

local moves = {}
local random, chance, one_of = math.random, draw.chance, draw.one_of

local function list(items) return table.concat(items, ", ") end
local function is(x, kinds) return kinds:find(x.kind) ~= nil end

-- Operands

local function broadcasts_to(shape, wide)
  for i = 0, #shape - 1 do
    if shape[#shape - i] ~= 1 and shape[#shape - i] ~= wide[#wide - i] then return false end
  end
  return #shape <= #wide
end

-- It is spelt alike in both languages.
local function number_for(x, kinds)
  if kinds:find "f" and chance(is(x, "fc") and 0.6 or 0.15) then
    return {name = one_of {"0.5", "(-1.25)", "3.0", "0.1"}, kind = "f"}
  end
  return {name = one_of {"1", "2", "3", "7", is(x, "bu") and "0" or "(-2)"}, kind = "i"}
end

-- A buffer of one of those kinds that broadcasts to x: an earlier value, or a new operand.
local function buffer_for(e, x, kinds)
  local earlier = one_of(e.values)
  if chance(0.4) and is(earlier, kinds) and broadcasts_to(earlier.shape, x.shape) then
    return earlier
  end
  local dtype = is(x, kinds) and chance(0.75) and x.dtype or draw.dtype(kinds)
  return views.operand(e, dtype, chance(0.6) and x.shape or views.narrower(x.shape))
end

local function partner_for(e, x, kinds)
  return chance(0.25) and number_for(x, kinds) or buffer_for(e, x, kinds)
end

-- Elementwise

local ANY, REAL, WHOLE = "biufc", "biuf", "biu"

-- NumPy's name, the kinds that it takes, and its Lua if that is no method of the same name.
local unary = {
  {"negative", "iufc", "-%s"}, {"negative", "iufc", "-%s"}, {"invert", WHOLE, "~%s"},
  {"abs", "iufc"}, {"abs", "iufc"}, {"square", "iufc"}, {"sign", "iuf"}, {"real", "fc"},
  {"imag", "c"}, {"conj", "fc"}, {"isnan", "iufc"}, {"isinf", "fc"}, {"isfinite", "fc"},
  {"floor", "iuf"}, {"ceil", "iuf"}, {"trunc", "f"}, {"round", "iuf"}, {"logical_not", REAL},
  {"exp", ANY}, {"exp", "fc"}, {"log", "fc"}, {"sqrt", ANY}, {"sqrt", "fc"}, {"rsqrt", "f"},
  {"tanh", REAL}, {"sin", "f"}, {"cos", "f"}, {"tan", "f"}, {"sinh", "f"}, {"cosh", "f"},
  {"asin", "f"}, {"acos", "f"}, {"atan", "f"}, {"asinh", "f"}, {"acosh", "f"}, {"atanh", "f"},
  {"expm1", "f"}, {"log1p", "f"}, {"log2", "f"}, {"log10", "f"}, {"erf", "f"},
}

local arithmetic = {
  {"add", ANY, "%s + %s"}, {"subtract", "iufc", "%s - %s"}, {"multiply", ANY, "%s * %s"},
  {"divide", ANY, "%s / %s"},
}

local comparisons = {
  {"lt", REAL}, {"le", REAL}, {"gt", REAL}, {"ge", REAL}, {"eq", ANY}, {"ne", ANY},
}

local other_binary = {
  {"floor_divide", "iuf", "%s // %s"}, {"remainder", "iuf", "%s %% %s"}, {"pow", "iuf", "%s ^ %s"},
  {"bitwise_and", WHOLE, "%s & %s"}, {"bitwise_or", WHOLE, "%s | %s"},
  {"bitwise_xor", WHOLE, "%s ~ %s"}, {"minimum", REAL}, {"maximum", REAL}, {"atan2", "f"},
  {"hypot", "f"}, {"logical_and", REAL}, {"logical_or", REAL}, {"logical_xor", REAL},
}

local function apply(e, fn, x, y)
  local lua = fn[3] or "%s:" .. fn[1] .. (y and "(%s)" or "()")
  return e:step(lua:format(x.name, y and y.name),
    ("elementwise(%q, %s)"):format(fn[1], list {x.name, y and y.name}))
end

local function function_for(x, functions)
  for _ = 1, 20 do
    local fn = one_of(functions)
    if is(x, fn[2]) then return fn end
  end
end

function moves.unary(e, x)
  local fn = function_for(x, unary)
  return fn and apply(e, fn, x)
end

local function binary(e, x, functions)
  local fn = function_for(x, functions)
  if not fn then return end
  local y = partner_for(e, x, fn[2])
  local mixes_signs = x.kind ~= y.kind and (x.dtype == "uint64" or y.dtype == "uint64")
  if mixes_signs and fn[2] == WHOLE then y = x end -- they would meet in float64
  if (fn[3] or y.dtype) and chance(0.4) then x, y = y, x end
  return apply(e, fn, x, y)
end

function moves.arithmetic(e, x) return binary(e, x, arithmetic) end
function moves.compare(e, x) return binary(e, x, comparisons) end
function moves.other_binary(e, x) return binary(e, x, other_binary) end

-- Keeps the dtype, where both have the same.
local function combine(e, x, y)
  return apply(e, arithmetic[(x.kind == "b" or y.kind == "b") and 1 or random(3)], x, y)
end

-- Both operands stretch.
function moves.outer(e, x)
  if x.count > 5000 or #x.shape > 4 then return end
  local shape = views.narrower(x.shape)
  while #shape < #x.shape do table.insert(shape, 1, 1) end
  for i, size in ipairs(x.shape) do
    if size == 1 then shape[i] = random(5) end
  end
  table.insert(shape, 1, random(4))
  return combine(e, x, views.operand(e, x.dtype, shape))
end

function moves.where(e, x)
  local condition = x
  if x.kind == "b" then
    x = views.operand(e, draw.dtype(), x.shape)
  else
    condition = buffer_for(e, x, "b")
  end
  local y = partner_for(e, x, ANY)
  if chance(0.5) then x, y = y, x end
  local arguments = list {condition.name, x.name, y.name}
  return e:step(("gpu.where(%s)"):format(arguments), ("where(%s)"):format(arguments))
end

function moves.clip(e, x)
  if not is(x, "iuf") then return end
  local low = chance(0.3) and views.operand(e, x.dtype, views.narrower(x.shape)).name or "1"
  return e:step(("%s:clip(%s, 3)"):format(x.name, low),
    ('elementwise("clip", %s, %s, 3)'):format(x.name, low))
end

function moves.astype(e, x)
  local dtype = draw.dtype(x.kind == "c" and "bc" or ANY)
  return e:step(("%s:astype %q"):format(x.name, dtype), ("astype(%s, %q)"):format(x.name, dtype))
end

-- Neighbours along the last two axes.
function moves.stencil(e, x)
  local rank = #x.shape
  if rank < 2 or x.shape[rank] < 3 or x.shape[rank - 1] < 3 then return end
  local function shifted(down, right)
    local cuts = {}
    for i, size in ipairs(x.shape) do cuts[i] = {1, size, 1} end
    cuts[rank - 1], cuts[rank] = {down, x.shape[rank - 1] - 2, 1}, {right, x.shape[rank] - 2, 1}
    return views.cut(e, x, cuts)
  end
  local column = random(3)
  local sum = combine(e, shifted(1, column), shifted(random(2, 3), column))
  return chance(0.3) and combine(e, sum, shifted(2, random(3))) or sum
end

-- Reductions

-- Gives the Lua for `axis`, or nil for all; the axes from 0; and how many elements each result has.
local function any_axes(x, may_be_all)
  local rank = #x.shape
  if rank == 0 or may_be_all and chance(0.2) then return nil, "None", x.count end
  local order, spelt, from_zero, count = draw.permutation(rank), {}, {}, 1
  for i = 1, chance(0.75) and 1 or random(rank) do
    spelt[i], from_zero[i] = views.spell(order[i], rank), order[i] - 1
    count = count * x.shape[order[i]]
  end
  local axis = #spelt == 1 and spelt[1] or "{" .. list(spelt) .. "}"
  return axis, "(" .. list(from_zero) .. ",)", count
end

local reductions = {
  {"sum", ANY}, {"sum", ANY}, {"sum", ANY}, {"prod", ANY}, {"min", REAL}, {"max", REAL},
  {"argmin", REAL}, {"argmax", REAL}, {"mean", ANY}, {"mean", ANY}, {"var", ANY}, {"std", ANY},
  {"any", ANY}, {"all", ANY},
}

local function reduce(e, x, keepdims)
  local name = function_for(x, reductions)[1]
  local axis, axes, count = any_axes(x, true)
  if count == 0 and (name:find "min" or name:find "max") then name = "sum" end
  local lua, python = {axis and "axis = " .. axis}, {("%q"):format(name), x.name, axes}
  local function option(key, value, in_python)
    table.insert(lua, key .. " = " .. value)
    table.insert(python, key .. "=" .. (in_python or value))
  end
  if keepdims then option("keepdims", "true", "True") end
  if (name == "var" or name == "std") and chance(0.3) then option("ddof", 1) end
  if (name == "sum" or name == "mean") and is(x, REAL) and chance(0.15) then
    option("dtype", name == "sum" and is(x, WHOLE) and one_of {'"int32"', '"uint8"', '"float64"'}
      or '"float64"')
  end
  return e:step(("%s:%s {%s}"):format(x.name, name, list(lua)), ("reduce(%s)"):format(list(python)))
end

function moves.reduce(e, x) return reduce(e, x, chance(0.3)) end

-- The result goes back into its rows, as in a normalisation.
function moves.reduce_and_use(e, x)
  local result = reduce(e, x, true)
  if chance(0.25) then result = moves.unary(e, result) or result end
  return combine(e, x, result)
end

function moves.softmax(e, x)
  if not is(x, "f") or #x.shape == 0 then return end
  local axis, axes = any_axes(x, false)
  if chance(0.4) then axis, axes = nil, "(-1,)" end
  return e:step(("%s:softmax {%s}"):format(x.name, axis and "axis = " .. axis or ""),
    ("softmax(%s, %s)"):format(x.name, axes))
end

-- Moving elements

function moves.view(e, x) return views.any(e, x) end

local function index_dtype(size)
  return one_of {"int32", "int32", "int64", size <= 256 and "uint8" or "uint32"}
end

function moves.take(e, x)
  if #x.shape == 0 then return end
  local axis = random(#x.shape)
  local size = x.shape[axis]
  local shape = size == 0 and {0} or one_of {{random(size)}, {size}, {random(0, 3), random(3)}, {}}
  if draw.count_of(shape) * x.count > 1000000 * size then shape = {2} end
  local indices = views.operand(e, index_dtype(size), shape,
    {element = function() return random(math.max(size, 1)) - 1 end})
  return e:step(("%s:take(%s, {axis = %d})"):format(x.name, indices.name,
    views.spell(axis, #x.shape)), ("take(%s, %s, %d)"):format(x.name, indices.name, axis - 1))
end

-- Two views of x that have one shape, and may overlap in any way.
local function two_views(e, x)
  local cuts, others = {}, {}
  for i, size in ipairs(x.shape) do
    local count = one_of {size, math.max(size - 1, 0), (size + 1) // 2}
    cuts[i], others[i] = views.any_cut(size, count), views.any_cut(size, count)
  end
  if #cuts == 2 and chance(0.3) then
    local side = math.min(cuts[1][2], cuts[2][2])
    cuts[1][2], cuts[2][2], others[1][2], others[2][2] = side, side, side, side
    return views.cut(e, x, cuts), views.permute(e, views.cut(e, x, others), {2, 1})
  end
  return views.cut(e, x, cuts), views.cut(e, x, others)
end

-- What converts to x's dtype with a result that NumPy defines.
local function kinds_into(x) return x.kind == "c" and ANY or x.kind == "f" and REAL or WHOLE end

function moves.assign(e, x)
  if x.repeats then return end
  local target, source = two_views(e, x)
  local how = random(5)
  if how == 1 then
    source = buffer_for(e, target, kinds_into(x))
  elseif how == 2 and x.kind ~= "b" then
    source = number_for(x, kinds_into(x))
  elseif how == 3 then
    source = combine(e, source, target)
  end
  e:change(target, ("%s:assign(%s)"):format(target.name, source.name),
    ("assign(%s, %s, %s)"):format(x.root.name, target.name, source.name))
  return x
end

-- Indices may repeat, and the values may be part of x.
function moves.put(e, x)
  if x.repeats or #x.shape == 0 or x.count == 0 then return end
  local axis = random(#x.shape)
  local size, shape = x.shape[axis], {table.unpack(x.shape)}
  shape[axis] = one_of {random(0, 4), size, x.count < 20000 and random(3 * size) or 1}
  local indices = views.operand(e, index_dtype(size), {shape[axis]},
    {element = function() return random(size) - 1 end})
  local values = buffer_for(e, {shape = shape, dtype = x.dtype, kind = x.kind}, kinds_into(x))
  local adds = chance(0.5)
  e:change(x, ("%s:put(%s, %s, {axis = %d, add = %s})"):format(x.name, indices.name, values.name,
    views.spell(axis, #x.shape), adds), ("put(%s)"):format(list {x.root.name, x.name, indices.name,
    values.name, axis - 1, adds and "True" or "False"}))
  return x
end

function moves.join(e, x)
  if x.count > 100000 then return end
  local name = (#x.shape == 0 or chance(0.3)) and "stack" or "concat"
  local rank = #x.shape + (name == "stack" and 1 or 0)
  local axis, parts = random(rank), {x.name}
  for _ = 1, random(2) do
    local shape = {table.unpack(x.shape)}
    if name == "concat" then shape[axis] = random(0, shape[axis] + 2) end
    local dtype = chance(0.8) and x.dtype or draw.dtype()
    local part = chance(0.3) and x or views.operand(e, dtype, shape)
    table.insert(parts, random(#parts + 1), part.name)
  end
  return e:step(("gpu.%s({%s}, {axis = %d})"):format(name, list(parts), views.spell(axis, rank)),
    ("join(%q, [%s], %d)"):format(name, list(parts), axis - 1))
end

local function multiply(e, x, on_left, outer)
  local rank = #x.shape
  if not is(x, "f") or rank == 0 or rank > 4 or x.count > 50000 then return end
  local inner = x.shape[on_left and rank or math.max(rank - 1, 1)]
  if inner > 1000 then return end
  local shape = {inner}
  if rank == 1 or chance(0.85) then
    shape = views.narrower {table.unpack(x.shape, 1, rank - 2)}
    table.insert(shape, inner)
    table.insert(shape, #shape + (on_left and 1 or 0), outer)
  end
  local y = views.operand(e, x.dtype, shape)
  if not on_left then x, y = y, x end
  return e:step(("%s:matmul(%s)"):format(x.name, y.name), ("matmul(%s, %s)"):format(x.name, y.name))
end

function moves.matmul(e, x) return multiply(e, x, chance(0.5), random(12)) end

-- As in a network, so that the product may share its kernel with what makes its vectors.
function moves.layer(e, x)
  if not is(x, "f") or #x.shape == 0 then return end
  local made = one_of {moves.softmax, moves.reduce_and_use, moves.unary, moves.arithmetic}(e, x)
  return multiply(e, made or x, true, one_of {random(150), 32, 64, 128}) or made
end

-- Sorting and counting

function moves.sort(e, x)
  if not is(x, REAL) or #x.shape == 0 then return end
  local axis, name, descending = random(#x.shape), one_of {"sort", "argsort"}, chance(0.5)
  local spelt = views.spell(axis, #x.shape)
  if chance(0.3) then
    local k = random(0, math.min(x.shape[axis], one_of {5, 2000}))
    return e:step(("({%s:topk(%d, {axis = %d})})[%d]"):format(x.name, k, spelt,
      name == "sort" and 1 or 2), ("%s(%s, %d, True, %d)"):format(name, x.name, axis - 1, k))
  end
  return e:step(("%s:%s {axis = %d, descending = %s}"):format(x.name, name, spelt, descending),
    ("%s(%s, %d, %s)"):format(name, x.name, axis - 1, descending and "True" or "False"))
end

function moves.cumsum(e, x)
  if #x.shape == 0 then return end
  local axis = random(#x.shape)
  return e:step(("%s:cumsum(%d)"):format(x.name, views.spell(axis, #x.shape)),
    ("cumsum(%s, %d)"):format(x.name, axis - 1))
end

function moves.select(e, x)
  local mask, part = buffer_for(e, x, chance(0.8) and "b" or ANY), chance(0.8) and 1 or 2
  return e:step(("({%s:select(%s)})[%d]"):format(x.name, mask.name, part),
    ("select(%s, %s, %d)"):format(x.name, mask.name, part))
end

function moves.histogram(e, x)
  if not is(x, REAL) then return end
  local bins = one_of {1, 7, 100, 9000}
  return e:step(("%s:histogram(%d, {range = {-3, 4}})"):format(x.name, bins),
    ("histogram(%s, %d, (-3, 4))"):format(x.name, bins))
end

return {
  by_name = moves,
  weighted = {
    {6, moves.arithmetic}, {3, moves.unary}, {1.5, moves.compare}, {2, moves.other_binary},
    {0.5, moves.outer}, {1, moves.where}, {0.3, moves.clip}, {1.5, moves.astype},
    {0.3, moves.stencil}, {3, moves.reduce}, {2, moves.reduce_and_use}, {1, moves.softmax},
    {3, moves.view}, {1.5, moves.take}, {2, moves.assign}, {1, moves.put}, {0.8, moves.join},
    {1, moves.sort}, {0.7, moves.cumsum}, {0.3, moves.select}, {0.2, moves.histogram},
    {1.5, moves.matmul},
  },
}
