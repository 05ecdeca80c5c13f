-- Top-level locals that last from one input to the next, as if the session were one file.
--
-- Each variable lives on as the upvalue of a closure, its cell, which is made right after its
-- declaration. A later input is compiled inside stand-ins for the names that it mentions, and its
-- upvalues are then joined to the cells: so functions share the variables themselves.
local _, import = ...
local source = import "repl/source"

local KEEP = "_gpugraph_keep"

---@class gpugraph.Locals
---@field cells table<string, fun(): any>
---@field constant table<string, boolean>
---@field closing any[] the values of <close> variables, oldest first
local Locals = {}
Locals.__index = Locals

---@param name string
---@param value any
function Locals:define(name, value)
  self.cells[name], self.constant[name] = function() return value end, false
end

---@param variable gpugraph.Variable
---@param cell fun(): any
function Locals:keep(variable, cell)
  local value = cell()
  if variable.attribute and variable.attribute.text == "close" and value then
    if not rawget(debug.getmetatable(value) or {}, "__close") then
      error(("variable '%s' got a non-closable value"):format(variable.name), 0)
    end
    table.insert(self.closing, value)
  end
  self.cells[variable.name] = cell
  -- The compiler folds some constants away, and then their cells have no upvalue.
  if variable.attribute then self:define(variable.name, value) end
  self.constant[variable.name] = variable.attribute ~= nil
end

---Follows each declaration by calls that keep its variables. Lines stay where they are.
---@param code string
---@param tokens gpugraph.Token[]
---@return string code, gpugraph.Variable[] variables as the calls number them
local function add_keeping(code, tokens)
  local pieces, variables, at = {}, {}, 1
  for _, declaration in ipairs(source.declarations(tokens)) do
    local calls = ""
    for _, variable in ipairs(declaration.variables) do
      variables[#variables + 1] = variable
      calls = calls .. (";%s(%d, function() return %s end);"):format(
        KEEP, #variables, variable.name)
      if variable.attribute then -- <close> waits for the end of the session
        pieces[#pieces + 1] = code:sub(at, variable.attribute.first - 1) .. "const"
        at = variable.attribute.last + 1
      end
    end
    pieces[#pieces + 1], at = code:sub(at, declaration.last) .. calls, declaration.last + 1
  end
  return table.concat(pieces) .. code:sub(at), variables
end

---@param tokens gpugraph.Token[]
---@return string
function Locals:stand_ins(tokens)
  local declared, statements = {}, {}
  local function declare(name)
    if declared[name] or not self.cells[name] then return end
    declared[name] = true
    local attribute = self.constant[name] and " <const>" or ""
    statements[#statements + 1] = ("local %s%s = ...;"):format(name, attribute)
  end
  declare "_ENV"
  for i, token in ipairs(tokens) do
    if token.kind == "name" and (i == 1 or tokens[i - 1].kind ~= ".") then declare(token.text) end
  end
  return table.concat(statements)
end

---@param code string statements
---@param name string of the chunk
---@param line integer the number of its first line
---@return function? chunk, string? message
function Locals:compile(code, name, line)
  code = ("\n"):rep(line - 1) .. code .. "\n"
  local compiles, message = load(code, name, "t")
  if not compiles then return nil, message end
  local tokens = source.tokens(code)
  local body, variables = add_keeping(code, tokens)
  local whole = ("local %s = ...;%s return function(...) %s end"):format(
    KEEP, self:stand_ins(tokens), body)
  local outer, outer_message = load(whole, name, "t")
  if not outer then return nil, outer_message end
  local chunk = outer(function(i, cell) self:keep(variables[i], cell) end)
  for i = 1, debug.getinfo(chunk, "u").nups do
    local cell = self.cells[debug.getupvalue(chunk, i)]
    if cell then debug.upvaluejoin(chunk, i, cell, 1) end
  end
  return chunk
end

---@return gpugraph.Locals
return function() return setmetatable({cells = {}, constant = {}, closing = {}}, Locals) end
