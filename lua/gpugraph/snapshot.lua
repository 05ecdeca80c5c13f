-- What the tables among a function's arguments held before it ran, to find a change and to undo it.
local snapshot = {}

---@class (private) gpugraph.SavedTable
---@field table table
---@field fields table
---@field metatable table?
---@field argument integer the one that leads to it
---@field path string from that argument, such as ".layers[1]"

---Closing it puts every table back as it was.
---@class (private) gpugraph.Snapshot
---@field [integer] gpugraph.SavedTable
local Snapshot = {}
Snapshot.__index = Snapshot

---@param key any
---@return string
local function step(key)
  if type(key) == "string" then return "." .. key end
  return "[" .. (type(key) == "number" and key or "a " .. type(key)) .. "]"
end

---@param saved gpugraph.Snapshot
---@param value table which does not hold itself
---@param argument integer
---@param path string
local function save(saved, value, argument, path)
  local fields = {}
  table.insert(saved, {table = value, fields = fields, metatable = debug.getmetatable(value),
    argument = argument, path = path})
  for key, field in next, value do
    fields[key] = field
    if type(field) == "table" then save(saved, field, argument, path .. step(key)) end
  end
end

---@param a any
---@param b any
---@return boolean
local function same(a, b)
  return rawequal(a, b) or type(a) == "number" and type(b) == "number" and a ~= a and b ~= b
end

---@param a table
---@param b table
---@return any key of a field of `a` that is otherwise in `b`, or nil
local function differing(a, b)
  for key, field in next, a do
    if not same(field, rawget(b, key)) then return key end
  end
end

---@return string? place of a change, in words
---@return string name to call it in an example
function Snapshot:find_change()
  for _, saved in ipairs(self) do
    local key = differing(saved.fields, saved.table)
    if key == nil then key = differing(saved.table, saved.fields) end
    if key ~= nil then
      local path = (saved.path .. step(key)):gsub("^%.", "")
      local name = type(key) == "string" and key or "x"
      return ("field '%s' of argument %d"):format(path, saved.argument), name
    end
    if not rawequal(saved.metatable, debug.getmetatable(saved.table)) then
      return "a metatable in argument " .. saved.argument, "x"
    end
  end
  return nil, "x"
end

function Snapshot:__close()
  for _, saved in ipairs(self) do
    for key in next, saved.table do rawset(saved.table, key, saved.fields[key]) end
    for key, field in next, saved.fields do rawset(saved.table, key, field) end
    debug.setmetatable(saved.table, saved.metatable)
  end
end

---@param arguments table as table.pack gives
---@return gpugraph.Snapshot
function snapshot.take(arguments)
  local saved = {}
  for i = 1, arguments.n do
    if type(arguments[i]) == "table" then save(saved, arguments[i], i, "") end
  end
  return setmetatable(saved, Snapshot)
end

return snapshot
