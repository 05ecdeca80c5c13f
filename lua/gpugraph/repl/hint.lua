-- Hints after the errors that come from habits of other languages.
local _, import = ...
local inspect, source = import "inspect", import "repl/source"

local hint = {}

-- The program has the same rule and hint for scripts, in src/cli/chunks.c.
local CUT_STRING = "the ]] of an index such as x[idx[i]] ends a [[ string: use [=[ and ]=]"

local VIEW = "a view is b[{2, {1, 3}, {}}], with a position or {first, last, step} for each axis"

-- Each has a pattern for the code's outline, and one for what the error says.
local SYNTAX = {
  {"%[[^][]*[,:]", "near '[,:]+'", VIEW},
  {"[(,] [%a_][%w_]* = ", "'%)' expected", "options go in a table, as in b:sum {axis = 1}"},
  {"@", "near '@'", "the matrix product is a:matmul(b)"},
  {"%* %*", "near '%*'", "a power is x ^ y"},
  {"[-+*/] = ", "near '[-+*/=]'", "Lua has no +=: to change a buffer, write x:assign(x + y)"},
}

-- Each has a pattern for what the error says.
local RUNTIME = {
  {"attempt to compare.*gpugraph%.Buffer", "buffers compare with x:lt(y), le, gt, ge, eq and ne"},
  {"index must be a number, got gpugraph%.Buffer",
    "b:take(indices) gathers, b:put(indices, values) scatters, and gpu.where(mask, x, y) picks"},
  {"buffer: unknown field 'ndim'", "the number of axes is #b.shape"},
  {"buffer: unknown field 'flatten'", "use b:contiguous():reshape {-1}"},
  {"buffer: unknown field 'ravel'", "use b:contiguous():reshape {-1}"},
  {"axis 0 is out of range", "axes count from 1, so NumPy's axis 0 is axis 1"},
}

---@param code string
---@return boolean # whether a [[ string ends while a bracket within it is open
local function has_cut_string(code)
  for text in code:gmatch "%[%[(.-)%]%]" do
    if select(2, text:gsub("%[", "")) > select(2, text:gsub("%]", "")) then return true end
  end
  return false
end

---@param code string
---@return string # its tokens with spaces between, and without its strings and comments
local function outline(code)
  local texts = {}
  for i, token in ipairs(source.tokens(code)) do
    texts[i] = token.kind == "string" and '""' or token.text
  end
  return table.concat(texts, " ")
end

---@param message string
---@param advice string
---@return string
local function advise(message, advice) return ("%s\n(%s)"):format(message, advice) end

---@param message string of a syntax error
---@param code string
---@return string message with a hint, if there is one
function hint.for_syntax(message, code)
  if has_cut_string(code) then return advise(message, CUT_STRING) end
  code = outline(code)
  for _, habit in ipairs(SYNTAX) do
    if code:find(habit[1]) and message:find(habit[2]) then return advise(message, habit[3]) end
  end
  return message
end

---@param message string of an error that was raised
---@return string message with a hint, if there is one
function hint.for_error(message)
  local name = message:match "gpugraph: unknown field '([%w_]+)'"
  if type(inspect.classes()["gpugraph.Buffer"][name]) == "function" then
    return advise(message, ("buffers have that as a method: b:%s()"):format(name))
  end
  for _, habit in ipairs(RUNTIME) do
    if message:find(habit[1]) then return advise(message, habit[2]) end
  end
  return message
end

return hint
