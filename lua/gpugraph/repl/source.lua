-- What the REPL needs to know of Lua source: its tokens, where an input ends, and its locals.
local source = {}

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do set[word] = true end
  return set
end

source.keywords = set_of [[and break do else elseif end false for function goto if in local nil not
  or repeat return then true until while]]
local OPENERS = set_of "( [ { do function if repeat"
local CLOSERS = set_of ") ] } end until"
local ENDS_VALUE = set_of "name number string ) ] } end ... nil true false"
local STARTS_STATEMENT = set_of "name ; :: break do for function goto if local repeat return while"

---@class gpugraph.Token
---@field kind string "name", "number", "string", "unfinished", or else the text itself
---@field text string
---@field first integer
---@field last integer
---@field depth integer how many blocks and brackets are open around it

---@param code string
---@param at integer
---@return integer? last none if it is unfinished
local function end_of_short_string(code, at)
  local stops = "[\\" .. code:sub(at, at) .. "]"
  local stop = code:find(stops, at + 1)
  while stop and code:sub(stop, stop) == "\\" do stop = code:find(stops, stop + 2) end
  return stop
end

---@param code string
---@param at integer
---@return string kind, integer? last none if it is unfinished
local function scan(code, at)
  local comment = code:find("^%-%-", at)
  local level = code:match("^%[(=*)%[", comment and at + 2 or at)
  if level then
    return comment and "comment" or "string", select(2, code:find("]" .. level .. "]", at, true))
  end
  if comment then return "comment", code:find("\n", at) end
  if code:find("^['\"]", at) then return "string", end_of_short_string(code, at) end
  local number = code:match("^%.?%d[%w.]*", at)
  if number then return "number", at + #number - 1 end
  local word = code:match("^[%a_][%w_]*", at)
  local text = word or code:match("^%.%.%.?", at) or code:match("^::", at)
    or code:match("^[=~<>]=", at) or code:sub(at, at)
  return word and not source.keywords[word] and "name" or text, at + #text - 1
end

---Comments are left out. A string or comment that does not end is the last token.
---@param code string
---@return gpugraph.Token[]
function source.tokens(code)
  local tokens, depth, at = {}, 0, code:find "%S"
  while at do
    local kind, last = scan(code, at)
    if not last then kind, last = "unfinished", #code end
    if CLOSERS[kind] then depth = depth - 1 end
    if kind ~= "comment" then
      local text = code:sub(at, last)
      tokens[#tokens + 1] = {kind = kind, text = text, first = at, last = last, depth = depth}
    end
    if OPENERS[kind] then depth = depth + 1 end
    at = code:find("%S", last + 1)
  end
  return tokens
end

---@param code string
---@return "whole"|"unfinished"|"wrong"
local function parse(code)
  local chunk, message = load(code .. "\n", "=", "t")
  return chunk and "whole" or tostring(message):find "<eof>$" and "unfinished" or "wrong"
end

---Makes statements of an input: an expression, alone or after a last `;`, is returned. For a wrong
---input, the reading is chosen whose error says most.
---@param code string
---@return string statements, "whole"|"unfinished"|"wrong" state
function source.interpret(code)
  local readings = {"return " .. code, code}
  local states = {parse(readings[1]), parse(code)}
  if states[1] == "wrong" and states[2] ~= "whole" and code:find ";" then
    for _, token in ipairs(source.tokens(code)) do
      if token.kind == ";" and token.depth == 0 then
        readings[3] = code:sub(1, token.last) .. "return " .. code:sub(token.last + 1)
      end
    end
    states[3] = readings[3] and parse(readings[3])
  end
  for _, wanted in ipairs {"whole", "unfinished"} do
    for i, state in ipairs(states) do
      if state == wanted then return readings[i], state end
    end
  end
  local _, message = load(readings[1] .. "\n", "=", "t")
  local first = code:match "^%s*(%a+)"
  local is_statement = STARTS_STATEMENT[first] and source.keywords[first]
    or tostring(message):find "<eof> expected"
  return is_statement and code or readings[1], "wrong"
end

---Whether a line that starts with this character could go on from a whole input.
---@param character string
---@return boolean
function source.may_continue(character) return character:find "[ \t({[:.'\"+*/^%%|&ao-]" ~= nil end

---Whether `line` belongs to the whole input before it. In a file, whatever can join does. Here a
---line that also makes sense by itself joins only if its layout says so.
---@param code string
---@param line string
---@return boolean
function source.continues(code, line)
  local first = source.tokens(line .. "\n")[1]
  if not first or STARTS_STATEMENT[first.kind] then return false end
  if select(2, source.interpret(code .. "\n" .. line)) == "wrong" then return false end
  if line:find "^%s" or select(2, source.interpret(line)) == "wrong" then return true end
  local last = table.remove(source.tokens(code .. "\n"))
  if not last or parse(code) ~= "whole" then return false end
  return last.kind == "}" and first.kind == "(" or last.kind == "name" and line:find "^[{[]" ~= nil
end

---@class gpugraph.Variable
---@field name string
---@field attribute gpugraph.Token? `const` or `close`

---@class gpugraph.Declaration
---@field variables gpugraph.Variable[]
---@field last integer where the statement ends

---The index of the token that ends the expressions, or the function, that start at `i`.
---@param tokens gpugraph.Token[]
---@param i integer
---@return integer
local function end_of_values(tokens, i)
  while tokens[i + 1] do
    local could_end = tokens[i].depth == 0 and ENDS_VALUE[tokens[i].kind]
    if could_end and STARTS_STATEMENT[tokens[i + 1].kind] then break end
    i = i + 1
  end
  return i
end

---@param tokens gpugraph.Token[]
---@param i integer the index of `local`
---@return gpugraph.Declaration
local function read_declaration(tokens, i)
  local function next_is(kind) return tokens[i + 1] and tokens[i + 1].kind == kind end
  if next_is "function" then
    local variable = {name = tokens[i + 2].text}
    repeat i = i + 1 until tokens[i].kind == "end" and tokens[i].depth == 0
    return {variables = {variable}, last = tokens[i].last}
  end
  local variables = {}
  repeat
    i = i + (#variables == 0 and 1 or 2)
    local variable = {name = tokens[i].text}
    if next_is "<" then variable.attribute, i = tokens[i + 2], i + 3 end
    variables[#variables + 1] = variable
  until not next_is ","
  if next_is "=" then i = end_of_values(tokens, i + 2) end
  return {variables = variables, last = tokens[i].last}
end

---The `local` statements outside any block, in code that compiles.
---@param tokens gpugraph.Token[]
---@return gpugraph.Declaration[]
function source.declarations(tokens)
  local found = {}
  for i, token in ipairs(tokens) do
    if token.kind == "local" and token.depth == 0 then
      found[#found + 1] = read_declaration(tokens, i)
    end
  end
  return found
end

return source
