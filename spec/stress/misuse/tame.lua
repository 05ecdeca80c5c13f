-- Some calls are right to run for ever, or to take all memory. These rules change their arguments,
-- in place, to ask for little, and leave alone whatever must be refused.
local tame = {MEMORY_LIMIT = 1 << 20}

local function few(value)
  return type(value) == "number" and value > 3 and value < 2 ^ 63 and 3 or value
end

-- Returns the options at `position` as a table of our own, unless they are no table.
local function own_options(arguments, position)
  local given, options = arguments[position], {}
  if given ~= nil and type(given) ~= "table" then return {} end
  for name, value in next, given or {} do options[name] = few(value) end
  arguments[position], arguments.n = options, math.max(arguments.n, position)
  return options
end

-- No max, gpu.null and a param that is set later can all mean no end.
local function bounded(max) return (max == nil or type(max) == "userdata") and 2 or few(max) end

tame.rules = {
  ["gpu.while_"] = function(arguments)
    local options = own_options(arguments, 3)
    options.max = bounded(options.max)
  end,
  ["Node.set"] = function(arguments)
    local ok, kind = pcall(function() return arguments[1].kind end)
    if not ok or kind ~= "while" then return end
    local changes = own_options(arguments, 2)
    changes.max, changes[2] = bounded(changes.max or changes[2]), nil
  end,
  ["Graph.replay"] = function(arguments)
    arguments[2], arguments[3] = few(arguments[2]), few(arguments[3])
  end,
  ["Graph.profile"] = function(arguments)
    local options = own_options(arguments, 2)
    options.replays = options.replays or 1
  end,
  ["gpu.benchmark"] = function(arguments)
    local options = own_options(arguments, 2)
    options.samples, options.warmup = options.samples or 1, options.warmup or 0
    if type(options.seconds or 0) == "number" then options.seconds = 1e-4 end
  end,
  ["Device.memory_limit="] = function(arguments)
    local limit = arguments[2]
    if limit == nil or type(limit) == "number" and limit > tame.MEMORY_LIMIT then
      arguments[2], arguments.n = tame.MEMORY_LIMIT, 2
    end
  end,
}

-- Whether none of its numbers can become the size of a launch.
function tame.may_be_wide(name)
  return name:find "^Buffer%." or name:find "^Generator%." or name:find "^Kernel%.%l"
    or (" buffer zeros empty full arange linspace eye load ")
      :find(" " .. name:gsub("^gpu%.", "") .. " ", 1, true)
end

local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do set[word] = true end
  return set
end

local compiling = set_of [[gpu.kernel gpu.module gpu.module_file gpu.map gpu.reduce Module.reload
  Module.kernel Graph.save]]

-- Whether it may start a compiler, which is slow, even while recording.
function tame.compiles(name) return compiling[name] end

local array_functions = set_of [[gpu.where gpu.concat gpu.stack gpu.linspace gpu.eye gpu.solve
  Sparse.matmul]]
local plain_methods = set_of [[get set item totable bytes fill copy_from clone to holders save close
  slice narrow at transpose permute flip broadcast windows reshape view
  __index __newindex __len __eq __tostring __close __gc]]

-- Whether it is an operation on arrays, which compiles only when it runs. So is any new method.
function tame.computes(entry)
  local class, name = entry.name:match "^(%a+)%.(.*)"
  if class == "Param" then return name:find "^__" and not plain_methods[name] end
  return array_functions[entry.name]
    or class == "Buffer" and not entry.is_field and not plain_methods[name]
end

-- An empty buffer may have axes that no table of its elements could.
function tame.is_small(buffer)
  local span = 1
  for _, size in ipairs(buffer.shape) do span = span * math.max(size, 1.0) end
  return span <= 64
end

return tame
