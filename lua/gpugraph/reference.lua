-- The LuaLS definitions, read as data for help and completion.
local gpu, import = ...
local inspect = import "inspect"

---A parameter or a result.
---@class gpugraph.Typed
---@field name string?
---@field type string
---@field note string

---A class, or a function, method or field of one.
---@class gpugraph.Entry
---@field name string
---@field class string the one that it is, or belongs to
---@field text string
---@field example string?
---@field type string? of a field
---@field params gpugraph.Typed[]? of a function or method
---@field returns gpugraph.Typed[]?
---@field is_method boolean?
---@field parents string[]? of a class
---@field members gpugraph.Entry[]? of a class

local reference = {
  classes = {}, ---@type table<string, gpugraph.Entry>
  members = inspect.classes(), ---@type table<string, table<string, function|true>> what exists
}

---Splits a type from the note after it. A type has spaces only in brackets, or after : , and |.
---@param text string
---@return gpugraph.Typed
local function read_type(text)
  local depth = 0
  for at, character in text:gmatch "()(.)" do
    depth = depth + (character:find "[({<[]" and 1 or character:find "[]>})]" and -1 or 0)
    if character == " " and depth == 0 and not text:find("^[:,|]", at - 1) then
      return {type = text:sub(1, at - 1), note = text:sub(at + 1):gsub("^# *", "")}
    end
  end
  return {type = text, note = ""}
end

---@param comment string the lines before a declaration, without their dashes
---@return string text, string? example
local function read_prose(comment)
  local prose = ("\n" .. comment):gsub("\n[@|][^\n]*", "")
  local text = prose:gsub("```lua\n.-\n```", ""):match "^%s*(.-)%s*$"
  return text, prose:match "```lua\n(.-)\n```"
end

---@param name string
---@return gpugraph.Entry
local function class_named(name)
  reference.classes[name] = reference.classes[name]
    or {name = name, class = name, text = "", parents = {}, members = {}}
  return reference.classes[name]
end

---Reads the classes that a comment declares, with their fields, and returns the last.
---@param comment string
---@return gpugraph.Entry?
local function read_classes(comment)
  local class
  for tag, rest in ("\n" .. comment):gmatch "\n@(%a+) +([^\n]*)" do
    if tag == "class" then
      local name, parents = rest:gsub("^%b() *", ""):match "([%w_.]+):?(.*)"
      class = class_named(name)
      for parent in parents:gmatch "[%w_.]+" do table.insert(class.parents, parent) end
      if class.text == "" then class.text, class.example = read_prose(comment) end
    elseif tag == "field" and class and rest:find "^[%a_]" then
      local name, typed = rest:match "([%w_]+)%?? +(.*)"
      local field = read_type(typed)
      table.insert(class.members,
        {name = name, class = class.name, type = field.type, text = field.note})
    end
  end
  return class
end

---@param comment string
---@param entry gpugraph.Entry
---@param arguments string
local function read_function(comment, entry, arguments)
  local annotated = {}
  entry.text, entry.example = read_prose(comment)
  entry.params, entry.returns = {}, {}
  for name, optional, rest in comment:gmatch "@param +([%w_.]+)(%??) +([^\n]*)" do
    annotated[name] = read_type(rest)
    annotated[name].name = name .. optional
  end
  for name in arguments:gmatch "[%w_.]+" do
    table.insert(entry.params, annotated[name] or {name = name, type = "any", note = ""})
  end
  for rest in comment:gmatch "@return +([^\n]*)" do table.insert(entry.returns, read_type(rest)) end
end

---@param text string
local function read_file(text)
  local comment, classes = "", {} -- by the variable that stands for each
  for line in (text .. "\n"):gmatch "(.-)\n" do
    if line:find "^%-%-%-" then
      comment = comment .. line:sub(4) .. "\n"
    else
      local class, variable = read_classes(comment), line:match "^local ([%w_]+) ="
      if variable then classes[variable] = class end
      local owner, separator, name, arguments = line:match "^function ([%w_]+)([.:])([%w_]+)(%b())"
      if classes[owner] then
        local entry = {name = name, class = classes[owner].name, is_method = separator == ":"}
        read_function(comment, entry, arguments)
        table.insert(classes[owner].members, entry)
      end
      comment = ""
    end
  end
end

for _, text in ipairs(inspect.definitions()) do read_file(text) end

---A class's members by name, with those that it inherits.
---@param name string?
---@return table<string, gpugraph.Entry>
function reference.entries(name)
  local class, entries = reference.classes[name], {}
  for _, parent in ipairs(class and class.parents or {}) do
    for key, entry in pairs(reference.entries(parent)) do entries[key] = entry end
  end
  for _, entry in ipairs(class and class.members or {}) do entries[entry.name] = entry end
  return entries
end

---The keys that a table of this type may have.
---@param type string
---@return gpugraph.Entry[]
function reference.options(type)
  local options = {}
  for name in type:gmatch "[{ ]([%a_][%w_]*)%??:" do options[#options + 1] = {name = name} end
  for name in type:gmatch "gpugraph%.%w+" do
    for _, entry in pairs(reference.members[name] and {} or reference.entries(name)) do
      if entry.type then options[#options + 1] = entry end
    end
  end
  table.sort(options, function(a, b) return a.name < b.name end)
  return options
end

---@param value any
---@return string? name of its class, if the definitions have that
function reference.class_of(value)
  if rawequal(value, gpu) then return "gpugraph" end
  local metatable = debug.getmetatable(value)
  local name = type(metatable) == "table" and rawget(metatable, "__name")
  return reference.classes[name] and name or nil
end

---What users call a member: "gpu.zeros", "Buffer:fill", "Buffer.shape".
---@param class string
---@param entry gpugraph.Entry
---@return string
function reference.title(class, entry)
  local owner = class == "gpugraph" and "gpu" or class:match "[^.]*$"
  return owner .. (entry.is_method and ":" or ".") .. entry.name
end

---The title of one of the library's functions or methods.
---@param fn function
---@return string?
function reference.name_of(fn)
  for class in pairs(reference.classes) do
    local members = class == "gpugraph" and gpu or reference.members[class] or {}
    for name, entry in pairs(reference.entries(class)) do
      if rawget(members, name) == fn then return reference.title(class, entry) end
    end
  end
end

return reference
