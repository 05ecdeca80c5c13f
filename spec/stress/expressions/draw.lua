-- Random shapes, dtypes and contents, from math.random.
local gpu = require "gpugraph"

local draw = {}
local random = math.random

function draw.chance(p) return random() < p end
function draw.one_of(list) return list[random(#list)] end

-- From a list of {weight, choice}.
function draw.weighted(list)
  local total = 0
  for _, entry in ipairs(list) do total = total + entry[1] end
  local left = random() * total
  for _, entry in ipairs(list) do
    left = left - entry[1]
    if left < 0 then return entry[2] end
  end
  return list[#list][2]
end

function draw.permutation(n)
  local order = {}
  for i = 1, n do table.insert(order, random(i), i) end
  return order
end

function draw.count_of(shape)
  local count = 1
  for _, size in ipairs(shape) do count = count * size end
  return count
end

local chance, one_of = draw.chance, draw.one_of

-- Shapes

-- Half are multiples of 4, which is what lets a kernel move whole packs.
local function size(low, high)
  local n = random(low, high)
  return chance(0.5) and (n + 3) // 4 * 4 or n
end

local function small_shape(rank, low, high)
  local shape = {}
  for i = 1, rank do shape[i] = random(low, high) end
  return shape
end

local function either_way(a, b) return chance(0.5) and {a, b} or {b, a} end

-- Each is for some schedules of core/map/schedule.c, and has a `wish` for the move that gets there.
local families = {
  {5, function() return small_shape(random(1, 4), 1, 7) end},
  {1, function() return small_shape(random(5, 6), 1, 4) end},
  {1, function() return small_shape(random(0, 3), 1, 1) end},
  {1, function() -- empty
    local shape = small_shape(random(1, 3), 1, 5)
    shape[random(#shape)] = 0
    return shape
  end},
  {2, function() return {size(1, 5000)} end},
  {2, function() return {size(2, 40), size(2, 40), size(2, 40)} end},
  {3, function() -- tiled transposes
    local shape = {size(16, 150), size(16, 150)}
    if chance(0.4) then table.insert(shape, random(3), random(2, 3)) end
    return shape, "transposed"
  end},
  {1.5, function() -- tiled stencils
    local shape = {size(18, 70), size(130, 300)}
    if chance(0.3) then table.insert(shape, 1, 2) end
    return shape, "stencil"
  end},
  {3, function() return either_way(size(1, 70), size(1, 600)), "reduce" end}, -- rows of a warp
  {2, function() -- rows of a block, up to the longest that is resident
    return either_way(size(1, 9), one_of {size(600, 5000), size(5000, 16384), 16384}), "reduce"
  end},
  {1.5, function() return either_way(size(1, 5), size(16385, 70000)), "reduce" end}, -- split rows
  {0.5, function() return {size(2, 5), size(300, 3000), size(2, 40)}, "reduce" end},
  {4, function() -- the vectors of products with few rows
    local shape = {one_of {1, 1, 2, 3}, one_of {size(16, 140), size(140, 1000)}}
    if chance(0.3) then shape = {random(2, 4), 1, shape[2]} end
    return shape, "product"
  end},
  {0.3, function() return {size(530000, 700000)} end}, -- several tiles to a block
  {0.1, function() return either_way(size(1100, 1500), size(1950, 2100)) end}, -- too long to join
}

function draw.shape() return draw.weighted(families)() end

-- Dtypes

-- The common ones are likelier, which also lets expressions share kernels.
local dtypes = {
  {12, "float32"}, {3, "float64"}, {2, "float16"}, {1, "bfloat16"}, {4, "int32"}, {2, "int64"},
  {3, "uint8"}, {1, "int8"}, {1, "int16"}, {0.5, "uint16"}, {0.5, "uint32"}, {1, "uint64"},
  {1.5, "bool"}, {2, "complex64"}, {1, "complex128"},
}

-- One of "biufc", as in NumPy.
function draw.kind_of(dtype) return dtype == "bfloat16" and "f" or dtype:sub(1, 1) end

function draw.dtype(kinds)
  while true do
    local dtype = draw.weighted(dtypes)
    if (kinds or "biufc"):find(draw.kind_of(dtype)) then return dtype end
  end
end

-- Contents

local SPECIAL = {0.0, -0.0, 1.0, -1.0, 0.5, 2.5, math.huge, -math.huge, 0 / 0, 1e-6, 60000.0}

local function plain_float() return (random() - 0.5) * 8 end

local float_styles = {
  {4, plain_float},
  {2, function() return random() + 0.5 end}, -- in most functions' domain, and fit for products
  {1, function() return random(-3, 3) + 0.0 end}, -- with ties
  {1, function() return (random() - 0.5) * 2 ^ random(-8, 10) end},
  {1, function() return chance(0.05) and one_of(SPECIAL) or plain_float() end},
}

local PERIOD = 10007 -- a prime, so that no wrong stride or tile lands on the same value

-- The bytes of `count` elements that `element` draws. Long ones repeat, to save time.
function draw.bytes_from(element, dtype, count)
  if count == 0 then return "" end
  local values = {}
  for i = 1, math.min(count, PERIOD) do values[i] = element() end
  local block <close> = gpu.buffer(values, {dtype = dtype, device = gpu.device "cpu"})
  return block:bytes():rep(count // #values + 1):sub(1, count * block.nbytes // #values)
end

local function any_integer(dtype)
  local bits, signed = tonumber(dtype:match "%d+"), dtype:sub(1, 1) == "i"
  if chance(0.6) then return function() return random(signed and -9 or 0, 9) end end
  local least = signed and -1 << bits - 1 or 0
  return function()
    return least + ((chance(0.05) and one_of {0, -1} or random(0)) >> 64 - bits)
  end
end

function draw.bytes(dtype, count)
  local kind, element = draw.kind_of(dtype), draw.weighted(float_styles)
  if kind == "b" then
    local odds = one_of {0.5, 0.5, 0.02, 0.98}
    element = function() return chance(odds) end
  elseif kind == "c" then
    return draw.bytes_from(element, dtype == "complex64" and "float32" or "float64", 2 * count)
  elseif kind ~= "f" then
    element = any_integer(dtype)
  end
  return draw.bytes_from(element, dtype, count)
end

return draw
