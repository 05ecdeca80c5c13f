-- What the model's operations work on. Each operand has a plain meaning and a gpugraph value.
--
--   storage  {cells=, handle=}: a list of 32-bit words, and the buffer that should equal it;
--            one that is `temporary` is in reach only for the rest of the body that makes it
--   number   an integer, or {param=, times=, plus=}
--   view     {storage= or param=, first=number, count=}, in words or in elements of its `dtype`
--
-- `values` maps the names of params to literals: integers, and views with no param in them.
local gpu = require "gpugraph"

local operands = {
  SMALL = 3, -- number params stay within 0..SMALL, so they can be sizes, limits and offsets
}

local random = math.random

-- Wide storages hold two views of several blocks each. Those mostly start at the same few places,
-- and small numbers are often 0, or no two launches would agree on who has which element.
local WIDE_FIRSTS = {1, 1, 1, 1, 1, 1, 1, 1, 2, 33, 137, 137, 137, 137, 137, 138}

function operands.set_wide(wide)
  operands.wide = wide
  operands.STORAGE_SIZE = wide and 272 or 12
  operands.PARAM_SIZE = wide and 132 or 8 -- of every buffer param
end
operands.set_wide(false)

function operands.pick(list) return list[random(#list)] end
function operands.one_in(n) return random(n) == 1 end
function operands.is_view(operand) return type(operand) == "table" and operand.count ~= nil end

local pick, one_in = operands.pick, operands.one_in

function operands.storage(size)
  local cells = {}
  for i = 1, size do cells[i] = random(0, 9) end
  return {cells = cells}
end

function operands.allocate(storage)
  storage.handle = gpu.buffer(storage.cells, "uint32")
  return storage
end

-- Choosing. A scope lists the `storages` to use, and the names of any `numbers` and `buffers`.

function operands.small_literal()
  return operands.wide and one_in(3) and 0 or random(0, operands.SMALL)
end

function operands.small(scope)
  if scope.numbers and one_in(3) then return {param = pick(scope.numbers), times = 1, plus = 0} end
  return operands.small_literal()
end

function operands.number(scope)
  if scope.numbers and one_in(3) then
    return {param = pick(scope.numbers), times = random(3), plus = random(0, 2)}
  end
  return random(0, 99)
end

local function literal_first(starts)
  local first = operands.wide and pick(WIDE_FIRSTS) or random(starts)
  return first <= starts and first or 1
end

local function some_first(scope, starts)
  if scope.numbers and starts > operands.SMALL and one_in(operands.wide and 8 or 4) then
    return {param = pick(scope.numbers), times = 1, plus = literal_first(starts - operands.SMALL)}
  end
  return literal_first(starts)
end

function operands.view(scope, count)
  local view, size = {count = count}, operands.PARAM_SIZE
  if scope.buffers and one_in(3) then
    view.param = pick(scope.buffers)
  else
    view.storage = pick(scope.storages)
    size = #view.storage.cells
  end
  view.first = some_first(scope, size - count + 1)
  return view
end

-- Of a whole storage, since a buffer param may not be aligned for the dtype.
function operands.typed_view(scope, dtype, count)
  local storage = pick(operands.lasting(scope).storages)
  local first = some_first(scope, #storage.cells * 4 // dtype.size - count + 1)
  return {storage = storage, dtype = dtype, first = first, count = count}
end

-- The scope for what cannot take a param or a temporary.
function operands.lasting(scope)
  local storages = {}
  for _, storage in ipairs(scope.storages) do
    if not storage.temporary then table.insert(storages, storage) end
  end
  return {storages = storages}
end

function operands.is_temporary(view) return view.storage and view.storage.temporary end

-- A literal that can stand where `operand` does.
function operands.literal_like(operand, storages)
  if not operands.is_view(operand) then return operands.small_literal() end
  local scope = {storages = storages}
  if operand.dtype then return operands.typed_view(scope, operand.dtype, operand.count) end
  return operands.view(scope, operand.count)
end

-- Meaning

function operands.resolve(operand, values)
  if type(operand) == "number" then return operand end
  if not operand.count then return values[operand.param] * operand.times + operand.plus end
  local base = operand.param and values[operand.param] or {storage = operand.storage, first = 1}
  local first = base.first + operands.resolve(operand.first, values) - 1
  return {storage = base.storage, dtype = operand.dtype, first = first, count = operand.count}
end

function operands.get(view, i) return view.storage.cells[view.first + i - 1] end
function operands.set(view, i, word) view.storage.cells[view.first + i - 1] = word & 0xffffffff end

-- The bytes of a view with a dtype, as a string.
function operands.bytes(view)
  local cells, size = view.storage.cells, view.dtype.size
  local all = string.pack(("<I4"):rep(#cells), table.unpack(cells))
  return all:sub((view.first - 1) * size + 1, (view.first - 1 + view.count) * size)
end

function operands.set_bytes(view, bytes)
  local cells = view.storage.cells
  for i = 1, #bytes do
    local offset = (view.first - 1) * view.dtype.size + i - 1
    local cell, shift = offset // 4 + 1, offset % 4 * 8
    cells[cell] = cells[cell] & ~(0xff << shift) | bytes:byte(i) << shift
  end
end

-- Of two views with the same dtype.
function operands.overlap(a, b)
  return a.storage == b.storage and a.first < b.first + b.count and b.first < a.first + a.count
end

function operands.note_params(operand, names)
  if type(operand) == "number" then return end
  if operand.param then names[operand.param] = true end
  if operand.first then operands.note_params(operand.first, names) end
end

-- The gpugraph value. `param` gives the gpugraph param of a name.
function operands.real(operand, param)
  if type(operand) == "number" then return operand end
  if not operand.count then
    local value = param(operand.param)
    if operand.times ~= 1 then value = operand.times * value end
    return operand.plus ~= 0 and value + operand.plus or value
  end
  local base = operand.param and param(operand.param) or operand.storage.handle
  if operand.param and operand.count == operands.PARAM_SIZE then return base end
  if operand.dtype then base = base:view(operand.dtype.name) end
  return base:narrow(operands.real(operand.first, param), operand.count)
end

function operands.describe(operand)
  if type(operand) == "number" then return tostring(operand) end
  if not operand.count then
    return ("%d*%s+%d"):format(operand.times, operand.param, operand.plus)
  end
  return ("%s%s:narrow(%s, %d)"):format(operand.param or operand.storage.name,
    operand.dtype and (":view %q"):format(operand.dtype.name) or "",
    operands.describe(operand.first), operand.count)
end

return operands
