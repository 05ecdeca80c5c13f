-- One random program: it records, replays and edits graphs both in gpugraph and in plain Lua, and
-- raises as soon as a buffer differs.
local gpu = require "gpugraph"
local launches = require "spec.stress.model.launches"
local operands = require "spec.stress.model.operands"
local operations = require "spec.stress.model.operations"
local states = require "spec.stress.model.states"
local twins = require "spec.stress.model.twins"

local random, pick, one_in = math.random, operands.pick, operands.one_in

local ACTIONS = 16

local World = {}
World.__index = World

function World:say(format, ...)
  if self.log then table.insert(self.log, format:format(...)) end
end

function World:name(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

function World:new_storage(size)
  local storage = operands.storage(size)
  storage.name = self:name "s"
  self:say("%s = {%s}", storage.name, table.concat(storage.cells, ", "))
  return storage
end

function World:renew(i)
  self.storages[i] = operands.allocate(self:new_storage(operands.STORAGE_SIZE))
end

function World:check(storage)
  local expected = table.concat(storage.cells, " ")
  local actual = table.concat(storage.handle:totable(), " ")
  self:say("read %s", storage.name)
  if actual ~= expected then
    error(("%s differs from the model\n  is      %s\n  against %s"):format(storage.name, actual,
      expected), 0)
  end
end

-- Takes one of the modules with state into use. The model of the state is its `word`.
function World:add_state(code)
  local storage = self:new_storage(code.global and operands.STORAGE_SIZE or 1)
  local word = {storage = storage, first = code.global and 2 or 1, count = 1}
  self:say("the state of %s is %s", code.name, operands.describe(word))
  if code.global then
    storage.handle = code.module:global(code.global):copy_from(storage.cells)
    table.insert(self.storages, storage)
  else
    code.store(storage.cells[1])
  end
  table.insert(self.states, {name = code.name, code = code, word = word})
end

function World:check_state(state)
  local copy = {name = "the state of " .. state.name, cells = {operands.get(state.word, 1)}}
  copy.handle = gpu.empty(1, "uint32")
  state.code.load(copy.handle)
  self:check(copy)
end

function World:scope()
  return {
    states = self.states,
    storages = {table.unpack(self.storages)},
    depth = 0,
    new_counter = function()
      table.insert(self.counters, operands.allocate(self:new_storage(1)))
      return self.counters[#self.counters]
    end,
  }
end

-- Recording

-- Fills and copies do not return their nodes, so all are found by position.
local function attach_nodes(ops, nodes, first)
  local position = first
  for _, op in ipairs(ops) do
    while op.kind.last and nodes[position].name ~= op.kind.last do position = position + 1 end
    local node = nodes[position]
    assert(node and (op.node == nil or op.node == node), "the nodes are not in recorded order")
    op.node, position = node, position + 1
    local inside = 1
    for _, body in ipairs(op.bodies or {}) do inside = attach_nodes(body, node.nodes, inside) end
  end
  return position
end

function World:record(graph, count)
  local scope = self:scope()
  scope.values, scope.graphs = graph.values, {}
  scope.numbers = {self:name "n", self:name "n", self:name "n"}
  scope.buffers = {self:name "b", self:name "b"}
  for _, name in ipairs(scope.numbers) do graph.values[name] = operands.small_literal() end
  for _, name in ipairs(scope.buffers) do
    graph.values[name] = operands.view({storages = self.storages}, operands.PARAM_SIZE)
  end
  for _, other in ipairs(self.graphs) do
    if other ~= graph then table.insert(scope.graphs, other) end
  end
  local scratch = one_in(4) and self:new_storage(operands.STORAGE_SIZE)
  if scratch then
    graph.scratch[scratch] = {table.unpack(scratch.cells)}
    table.insert(scope.storages, scratch)
  end

  local ops, params = operations.choose(scope, count), {}
  if self.log then
    self:say("record %s%s\n%s", graph.name, scratch and ", creating " .. scratch.name or "",
      operations.describe(ops, "  "))
    for _, name in ipairs(operations.params(ops)) do
      self:say("  where %s = %s", name, operands.describe(graph.values[name]))
    end
  end
  local first = #graph.real.nodes + 1
  graph.real:record(function()
    if scratch then operands.allocate(scratch) end
    operations.issue(ops, function(name)
      params[name] = params[name] or gpu.param(name, operands.real(graph.values[name]))
      return params[name]
    end)
  end)
  if scratch then scratch.handle = nil end
  attach_nodes(ops, graph.real.nodes, first)
  table.move(ops, 1, #ops, #graph.ops + 1, graph.ops)
end

function World:new_graph()
  local graph = {name = self:name "g", ops = {}, values = {}, scratch = {}}
  graph.real = gpu.graph(nil, {optimize = self.optimize})
  self:record(graph, random(2, ({arrays = 12, merged = 10})[operations.theme] or 7))
  table.insert(self.graphs, graph)
end

-- Changes some params in the model, and returns the same changes for gpugraph.
function World:rebind(graph, only_numbers)
  local changes = {}
  for _, name in ipairs(operations.params(graph.ops)) do
    if only_numbers and math.type(graph.values[name]) or not only_numbers and one_in(2) then
      local old = graph.values[name]
      graph.values[name] = operands.literal_like(old, self.storages)
      if operations.valid(graph.ops, graph.values) then
        changes[name] = operands.real(graph.values[name])
        self:say("set %s of %s to %s", name, graph.name, operands.describe(graph.values[name]))
      else
        graph.values[name] = old
      end
    end
  end
  return changes
end

-- A loaded copy of the graph follows its replays, for as long as nothing else happens.
function World:follow(graph)
  if self.saves and not self.twin then self.twin = twins.new(self, graph) end
end

function World:end_twin()
  if self.twin then self.twin:run() end
  self.twin = nil
end

-- In the model, and in any twin. `changes` are those of the params.
function World:replay(graph, changes, times)
  for _ = 1, times do operations.replay(graph, graph.values) end
  if self.twin then self.twin:replay(changes, times) end
end

-- Edits: each gets the world, a graph, and one of its operations with its list and position.

local edits = {}

local function set_argument(world, graph, op)
  local settable = op.settable or op.kind.settable
  if #settable == 0 then return end
  local name = pick(settable)
  local old = op.args[name]
  op.args[name] = operands.literal_like(old, world.storages)
  if operations.valid(graph.ops, graph.values) then
    world:say("  set %s to %s", name, operands.describe(op.args[name]))
    local value = operands.real(op.args[name])
    op.node:set(op.kind.change and op.kind.change(name, value) or {[name] = value})
  else
    op.args[name] = old
  end
end
table.insert(edits, set_argument)
table.insert(edits, set_argument)

table.insert(edits, function(world, _, op)
  if op.makes then return end -- its readers would have no value
  op.disabled = not op.disabled
  world:say("  enabled = %s", not op.disabled)
  op.node.enabled = not op.disabled
end)

local function edit_by_kind(world, graph, op)
  local args, variant = {}, op.variant
  for name, operand in pairs(op.args) do args[name] = operand end
  local edit_node = pick(op.kind.edits)(op)
  if operations.valid(graph.ops, graph.values) then
    if world.log then world:say("  make it %s", operations.describe({op}, ""):sub(1, -2)) end
    edit_node(op.node)
  else
    op.args, op.variant = args, variant
  end
end

table.insert(edits, function(world, graph, op)
  if op.kind.edits then
    edit_by_kind(world, graph, op)
  elseif op.mixer then
    op.mixer = operations.some_mixer(world.states)
    world:say("  kernel = %s", op.mixer.name)
    op.node.kernel = op.mixer.kernel
  elseif op.args.threads then
    op.args.threads = random(0, operands.SMALL)
    world:say("  threads = %d", op.args.threads)
    op.node:configure {threads = op.args.threads}
  end
end)

table.insert(edits, function(world, _, op, list, position)
  if position > 1 and one_in(2) then
    local earlier = random(position - 1)
    world:say("  after node %d", earlier)
    op.node:after(list[earlier].node)
  elseif not op.makes then
    world:say "  remove"
    table.remove(list, position).node:remove()
  end
end)

-- Actions: each gets the world and one of its graphs.

local actions = {}

local only_replays = {}

local function action(weight, fn)
  for _ = 1, weight do table.insert(actions, fn) end
end

local function replay_action(weight, fn)
  only_replays[fn] = true
  action(weight, fn)
end

replay_action(14, function(world, graph)
  local values = one_in(2) and world:rebind(graph)
  local times = one_in(5) and random(0, 3) or 1
  if operations.theme == "flow" and one_in(3) then times = random(20) end -- so that they queue up
  if operations.theme == "merged" and one_in(4) then times = random(2, one_in(8) and 24 or 5) end
  world:say("replay %s %d times", graph.name, times)
  if world.profile and times > 0 then
    graph.real:set(values or {})
    graph.real:dot {profile = graph.real:profile {replays = times}}
  elseif values then
    graph.real:replay(values, times)
  else
    graph.real:replay(times)
  end
  world:replay(graph, values or {}, times)
end)

-- A run of new numbers, of which the later ones are patched in without preparing their nodes.
replay_action(1, function(world, graph)
  for _ = 1, 3 do
    local values = world:rebind(graph, true)
    graph.real:replay(values)
    world:say("replay %s", graph.name)
    world:replay(graph, values, 1)
  end
end)

action(2, function(world, graph) graph.real:set(world:rebind(graph)) end)

action(9, function(world, graph)
  local places = {}
  operations.walk(graph.ops, function(...) table.insert(places, {...}) end)
  if #places == 0 then return end
  local number = random(#places)
  world:say("edit operation %d of %s", number, graph.name)
  local place = places[number]
  local edit = place[1].kind.edits and one_in(4) and edit_by_kind or pick(edits)
  edit(world, graph, table.unpack(place))
end)

action(1, function(world, graph)
  local changes = {no_such_param = 1}
  for _, name in ipairs(operations.params(graph.ops)) do
    changes[name] = operands.real(operands.literal_like(graph.values[name], world.storages))
  end
  world:say("refused set of %s", graph.name)
  assert(not pcall(graph.real.set, graph.real, changes), "an unknown param was accepted")
end)

action(2, function(world) world:new_graph() end)
action(1, function(world, graph) world:record(graph, random(2)) end)

action(3, function(world)
  local ops = operations.choose(world:scope(), 1)
  if world.log then world:say("run at once\n%s", operations.describe(ops, "  ")) end
  operations.issue(ops)
  operations.apply(ops)
end)

action(2, function(world) world:check(pick(world.storages)) end)

action(1, function(world)
  local storage, i, word = pick(world.storages), random(operands.STORAGE_SIZE), random(0, 9)
  world:say("%s[%d] = %d", storage.name, i, word)
  storage.handle[i], storage.cells[i] = word, word
end)

-- Graphs go on using the old storage, and what they read from it still shows.
action(1, function(world)
  local i = random(#world.storages)
  local old = world.storages[i]
  world:say("let go of %s", old.name)
  if one_in(2) then old.handle:close() end
  old.handle = nil
  world:renew(i)
end)

action(1, function(world)
  if #world.graphs == 1 then return end
  local graph = table.remove(world.graphs, random(#world.graphs))
  world:say("let go of %s", graph.name)
  if one_in(2) then graph.real:close() end
end)

action(1, function(world)
  world:say "collect"
  collectgarbage(one_in(4) and "collect" or "step")
end)

-- Runs the program of a seed on some streams. What it does is added to `log`, if there is one.
-- The options are a `theme` of operations, `optimize`, `profile` for replays, and `saves`, with
-- which twins repeat the replays.
return function(seed, streams, log, options)
  operations.theme = options.theme or "plain"
  operands.set_wide(operations.theme == "merged")
  math.randomseed(seed)
  local world = {storages = {}, counters = {}, states = {}, graphs = {}, names = 0, log = log}
  world.optimize, world.profile, world.saves = options.optimize, options.profile, options.saves
  setmetatable(world, World)
  -- With more storages there are fewer edges, so that conditionals come side by side.
  for i = 1, operations.theme == "flow" and 12 or 3 do world:renew(i) end
  if operations.theme == "merged" then
    launches.begin_program()
  else -- only two states, so that their launches often meet
    local first = random(#states)
    world:add_state(states[first])
    world:add_state(states[(first + random(#states - 1) - 1) % #states + 1])
  end
  world:new_graph()
  for _ = 1, ACTIONS do
    local act, graph = pick(actions), pick(world.graphs)
    if not only_replays[act] or world.twin and world.twin.graph ~= graph then world:end_twin() end
    if only_replays[act] then world:follow(graph) end
    if one_in(3) then
      local stream = random(#streams)
      world:say("on stream %d:", stream)
      gpu.use(streams[stream], function() act(world, graph) end)
    else
      act(world, graph)
    end
  end
  world:end_twin()
  for _, storage in ipairs(world.storages) do world:check(storage) end
  for _, storage in ipairs(world.counters) do world:check(storage) end
  for _, state in ipairs(world.states) do world:check_state(state) end
end
