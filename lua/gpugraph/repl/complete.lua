-- Tab completion. It runs none of the user's code: it reads tables raw, calls only the library's
-- getters, and learns what a call would return from the definitions.
local _, import = ...
local reference, source = import "reference", import "repl/source"

local MOST_PARENTS = 20 -- a chain of __index tables may be a ring
local COSTLY = {ptx = true, attributes = true} -- getters that may compile, or open a device

---What an expression stands for, as far as is known.
---@class gpugraph.Known
---@field value any
---@field class string? the name of its class
---@field entry gpugraph.Entry? its definition
---@field owner gpugraph.Known? what it is a member of

---@param value any
---@return gpugraph.Known
local function know(value) return {value = value, class = reference.class_of(value)} end

---The tables in which indexing a value looks, in order.
---@param value any
---@return table[]
local function tables_of(value)
  local tables = {type(value) == "table" and value or nil}
  for _ = 1, MOST_PARENTS do
    value = rawget(debug.getmetatable(value) or {}, "__index")
    if type(value) ~= "table" then break end
    tables[#tables + 1] = value
  end
  return tables
end

---@param object any
---@param key string
---@return any
local function read_getter(object, key)
  local members = reference.members[reference.class_of(object)]
  if not members or members[key] ~= true or COSTLY[key] then return nil end
  local ok, value = pcall(function() return object[key] end)
  if ok then return value end
end

---@param owner gpugraph.Known
---@param key string|integer
---@return gpugraph.Known
local function member(owner, key)
  local value = type(key) == "string" and read_getter(owner.value, key) or nil
  for _, held in ipairs(tables_of(owner.value)) do
    if value == nil then value = rawget(held, key) end
  end
  local known = know(value)
  known.entry, known.owner = reference.entries(owner.class)[key], owner
  known.class = known.class or known.entry and not known.entry.params and known.entry.type or nil
  return known
end

---@param callee gpugraph.Known
---@return gpugraph.Known
local function result_of(callee)
  local result = callee.entry and callee.entry.returns and callee.entry.returns[1]
  if result and result.note == "self" then return callee.owner end
  return {class = result and result.type:gsub("%?$", "") or nil}
end

---The index of the bracket that is open at token `i`, or that `i` closes.
---@param tokens gpugraph.Token[]
---@param i integer
---@param depth integer the bracket's
---@return integer?
local function opener(tokens, i, depth)
  for at = i, 1, -1 do
    if tokens[at].depth <= depth then return at end
  end
end

---What the expression that ends with token `i` stands for.
---@param tokens gpugraph.Token[]
---@param i integer
---@param scope table<string, any>
---@return gpugraph.Known?
local function resolve(tokens, i, scope)
  local token, before = tokens[i], tokens[i - 1] and tokens[i - 1].kind
  if not token then return nil end
  if token.kind == "name" then
    if before ~= "." and before ~= ":" then return know(scope[token.text]) end
    local owner = resolve(tokens, i - 2, scope)
    return owner and member(owner, token.text)
  end
  local first = token.kind == "string" and i
    or token.kind:find "^[]})]$" and opener(tokens, i - 1, token.depth)
  if not first then return nil end
  local prefix = resolve(tokens, first - 1, scope)
  if not prefix and token.kind == "string" then return know "" end
  if not prefix then return token.kind == ")" and resolve(tokens, i - 1, scope) or nil end
  if token.kind ~= "]" then return result_of(prefix) end
  local key = first == i - 2 and tokens[i - 1].text or ""
  return member(prefix, math.tointeger(tonumber(key)) or key:match "^['\"](.*).$" or "")
end

---@alias gpugraph.Offers table<any, string> what is appended to each name

---@param owner gpugraph.Known
---@param methods boolean whether it follows a colon
---@return gpugraph.Offers
local function members_of(owner, methods)
  local offers = {}
  for name, entry in pairs(reference.entries(owner.class)) do
    if (entry.is_method or false) == methods then offers[name] = "" end
  end
  for _, held in ipairs(tables_of(owner.value)) do
    for name, value in next, held do
      if not methods or type(value) == "function" then offers[name] = "" end
    end
  end
  return offers
end

local NAMED_BY = { -- the getter that has the keys of a method's table
  ["gpugraph.Graph:replay"] = "params",
  ["gpugraph.Graph:set"] = "params",
  ["gpugraph.Node:set"] = "args",
}

---The keys of a table that is an argument of `callee`.
---@param callee gpugraph.Known
---@return gpugraph.Offers
local function keys_for(callee)
  local offers, entry = {}, callee.entry
  local getter = entry and NAMED_BY[entry.class .. ":" .. entry.name]
  for name in pairs(getter and read_getter(callee.owner.value, getter) or {}) do
    offers[name] = " = "
  end
  local params = callee.class == "gpugraph.Kernel" and {{type = "gpugraph.LaunchConfig"}}
    or entry and entry.params or {}
  for _, param in ipairs(params) do
    for _, option in ipairs(reference.options(param.type)) do offers[option.name] = " = " end
  end
  return offers
end

---What is called with the table in which a key may follow the last token.
---@param tokens gpugraph.Token[]
---@param scope table<string, any>
---@return gpugraph.Known?
local function callee_of_table(tokens, scope)
  local last = tokens[#tokens]
  local brace = last.kind == "{" and #tokens
    or last.kind == "," and opener(tokens, #tokens, last.depth - 1)
  if not brace or tokens[brace].kind ~= "{" then return nil end
  local before = tokens[brace - 1] and tokens[brace - 1].kind
  if before ~= "(" and before ~= "," then return resolve(tokens, brace - 1, scope) end
  local parenthesis = opener(tokens, brace - 1, tokens[brace].depth - 1)
  if not parenthesis or tokens[parenthesis].kind ~= "(" then return nil end
  return resolve(tokens, parenthesis - 1, scope)
end

---@param offers gpugraph.Offers
---@param word string
---@return string[]
local function matching(offers, word)
  local matches = {}
  for name, suffix in pairs(offers) do
    local fits = type(name) == "string" and name:sub(1, #word) == word and name:find "^[%a_][%w_]*$"
    if fits and (word ~= "" or not name:find "^_") then matches[#matches + 1] = name .. suffix end
  end
  table.sort(matches)
  return matches
end

---@param text string the input, up to the cursor
---@param locals gpugraph.Locals
---@return string[]? matches for its last word, sorted; none in a string or comment
---@return string word
return function(text, locals)
  local tokens, word = source.tokens(text), ""
  local last = tokens[#tokens]
  if last and last.kind == "unfinished" then return nil, word end
  if last and last.last == #text and last.text:find "^[%a_]" then
    word = table.remove(tokens).text
    last = tokens[#tokens]
  end

  local scope = {}
  for name, value in next, _G do scope[name] = value end
  for name, cell in pairs(locals.cells) do scope[name] = cell() end
  if last and (last.kind == "." or last.kind == ":") then
    local owner = resolve(tokens, #tokens - 1, scope)
    return owner and matching(members_of(owner, last.kind == ":"), word) or {}, word
  end
  local callee = last and callee_of_table(tokens, scope)
  local keys = callee and matching(keys_for(callee), word) or {}
  if keys[1] then return keys, word end
  local offers = {}
  for _, names in ipairs {scope, source.keywords} do
    for name in pairs(names) do offers[name] = "" end
  end
  return matching(offers, word), word
end
