-- Buffers as text. Only the elements that are shown are fetched.
local format = {}

local THRESHOLD = 1000 -- a buffer with more elements shows only its edges
local EDGE = 3
local GAP = "..."

---@param value number|boolean|number[]
---@return string
local function element(value)
  if type(value) == "table" then return ("%.7g%+.7gj"):format(value[1], value[2]) end
  return math.type(value) == "float" and ("%.7g"):format(value) or tostring(value)
end

---@param buffer gpugraph.Buffer
---@param elide boolean
---@param indent string
---@return string
local function rows(buffer, elide, indent)
  local shape = buffer.shape
  if #shape == 0 then return element(buffer:item()) end
  local parts, count = {}, shape[1]
  local cut = elide and count > 2 * EDGE
  for i = 1, cut and 2 * EDGE + 1 or count do
    local row <close> = buffer:at(cut and i > EDGE and count - 2 * EDGE - 1 + i or i)
    parts[i] = cut and i == EDGE + 1 and GAP or rows(row, elide, indent .. " ")
  end
  return "[" .. table.concat(parts, #shape == 1 and " " or ("\n"):rep(#shape - 1) .. indent) .. "]"
end

---@param buffer gpugraph.Buffer
---@param excuse string? why its values cannot be shown
---@return string
function format.buffer(buffer, excuse)
  local values = excuse and "(" .. excuse .. ")" or #buffer == 0 and "[]"
  values = values or rows(buffer, #buffer > THRESHOLD, " ")
  local shape = table.concat(buffer.shape, ", ")
  return ("%s  %s[%s] on %s"):format(values, buffer.dtype, shape, buffer.device.name)
end

return format
