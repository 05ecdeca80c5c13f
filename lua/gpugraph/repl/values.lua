-- Values as the REPL shows them: plain tables are opened up, and the rest is as `print` has it.
local _, import = ...
local source = import "repl/source"

local MOST_ENTRIES, MOST_DEPTH, LINE_WIDTH = 100, 3, 80

---@param value any
---@return boolean
local function is_plain_table(value)
  return type(value) == "table" and not rawget(debug.getmetatable(value) or {}, "__tostring")
end

---What a table holds. One such as g.params is empty itself, and shows its __index through __pairs.
---@param value table
---@return table
local function contents_of(value)
  local metatable = next(value) == nil and debug.getmetatable(value) or {}
  local index = rawget(metatable, "__index")
  return rawget(metatable, "__pairs") and type(index) == "table" and index or value
end

---@param text string
---@return string
local function quote(text) return (("%q"):format(text):gsub("\\\n", "\\n")) end

---@param a any
---@param b any
---@return boolean
local function key_order(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "string" or type(a) == "number" then return a < b end
  return ("%p"):format(a) < ("%p"):format(b)
end

---@param entries string[]
---@param is_list boolean whether several may share a line
---@return string
local function enclose(entries, is_list)
  local flat = "{" .. table.concat(entries, ", ") .. "}"
  if flat:find "\n" then is_list = false elseif #flat <= LINE_WIDTH then return flat end
  local lines = {}
  for _, entry in ipairs(entries) do
    if is_list and lines[1] and #lines[#lines] + #entry + 2 <= LINE_WIDTH then
      lines[#lines] = lines[#lines] .. " " .. entry .. ","
    else
      lines[#lines + 1] = "  " .. entry:gsub("\n", "\n  ") .. ","
    end
  end
  return "{\n" .. table.concat(lines, "\n") .. "\n}"
end

---@param value any
---@param depth integer
---@param open table<table, boolean> the tables that it is inside
---@return string
local function describe(value, depth, open)
  if type(value) == "string" then return quote(value) end
  if not is_plain_table(value) then return tostring(value) end
  value = contents_of(value)
  if next(value) == nil then return "{}" end
  if open[value] or depth > MOST_DEPTH then return "{...}" end
  local length, keys, entries = 0, {}, {}
  while rawget(value, length + 1) ~= nil do length = length + 1 end
  for key in next, value do
    if math.type(key) ~= "integer" or key < 1 or key > length then keys[#keys + 1] = key end
  end
  table.sort(keys, key_order)
  open[value] = true
  for i = 1, math.min(length + #keys, MOST_ENTRIES) do
    local key, label = i, ""
    if i > length then
      key = keys[i - length]
      local is_name = type(key) == "string" and key:find "^[%a_][%w_]*$"
        and not source.keywords[key]
      label = (is_name and key or "[" .. describe(key, MOST_DEPTH + 1, open) .. "]") .. " = "
    end
    entries[i] = label .. describe(rawget(value, key), depth + 1, open)
  end
  open[value] = nil
  local more = length + #keys - #entries
  if more > 0 then entries[#entries + 1] = ("... %d more"):format(more) end
  return enclose(entries, #keys == 0)
end

---@param value any
---@return string
local function show(value)
  if type(value) == "string" then return value end
  local name = type(value) == "function" and import "reference".name_of(value)
  if name then return ("function %s: see help(%q)"):format(name, name) end
  return describe(value, 1, {})
end

---@param ... any
---@return string
return function(...)
  local texts, tall = table.pack(...), false
  for i = 1, texts.n do
    texts[i] = show(texts[i])
    tall = tall or texts[i]:find "\n" ~= nil
  end
  return table.concat(texts, tall and "\n" or "\t")
end
