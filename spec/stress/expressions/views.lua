-- Views as steps of an expression `e`, and random operands that are made of them.
local draw = require "spec.stress.expressions.draw"

local views = {}
local random, chance, one_of = math.random, draw.chance, draw.one_of

local function list(items) return table.concat(items, ", ") end

-- An axis or a position from 1 to n, as Lua may spell it.
function views.spell(i, n) return chance(0.25) and i - n - 1 or i end

-- Each cut is a position, or {first, count, step}.
function views.cut(e, x, cuts)
  local lua, python = {}, {}
  for axis, cut in ipairs(cuts) do
    local size = x.shape[axis]
    if type(cut) == "number" then
      lua[axis], python[axis] = views.spell(cut, size), cut - 1
    elseif cut[2] == 0 then
      lua[axis], python[axis] = size == 0 and "{}" or "{1, 0}", "0:0"
    else
      local first, count, step = table.unpack(cut)
      local last = first + (count - 1) * step
      local stop = last - 1 + (step > 0 and 1 or -1)
      lua[axis] = ("{%d, %d, %d}"):format(views.spell(first, size), views.spell(last, size), step)
      python[axis] = ("%d:%s:%d"):format(first - 1, stop < 0 and "" or stop, step)
    end
  end
  table.insert(python, "...")
  return e:step(("%s[{%s}]"):format(x.name, list(lua)),
    ("view(%s, lambda a: a[%s])"):format(x.name, list(python)), x)
end

function views.permute(e, x, order)
  local from_zero = {}
  for i, axis in ipairs(order) do from_zero[i] = axis - 1 end
  return e:step(("%s:permute {%s}"):format(x.name, list(order)),
    ("view(%s, lambda a: a.transpose([%s]))"):format(x.name, list(from_zero)), x)
end

function views.reshape(e, x, shape)
  return e:step(("%s:reshape {%s}"):format(x.name, list(shape)),
    ("view(%s, lambda a: a.reshape([%s]))"):format(x.name, list(shape)), x)
end

function views.flip(e, x, axis)
  return e:step(("%s:flip(%d)"):format(x.name, views.spell(axis, #x.shape)),
    ("view(%s, lambda a: np.flip(a, %d))"):format(x.name, axis - 1), x)
end

local function repeating(value)
  value.repeats = true
  return value
end

function views.broadcast(e, x, shape)
  return repeating(e:step(("%s:broadcast {%s}"):format(x.name, list(shape)),
    ("view(%s, lambda a: np.broadcast_to(a, [%s]))"):format(x.name, list(shape)), x))
end

function views.windows(e, x, axis, size, step)
  local lua = ("%s:windows(%d, {step = %d, axis = %d})"):format(x.name, size, step, axis)
  return repeating(e:step(lua,
    ("view(%s, lambda a: windows(a, %d, %d, %d))"):format(x.name, axis - 1, size, step), x))
end

-- A cut of `count` elements from an axis of `size`, anywhere that it fits.
function views.any_cut(size, count)
  local step = one_of {1, 1, 1, 2, 3}
  if (count - 1) * step >= size then step = 1 end
  local span = math.max(count - 1, 0) * step
  local first = random(math.max(size - span, 1))
  return chance(0.2) and {first + span, count, -step} or {first, count, step}
end

-- Some view of x, of any shape.
function views.any(e, x)
  local rank, how = #x.shape, random(7)
  if rank == 0 then return views.reshape(e, x, {1}) end
  local axis = random(rank)
  local size = x.shape[axis]
  if how == 1 then return views.flip(e, x, axis) end
  if how <= 3 and rank > 1 then return views.permute(e, x, draw.permutation(rank)) end
  if how == 4 and size > 0 and x.count < 100000 then
    return views.windows(e, x, axis, random(math.min(size, 5)), random(3))
  end
  if how == 5 and x.contiguous and x.count > 0 then
    return views.reshape(e, x, one_of {{-1}, {size, -1}, {-1, size}, {-1, 1, size}})
  end
  local cuts = {}
  for i, n in ipairs(x.shape) do
    cuts[i] = n > 0 and chance(0.15) and random(n) or views.any_cut(n, random(n // 2, n))
  end
  return views.cut(e, x, cuts)
end

-- Operands. Each way of laying one out gets `new`, which makes an input of any shape.

local function contiguous(_, new, shape) return new(shape) end

local function misaligned(e, new, shape)
  local count, skipped = draw.count_of(shape), random(3)
  return views.reshape(e, views.cut(e, new {count + skipped}, {{skipped + 1, count, 1}}), shape)
end

local function with_gaps(e, new, shape)
  local outer, cuts, spare = {}, {}, draw.count_of(shape) < 100000 and #shape < 5
  for i, size in ipairs(shape) do
    outer[i] = size * (spare and chance(0.3) and 2 or 1) + one_of {0, 0, 1, 3, 4, 8}
    cuts[i] = views.any_cut(outer[i], size)
  end
  if spare and chance(0.15) then -- one channel of several
    table.insert(outer, 3)
    table.insert(cuts, random(3))
  end
  return views.cut(e, new(outer), cuts)
end

local function transposed(e, new, shape)
  local order, inner = draw.permutation(#shape), {}
  if order[#shape] == #shape then order[1], order[#shape] = order[#shape], order[1] end
  for i, axis in ipairs(order) do inner[axis] = shape[i] end
  return views.permute(e, one_of {contiguous, contiguous, with_gaps}(e, new, inner), order)
end

-- A shape that broadcasts to `shape`.
function views.narrower(shape)
  local narrow = {}
  for i = chance(0.5) and 1 or random(#shape + 1), #shape do
    table.insert(narrow, chance(0.4) and 1 or shape[i])
  end
  return narrow
end

local function stretched(e, new, shape)
  return views.broadcast(e, new(views.narrower(shape)), shape)
end

local layouts = {
  {6, contiguous}, {1, misaligned}, {3, with_gaps}, {2, transposed}, {0.5, stretched},
}

-- A new operand. Options: `element` draws each value; `transposed` insists on that.
function views.operand(e, dtype, shape, options)
  options = options or {}
  local function new(outer)
    local count = draw.count_of(outer)
    return e:input(dtype, outer, options.element and draw.bytes_from(options.element, dtype, count)
      or draw.bytes(dtype, count))
  end
  if #shape == 0 then return new(shape) end
  return (options.transposed and transposed or draw.weighted(layouts))(e, new, shape)
end

return views
