-- Every dtype, as the model sees it:
--
--   name, size
--   pack(value)  the bytes of an element; any dtype takes a Lua number
--   some()       a random value, of which any four add up to the same in any order
--   add(a, b)
local random = math.random

local dtypes = {}

local function define(name, dtype)
  dtype.name, dtype.size = name, #dtype.pack(0)
  dtype.add = dtype.add or function(a, b) return a + b end
  dtypes[#dtypes + 1], dtypes[name] = dtype, dtype
end

define("bool", {
  pack = function(value) return value and value ~= 0 and "\1" or "\0" end,
  some = function() return random(4) == 1 end,
  add = function(a, b) return a or b end,
})

for _, bits in ipairs {8, 16, 32, 64} do
  local function pack(n) return string.pack("<i8", n):sub(1, bits // 8) end
  local most, most_unsigned = -1 >> 65 - bits, -1 >> math.max(64 - bits, 1)
  define("int" .. bits, {pack = pack, some = function() return random(-most - 1, most) end})
  define("uint" .. bits, {pack = pack, some = function() return random(0, most_unsigned) end})
end

-- The floats are exact even in bfloat16, so nothing here rounds.
local function quarters() return random(-32, 32) / 4 end
local function single(x) return string.pack("<f", x) end
local function double(x) return string.pack("<d", x) end

local function half(x)
  local bits = string.unpack("<I4", single(math.abs(x)))
  return string.pack("<I2", x == 0 and 0 or (x < 0 and 0x8000 or 0) | (bits >> 13) - (112 << 10))
end

define("float16", {pack = half, some = quarters})
define("bfloat16", {pack = function(x) return single(x):sub(3) end, some = quarters})
define("float32", {pack = single, some = quarters})
define("float64", {pack = double, some = quarters})

local function complex(part)
  return {
    pack = function(z)
      if type(z) == "number" then z = {z, 0} end
      return part(z[1]) .. part(z[2])
    end,
    some = function() return {quarters(), quarters()} end,
    add = function(a, b) return {a[1] + b[1], a[2] + b[2]} end,
  }
end

define("complex64", complex(single))
define("complex128", complex(double))

return dtypes
