-- help(x): the definition of a function, a method, a field or an object's class.
local gpu, import = ...
local reference = import "reference"

local LINE_WIDTH = 80

---@param type string
---@return string
local function short(type) return (type:gsub("gpugraph%.", "")) end

---@param text string
---@param lead string what the first line starts with; the others are indented as far
---@return string
local function fill(text, lead)
  local lines, line = {}, ""
  for word in text:gmatch "%S+" do
    if line ~= "" and #lead + #line + 1 + #word > LINE_WIDTH then
      lines[#lines + 1], line = line, ""
    end
    line = line == "" and word or line .. " " .. word
  end
  lines[#lines + 1] = line
  return (lead .. table.concat(lines, "\n" .. (" "):rep(#lead))):match "^(.-) *$"
end

---@param rows [string, string][]
---@return string
local function two_columns(rows)
  local width, lines = 0, {}
  for _, row in ipairs(rows) do width = math.max(width, #row[1]) end
  for i, row in ipairs(rows) do
    lines[i] = fill(row[2], "  " .. row[1] .. (" "):rep(width + 2 - #row[1]))
  end
  return table.concat(lines, "\n")
end

---@param heading string
---@param entry gpugraph.Entry
---@param rows [string, string][]
---@return string
local function page(heading, entry, rows)
  local parts = {heading .. (entry.text ~= "" and "\n" .. fill(entry.text, "  ") or "")}
  if rows[1] then parts[#parts + 1] = two_columns(rows) end
  if entry.example then parts[#parts + 1] = "    " .. entry.example:gsub("\n", "\n    ") end
  return table.concat(parts, "\n\n")
end

---@param typed gpugraph.Typed
---@return string
local function explain(typed)
  return short(typed.type) .. (typed.note ~= "" and ": " or "") .. typed.note
end

---@param title string
---@param entry gpugraph.Entry
---@return string
local function describe_member(title, entry)
  if not entry.params then return page(title .. ": " .. short(entry.type), entry, {}) end
  local names, rows = {}, {}
  for i, param in ipairs(entry.params) do
    names[i], rows[#rows + 1] = param.name, {param.name, explain(param)}
    for _, option in ipairs(reference.options(param.type)) do
      if option.text then rows[#rows + 1] = {"  " .. option.name, option.text} end
    end
  end
  for _, result in ipairs(entry.returns) do rows[#rows + 1] = {"returns", explain(result)} end
  return page(("%s(%s)"):format(title, table.concat(names, ", ")), entry, rows)
end

---@param name string
---@return string
local function describe_class(name)
  local rows = {}
  for key, entry in pairs(reference.entries(name)) do
    local summary = entry.text:match "^(.-%.)%s" or entry.text
    rows[#rows + 1] = {(entry.is_method and ":" or ".") .. key, summary}
  end
  table.sort(rows, function(a, b) return a[1] < b[1] end)
  return page(name == "gpugraph" and "gpu" or short(name), reference.classes[name], rows)
end

---A name is "Buffer", "gpu.zeros" or "Buffer:fill"; a bare "fill" finds every member so called.
---@param name string
---@return string?
local function describe_named(name)
  local function class_called(word)
    if word == "gpu" or word == "gpugraph" then return "gpugraph" end
    return reference.classes["gpugraph." .. short(word)] and "gpugraph." .. short(word)
  end
  local class = class_called(name)
  if class then return describe_class(class) end
  local owner, key = name:match "^(.-)[.:]?([%w_]*)$"
  class = class_called(owner)
  local entry = reference.entries(class or owner == "" and "gpugraph" or nil)[key]
  if entry then return describe_member(reference.title(class or "gpugraph", entry), entry) end
  local pages = {}
  for _, other in pairs(class and {} or reference.classes) do
    for _, member in ipairs(other.members) do
      if member.name == key then
        pages[#pages + 1] = describe_member(reference.title(other.name, member), member)
      end
    end
  end
  table.sort(pages)
  return pages[1] and table.concat(pages, "\n\n")
end

---@param subject any
---@return string
local function describe(subject)
  if type(subject) == "string" then
    return describe_named(subject)
      or ("There is no help on %q. help() lists what there is."):format(subject)
  end
  local name = type(subject) == "function" and reference.name_of(subject)
  if name then return describe(name) end
  local class = reference.class_of(subject)
  if class == "gpugraph.Kernel" then return tostring(subject) .. "\n\n" .. describe_class(class) end
  if class then return describe_class(class) end
  return ("That %s is not gpugraph's. For a field, give its name: help \"Buffer.shape\"."):format(
    type(subject))
end

local help = {}

---@param ... any the subject, if there is one
function help.show(...)
  if select("#", ...) > 0 then return print(describe((...))) end
  print(describe(gpu))
  print "\nFor more: help(gpu.kernel), help \"Buffer\", help \"replay\", or help(any object)."
end

return help
