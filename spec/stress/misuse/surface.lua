-- Everything that a script can call, read from the module and its metatables, with the types that
-- the definitions give its parameters. New names join by themselves.
local gpu = require "gpugraph"
local lfs = require "lfs"

local surface = {
  aliases = {}, -- a type's text, by name
  fields = {}, -- of each class: a list of {name=, type=}
}

local parents = {} -- of classes, by name
local parameters = {} -- by "Buffer.fill"

-- The type at the start of `text`, which a description may follow.
local function leading_type(text)
  local depth = 0
  for at, mark in text:gmatch "()([<>() ])" do
    if mark == " " and depth == 0 then return text:sub(1, at - 1) end
    depth = depth + (mark:find "[<(]" and 1 or mark == " " and 0 or -1)
  end
  return text
end

local function read_definitions(path)
  local listed, class = {}, nil
  for line in io.lines(path) do
    local tag, name, optional, rest = line:match "^%-%-%-@(%a+) ([%w_.]+)(%??):? ?(.*)"
    local item = tag and {name = name, type = leading_type(rest), optional = optional == "?"}
    local owner, method = line:match "^function (%a+)[.:]([%w_]+)"
    if tag == "alias" then surface.aliases[name] = item.type
    elseif tag == "param" then table.insert(listed, item)
    elseif tag == "field" then table.insert(class, item)
    elseif tag == "class" then
      class = surface.fields[name] or {}
      surface.fields[name], parents[name] = class, parents[name] or rest:match "^gpugraph%.%a+"
    elseif owner then
      parameters[owner .. "." .. method], listed = listed, {}
    end
  end
end

function surface.read(folder)
  for file in lfs.dir(folder) do
    if file:find "%.lua$" then read_definitions(folder .. "/" .. file) end
  end
  local own = {}
  for class, fields in pairs(surface.fields) do own[class] = {table.unpack(fields)} end
  for class, parent in pairs(parents) do
    while own[parent] do
      local fields = surface.fields[class]
      table.move(own[parent], 1, #own[parent], #fields + 1, fields)
      parent = parents[parent]
    end
  end
end

local function field_type(class, name)
  for _, field in ipairs(surface.fields[class] or {}) do
    if field.name == name then return field end
  end
  return {name = name, type = "integer"}
end

local function members(dispatcher) return select(2, debug.getupvalue(dispatcher, 2)) end

local operand = {name = "operand", type = "number|gpugraph.Buffer|gpugraph.Param"}
local position = {name = "position", type = "integer|gpugraph.Subscript[]"}

-- What the definitions cannot say.
local unlisted = {
  ["Kernel.__call"] = {{name = "config", type = "gpugraph.LaunchConfig"}},
  ["Launcher.__call"] = {{name = "a", type = "integer|gpugraph.Param"},
    {name = "x", type = "gpugraph.Buffer"}, {name = "y", type = "gpugraph.Buffer"}},
  ["Buffer.__index"] = {position},
  ["Buffer.__newindex"] = {position, operand},
}

local function add_class(entries, sample)
  local metatable = getmetatable(sample)
  local class = metatable.__name
  local function add(name, call, listed)
    name = class:match "%a+$" .. "." .. name
    listed = unlisted[name] or parameters[name] or listed or {}
    table.insert(entries, {name = name, call = call, class = class, parameters = listed})
    return entries[#entries]
  end
  local function add_getter(name)
    add(name, function(object) return metatable.__index(object, name) end).is_field = true
  end
  local function add_setter(name)
    add(name .. "=", function(object, value) metatable.__newindex(object, name, value) end,
      {field_type(class, name)})
  end
  for name, call in pairs(metatable) do
    if type(call) == "function" then add(name, call, {operand}) end
  end
  for name, member in pairs(members(metatable.__index)) do
    if type(member) == "function" then add(name, member) else add_getter(name) end
  end
  for name in pairs(members(metatable.__newindex)) do add_setter(name) end
  for name in pairs(class == "gpugraph.Kernel" and sample.attributes or {}) do
    add_getter(name)
    add_setter(name)
  end
end

-- A list of {name=, call=, parameters=, class=, is_field=}, given an object of each class.
function surface.entries(samples)
  local entries = {}
  for name, call in pairs(gpu) do
    if type(call) == "function" then
      name = "gpu." .. name
      table.insert(entries, {name = name, call = call, parameters = parameters[name] or {}})
    end
  end
  for _, sample in pairs(samples) do add_class(entries, sample) end
  table.sort(entries, function(a, b) return a.name < b.name end)
  return entries
end

return surface
