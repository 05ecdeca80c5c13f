-- Arithmetic on buffers, each operator one map into a new buffer. Result dtypes are NumPy's: a Lua
-- number adapts to the buffer beside it.
---@type gpugraph
local gpu = ...

local operators = {}

---@param value any
---@return boolean
local function is_buffer(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and metatable.__name == "gpugraph.Buffer"
end

---@param dtype string
---@return string kind "bool", "int", "uint", "float" or "complex"
---@return integer bits
local function split(dtype)
  local kind, bits = dtype:gsub("^bf", "f"):match "^(%a+)(%d*)$"
  return kind, math.tointeger(tonumber(bits)) or 1
end

-- The narrowest dtype that holds both.
---@param a string
---@param b string
---@return string
local function promote(a, b)
  if a == b or b == "bool" then return a end
  if a == "bool" then return b end
  local kind, bits = split(a)
  local other, other_bits = split(b)
  if kind == other then return kind .. math.max(bits, other_bits, kind == "float" and 32 or 0) end
  if other == "float" or (other == "int" and kind == "uint") then return promote(b, a) end
  if bits > other_bits then return a end
  return other_bits == 64 and "float64" or kind .. 2 * other_bits
end

---@param value any
---@return number|boolean
local function number_of(value)
  local number = value
  if type(value) == "userdata" then number = select(2, pcall(function() return value.value end)) end
  if type(number) == "number" or type(number) == "boolean" then return number end
  error("an operator on a buffer needs a number or a buffer, got " .. type(value), 0)
end

---@param x any
---@param y any
---@return gpugraph.Buffer like what the result takes its shape and device from
---@return string dtype
local function result_of(x, y)
  if not is_buffer(x) then x, y = y, x end
  if not is_buffer(y) then
    local kind, number = split(x.dtype), math.type(number_of(y))
    if number == "float" and kind ~= "float" then return x, "float64" end
    return x, kind == "bool" and number == "integer" and "int64" or x.dtype
  end
  local shape, other = table.concat(x.shape, ", "), table.concat(y.shape, ", ")
  if shape ~= other and #x ~= 1 and #y ~= 1 then
    error(("an operator needs buffers of one shape, got [%s] and [%s]"):format(shape, other), 0)
  end
  return #x == 1 and #y ~= 1 and y or x, promote(x.dtype, y.dtype)
end

local C_TYPES = {float64 = "double", int64 = "long long", uint64 = "unsigned long long"}

-- `a` and `b` are the operands in the type that the result is computed in.
---@param name string
---@param for_floats string|false
---@param for_integers string? without one, integers give floats
local function define(name, for_floats, for_integers)
  local function apply(x, y)
    local like, dtype = result_of(x, y)
    local kind = split(dtype)
    if kind ~= "float" and kind ~= "complex" and not for_integers then
      kind, dtype = "float", "float64"
    end
    local formula = kind == "float" and for_floats or kind ~= "float" and for_integers
    if not formula and kind ~= "complex" then
      error(("a bitwise operator needs integers, got %s"):format(dtype), 0)
    end
    if dtype == "bool" and (name == "sub" or name == "unm") then
      error("'-' is not defined for bool: use '~', which is both 'not' and 'exclusive or'", 0)
    end
    local options = {dtype = dtype --[[@as gpugraph.DType]], device = like.device}
    for _, operand in ipairs {x, y} do -- refuses a number that the dtype cannot hold
      if not is_buffer(operand) then gpu.full(0, number_of(operand), options) end
    end
    if dtype == "bool" and name == "bnot" then formula = "!a" end
    local z = gpu.empty(like.shape, options)
    local ctype = C_TYPES[dtype] or kind == "float" and "float" or "long long"
    gpu.map(("%s a = x, b = y; z = %s"):format(ctype, formula or "a"), {x = x, y = y, z = z})
    return z
  end
  operators[name] = function(x, y)
    local ok, result = pcall(apply, x, y)
    if ok then return result end
    -- Level 2 is the metamethod, in C. The core's messages already say where the script is.
    error(result, tostring(result):find "^[^\n]-:%d+: " and 0 or 3)
  end
end

define("add", "a + b", "a + b")
define("sub", "a - b", "a - b")
define("mul", "a * b", "a * b")
define("unm", "-a", "-a")
define("div", "a / b")
define("pow", "pow(a, b)")
-- As in Lua, these round down. As in NumPy, an integer divided by zero gives zero.
define("idiv", "floor(a / b)",
  "!b ? 0 : b < 0 && b + 1 == 0 ? -a : a / b - (a % b && (a < 0) != (b < 0))")
define("mod", "(a = fmod(a, b)) != 0 && (a < 0) != (b < 0) ? a + b : a",
  "!b || (b < 0 && b + 1 == 0) ? 0 : a % b + (a % b && (a < 0) != (b < 0) ? b : 0)")
define("band", false, "a & b")
define("bor", false, "a | b")
define("bxor", false, "a ^ b")
define("bnot", false, "~a")

return operators
