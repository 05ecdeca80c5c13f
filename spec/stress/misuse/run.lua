-- gpugraph run.lua ROOT SEED ROUNDS, in a folder that it may write to.
--
-- Calls the whole library at random, from recordings, Lua steps, coroutines and finalizers. A call
-- may return or raise. The run fails if it crashes or leaks, if an error is not one meant for
-- users, or if a refused edit changes a graph. It is a process of its own, with a small heap, so
-- that the collector can run at every allocation. Set GPUGRAPH_MISUSE_TRACE to see the calls.
local root, seed, rounds = arg[1], tonumber(arg[2]), tonumber(arg[3])
package.path = root .. "/?.lua;" .. package.path

local gpu = require "gpugraph"
local parts = require "spec.stress.misuse.parts"
local surface = require "spec.stress.misuse.surface"
local tame = require "spec.stress.misuse.tame"
local testing = require "gpugraph.testing"
local values = require "spec.stress.misuse.values"

local random, pick = math.random, values.pick
local tracing = os.getenv "GPUGRAPH_MISUSE_TRACE"
local STEPS_PER_ROUND, KEPT_PER_CLASS, DEEPEST = 60, 8, 3

local home, module = gpu.device(), gpu.module(values.source)
local devices = {home, gpu.device "cpu:0", gpu.device "cpu:1"}
local closed = gpu.empty(0)
closed:close()

local entries, coroutines, faults, made, returned = {}, {}, {}, {}, {}
local depth, fuel, disturbances = 0, 0, 0
local sketching = false
local current = {n = 0} -- the arguments of the latest call

local function class_of(value) return type(value) == "userdata" and getmetatable(value).__name end

local function keep(object)
  local class = class_of(object)
  if not class or class == "FILE*" or sketching and class ~= "gpugraph.Buffer" then return end
  if class == "gpugraph.Buffer" and select(2, pcall(tame.is_small, object)) == false then return end
  local list = values.objects[class] or {}
  values.objects[class] = list
  list[#list < KEPT_PER_CLASS and #list + 1 or random(#list)] = object
end

local function populate()
  values.objects = {}
  values.graphed = gpu.graphed(function(...)
    values.callback()
    return ...
  end)
  local x, y, flag = gpu.buffer {1, 2, 3, 4}, gpu.zeros(4), gpu.full(1, 1)
  local a, kernel = gpu.param("a", 1), module:kernel "idle"
  local launcher, follower = kernel {threads = a}, gpu.param("x", x)
  local inner = gpu.graph(function() keep(launcher(a, follower, gpu.buffer {4, 3, 2, 1})) end)
  local outer = gpu.graph(function()
    keep(gpu.while_(flag, function() keep(inner:replay {a = a + 1}) end, {max = 2}))
    keep(gpu.host(values.callback, {writes = {gpu.param("y", gpu.zeros(4))}}))
    y:fill(a):copy_from(follower)
  end)
  for _, object in ipairs {x, y, flag, follower, gpu.zeros {2, 2}, a, kernel, launcher, inner,
    outer,
    outer.nodes[3], outer.nodes[4], kernel.module, gpu.stream(), gpu.event(), gpu.random(1), home,
    gpu.sparse({0, 1, 2}, {1, 0}, {1, 2}, {2, 2}), gpu.world(), gpu.texture(follower), gpu.null} do
    keep(object)
  end
  keep(parts.populate())
end

-- What an edit of the graph or node could change.
local function describe(object)
  local graph = class_of(object) == "gpugraph.Node" and object.graph or object
  local words = {}
  local function add(list)
    for key, value in pairs(list) do
      local text = value
      if class_of(value) == "gpugraph.Buffer" then -- one with gaps gives an error that describes it
        text = select(2, pcall(function() return value.address end))
      end
      table.insert(words, ("%s=%s"):format(key, type(text) == "table" or text))
    end
  end
  add(graph.params)
  for position, node in ipairs(graph.nodes) do
    add {[position] = node.name, enabled = node.enabled}
    add(node.args)
  end
  table.sort(words)
  return table.concat(words, " ")
end

-- Lua's own complaints mean that the library's Lua let a bad value through.
local function is_for_users(message)
  return type(message) == "string" and not message:find "gpugraph%.%a+:%d+:"
    and not message:find "attempt to call" and not message:find("(null)", 1, true)
end

local function arguments_for(entry)
  local odds = pick {0, 0, 0.15, 0.5}
  local arguments = {n = 0}
  local function add(value)
    arguments.n = arguments.n + 1
    arguments[arguments.n] = value
  end
  values.wide = tame.may_be_wide(entry.name)
  if entry.class then add(values.of(entry.class, "self", odds / 3)) end
  for _, parameter in ipairs(entry.parameters) do
    if parameter.optional and random(3) == 1 then break end
    add(values.of(parameter.type, parameter.name, odds))
  end
  if random() < odds / 2 then add(values.junk()) end
  if random() < odds / 2 then
    arguments = table.pack(table.unpack(arguments, 1, random(0, arguments.n)))
  end
  local with_numbers = entry.name:find "^Param" and class_of(arguments[2]) ~= "gpugraph.Buffer"
  local slow = tame.compiles(entry.name) or tame.computes(entry) and not (sketching or with_numbers)
  if slow and random(60) > 1 then
    arguments[random(math.min(math.max(arguments.n, 1), 2))] = closed
  end
  if tame.rules[entry.name] then tame.rules[entry.name](arguments) end
  return arguments
end

local function call(entry)
  local arguments = arguments_for(entry)
  local edits = entry.name:find "^Node%." or entry.name == "Graph.set"
  local calm = disturbances
  local described, before = pcall(edits and describe or error, arguments[1])
  if tracing then io.stderr:write((" "):rep(depth), entry.name, "\n") end
  current, made[entry.name] = arguments, true
  local ok, result = pcall(entry.call, table.unpack(arguments, 1, arguments.n))
  if ok then
    returned[entry.name] = true
    keep(result)
    if entry.name == "gpu.graphed" then values.graphed = result end
    if type(result) == "table" then keep(rawget(result, 1)) end
  elseif not is_for_users(result) then
    faults[("%s raised: %s"):format(entry.name, result)] = true
  elseif described and select(2, pcall(describe, arguments[1])) ~= before
    and calm == disturbances then
    faults[("%s changed its graph, and raised: %s"):format(entry.name, result)] = true
  end
end

-- The operations on arrays, the views, and the other calls that may meet a temporary.
local array_entries = {}

-- A recording that never runs needs few kernels. So operations on arrays get their real arguments
-- here, among them each other's temporaries. One of those is left behind, dead, for later calls.
local function sketch(first)
  local class = "gpugraph.Buffer"
  local kept, graph <close> = values.objects[class], gpu.graph()
  local x = gpu.zeros {2, 2}
  values.objects[class] = {pick(kept), x, x:transpose(), gpu.zeros(2, "int32"), gpu.zeros(0),
    gpu.zeros({2, 1}, pick {"bool", "uint8", "float16", "complex64"})}
  local _ <close> = setmetatable({}, {__close = function()
    local last = table.remove(values.objects[class])
    values.objects[class], sketching = kept, false
    keep(last)
  end})
  sketching = true
  pcall(graph.record, graph, function() -- which may object to the temporaries in `values`
    call(first or pick(array_entries))
    for _ = 1, 12 do call(pick(array_entries)) end
  end)
end

local function close(object)
  if class_of(object) and class_of(object) ~= "FILE*" then pcall(function() object:close() end) end
end

-- Runs `fn` at about the nth allocation from now, while the collector is eager.
local function finalize_after(n, fn)
  setmetatable({}, {__gc = function()
    if fuel <= 0 then return end
    if n > 0 then return finalize_after(n - 1, fn) end
    disturbances = disturbances + 1
    fn()
  end})
end

local step

-- Drops things, to have them back after their own finalizers have run, or just before.
local function resurrect()
  local list = values.objects[class_of(values.of("any", "", 0))]
  local object, thread = list and #list > 1 and table.remove(list), table.remove(coroutines)
  finalize_after(0, function()
    keep(object)
    table.insert(coroutines, thread)
    if random(4) == 1 then step() end
  end)
end

local function resume()
  if #coroutines == 0 or random(3) == 1 then
    table.insert(coroutines, coroutine.create(function() for _ = 1, 4 do step() end end))
  end
  local thread, held = table.remove(coroutines, random(#coroutines)), depth
  disturbances = disturbances + 1
  pcall(random(8) == 1 and coroutine.close or coroutine.resume, thread)
  depth = held
  if coroutine.status(thread) == "suspended" and random(6) > 1 then
    table.insert(coroutines, thread)
  end
end

-- The calls that lead to callbacks and to edits, which come up more often.
local favoured = {}

-- Outside any pcall, so that an error in a callback kills the coroutine with its frames open.
local function die()
  local entry = pick(favoured)
  local arguments = arguments_for(entry)
  disturbances = disturbances + 1
  coroutine.resume(coroutine.create(entry.call), table.unpack(arguments, 1, arguments.n))
end

local function relax_collector() collectgarbage("incremental", 200, 100, 13) end

local function call_disturbed()
  local entry = pick(pick {entries, favoured})
  local plain = entry.call
  call(setmetatable({call = function(...)
    collectgarbage("incremental", 1, 1000, 40)
    collectgarbage()
    finalize_after(random(0, 6), pick {step, function() close(current[random(3)]) end})
    local _ <close> = setmetatable({}, {__close = relax_collector})
    return plain(...)
  end}, {__index = entry}))
end

local any = {name = "", type = "any|gpugraph.Buffer|table", optional = true}
local graphed_call = {name = "a graphed function", parameters = {any, any},
  call = function(...) return values.graphed(...) end}

function step()
  fuel = fuel - 1
  if fuel <= 0 then return end
  local roll = random(100)
  if roll <= 5 and not sketching then pcall(sketch)
  elseif roll <= 7 then call(graphed_call)
  elseif roll <= 50 then call(pick(entries))
  elseif roll <= 80 then call(pick(favoured))
  elseif roll <= 84 then call_disturbed()
  elseif roll <= 93 then resume()
  elseif roll <= 96 then die()
  elseif roll <= 98 then resurrect()
  else
    disturbances = disturbances + 1
    collectgarbage()
  end
end

function values.callback()
  if depth >= DEEPEST then return end
  local held = depth
  local _ <close> = setmetatable({}, {__close = function() depth = held end})
  for _ = 1, random(0, 4) do
    depth = held + 1
    step()
    local roll = random(12)
    if roll <= 2 and coroutine.isyieldable() then coroutine.yield() end
    if roll == 3 then error("a callback fails", 0) end
  end
end

local function census()
  fuel, values.objects, coroutines, current = 0, {}, {}, {n = 0}
  values.graphed = nil
  parts.forget()
  relax_collector()
  gpu.use(home)
  for _ = 1, 4 do collectgarbage() end
  gpu.sync()
  local bytes = 0
  for _, device in ipairs(devices) do
    device.memory_limit = tame.MEMORY_LIMIT
    bytes = bytes + device:memory().live
  end
  return ("%d objects and %d bytes"):format(testing.counts().objects, bytes)
end

-- So that there is something to load in the formats that random calls seldom or never write.
gpu.zeros(2):save("file.wav", {rate = 1}):save("file.flac", {rate = 1})
gpu.buffer "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1"
  :save("file.mtx", {format = "raw"})

surface.read(root .. "/lua/gpugraph/definitions")
populate()
do
  local samples = {}
  for class, list in pairs(values.objects) do samples[class] = list[1] end
  entries = surface.entries(samples)
end
for _, entry in ipairs(entries) do
  local common = entry.name:find "^Buffer%." or entry.name:find "^Generator%.%l"
    or entry.name == "gpu.matmul" or entry.name == "Launcher.__call"
  if tame.computes(entry) or common then table.insert(array_entries, entry) end
  local pattern = "^gpu%.graph ^gpu%.%a+_$ switch host use$ record$ replay profile Graph%.set "
    .. "Node%.set remove after enabled= configure Launcher%.__call fill holders Node%.nodes"
  for word in pattern:gmatch "%S+" do
    if entry.name:find(word) then table.insert(favoured, entry) end
  end
end

table.move(parts.entries, 1, #parts.entries, #favoured + 1, favoured)

local baseline = census()
for round = 1, rounds do
  math.randomseed(seed, round)
  if tracing then io.stderr:write("round ", round, "\n") end
  populate()
  depth, fuel = 0, STEPS_PER_ROUND
  for i = round, #entries, rounds do
    gpu.device().memory_limit = tame.MEMORY_LIMIT -- which the last call may have taken away
    if tame.computes(entries[i]) then sketch(entries[i]) else call(entries[i]) end
  end
  while fuel > 0 do step() end
  if round == rounds then break end -- lua_close gets whatever is open
  local left = census()
  if left ~= baseline then
    faults[("round %d left %s, after %s"):format(round, left, baseline)] = true
    baseline = left
  end
end

local missed, successes = {}, 0
for _, entry in ipairs(entries) do
  if not made[entry.name] then table.insert(missed, entry.name) end
  if returned[entry.name] then successes = successes + 1 end
end
if #missed > 0 then faults["never called: " .. table.concat(missed, ", ")] = true end
for fault in pairs(faults) do io.stderr:write(fault, "\n") end
print(("\n%d names, of which %d also returned"):format(#entries, successes))
