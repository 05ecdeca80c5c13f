-- Random arguments: those that fit a type, and those that fit nothing.
local surface = require "spec.stress.misuse.surface"

local values = {
  objects = {}, -- lists by __name, of open and closed ones
  callback = nil, -- what stands for any function
  graphed = nil, -- the latest function that gpu.graphed gave
  wide = false, -- whether numbers around 2^31 may come up
}

-- It touches no memory, so no arguments can take it out of bounds.
values.source = [[
  __device__ float x[4];
  __global__ void idle(int a, const float *x, float *y) {}
]]

local random = math.random

function values.pick(list) return list[random(#list)] end
local pick = values.pick

-- No string has a slash or a dash, so none is a path out of the folder, or a compiler's option.
local names = {"x", "y", "a", "value", "idle", "fill", "float32", "int32", "cpu:1", ""}
local strings = {
  source = {values.source}, statements = {"y = a * x"}, expression = {"x"},
  path = {"file.npy", "file.png", "file.dot", "file", "file.npz", "file.safetensors", "file.jpg",
    "file.wav", "file.flac", "file.mtx"},
  name = {"x", "y", "a", "idle", "fill"},
  device = {"cpu:0", "cpu:1"}, target = {"cpu:1"}, values = {("\0"):rep(16)},
}
local odd_strings = {"\0", "x\0y", "%s%n", "\255\254", ("x"):rep(9000), "1", "cpu:99999999999"}

-- As a launch size, each is either small or refused, even once a param has negated it.
local extremes = {-1, -0.0, 0.5, 1e-320, 33, 1 << 53, 1 << 62, 2.0 ^ 63, -2.0 ^ 63, 1e308, -1 << 62,
  math.maxinteger, math.mininteger, math.huge, -math.huge, 0 / 0}
local wide = {(1 << 31) - 1, 1 << 31, 1 << 32, (1 << 32) + 1}

local function small() return pick {0, 1, 1, 1, 2, 2, 3, 4} end
local function extreme() return pick(values.wide and random(4) == 1 and wide or extremes) end

local function any_object()
  local classes = {}
  for class in pairs(values.objects) do table.insert(classes, class) end
  table.sort(classes)
  return pick(values.objects[pick(classes)])
end

local function cyclic()
  local t = {}
  t[1], t[2], t.x, t.shape, t.reads = t, t, t, t, t
  return t
end

local function deep()
  local t = {1}
  for _ = 1, pick {31, 32, 300} do t = {t} end
  return t
end

local function hostile()
  local function refuse() error("a hostile table", 0) end
  return setmetatable({1, 2}, {__index = refuse, __len = refuse, __name = "gpugraph.Buffer"})
end

local junk
local makers = {
  function() return nil end, function() return random(2) == 1 end, small, extreme, extreme, extreme,
  function() return pick(names) end, function() return pick(odd_strings) end,
  any_object, any_object, any_object, cyclic, deep, hostile,
  function() return pick {io.stdin, (coroutine.running()), values.callback, {}} end,
  function() return pick {{{1, 2}, {3}}, {1, {2}}, {1, nil, 3}, {[0] = 1}, {{}, {1}}} end,
  function() return {junk(), junk()} end, function() return {extreme(), 0} end,
  function() return {[pick(names)] = junk()} end,
}

function junk() return (pick(makers)()) end
values.junk = junk

local function alternatives(text)
  local list, depth, from = {}, 0, 1
  for at, mark in (text .. "|"):gmatch "()([<>()|])" do
    if mark == "|" and depth == 0 then
      table.insert(list, text:sub(from, at - 1))
      from = at + 1
    end
    depth = depth + (mark:find "[<(]" and 1 or mark == "|" and 0 or -1)
  end
  return list
end

-- A value of the type, with `odds` that any part of it is junk instead.
function values.of(text, name, odds)
  if random() < odds then return junk() end
  text = pick(alternatives(text)):gsub("%?$", ""):gsub("^(%b())$", function(inner)
    return inner:sub(2, -2)
  end)
  if #alternatives(text) > 1 then return values.of(text, name, 0) end
  if surface.aliases[text] then return values.of(surface.aliases[text], name, 0) end
  if values.objects[text] then return pick(values.objects[text]) end
  local made, element, entry = {}, text:match "^(.*)%[%]$", text:match "^table<.-, (.*)>$"
  if element then
    for i = 1, random(2) do made[i] = values.of(element, name, odds) end
  elseif name == "operands" then
    local buffer = "gpugraph.Buffer"
    made = {a = values.of(entry or "number", "a", odds), x = values.of(buffer, "x", odds),
      y = values.of(buffer, "y", odds)}
  elseif entry then
    for _ = 1, random(2) do
      made[pick {"x", "y", "a", "value", 1, 2}] = values.of(entry, "", odds) end
  elseif surface.fields[text] then
    local fields = surface.fields[text]
    for _ = 1, #fields > 0 and random(2) or 0 do
      local field = pick(fields)
      made[field.name] = values.of(field.type, field.name, odds)
    end
  elseif text:find "^fun" then return values.callback
  elseif text == "string" then return pick(strings[name] or names)
  elseif text == "boolean" then return random(2) == 1
  elseif text == "integer" and name == "axis" then return pick {1, 1, 2, 3, -1, -2}
  elseif text == "integer" or text == "number" then return small()
  elseif text == "table" then return pick {{1, 2, 3, 4}, {{1, 2}, {3, 4}}, {0}, {}}
  elseif text == "any" then return pick {small, any_object}()
  else return tonumber(text) or text:match '^"(.*)"$' or junk()
  end
  return made
end

return values
