-- A twin is a program's graph, saved and then loaded in a Lua state of its own, which has none of
-- the kernels that the program has compiled. It repeats a run of the graph's replays, with the same
-- changes of params. After each its buffers must be the model's, and it may compile nothing.
local operands = require "spec.stress.model.operands"

local twins = {}

local Twin = {}
Twin.__index = Twin

local START = [[
  local g = gpu.load(%q)
  local buffers = g.buffers
  local function check(name, expected)
    local actual = table.concat(buffers[name]:totable(), " ")
    assert(actual == expected,
      ("%%s differs once loaded\n  is      %%s\n  against %%s"):format(name, actual, expected))
  end]]

-- `world.saves` has the `path` of the file, and `run`, which runs code in a new state. It counts
-- the `replays` that twins have made. A graph with a Lua step has no twin.
function twins.new(world, graph)
  local storages, buffers = {}, {}
  for _, list in ipairs {world.storages, world.counters} do
    table.move(list, 1, #list, #storages + 1, storages)
  end
  for _, storage in ipairs(storages) do buffers[storage.name] = storage.handle end
  world:say("save %s", graph.name)
  local saves = world.saves
  local ok, message = pcall(graph.real.save, graph.real, saves.path, {buffers = buffers})
  if not ok then return assert(message:find "a Lua step .* cannot be saved", message) and nil end
  local lines = {START:format(saves.path)}
  return setmetatable({saves = saves, graph = graph, storages = storages, lines = lines}, Twin)
end

function Twin:add(format, ...) table.insert(self.lines, format:format(...)) end

-- The model has just made this replay.
function Twin:replay(changes, times)
  local fields = {}
  for name in pairs(changes) do
    local value = self.graph.values[name]
    local prefix = operands.is_view(value) and "buffers." or ""
    table.insert(fields, ("%s = %s%s"):format(name, prefix, operands.describe(value)))
  end
  self:add("g:replay({%s}, %d)", table.concat(fields, ", "), times)
  for _, storage in ipairs(self.storages) do
    self:add("check(%q, %q)", storage.name, table.concat(storage.cells, " "))
  end
  self.saves.replays = self.saves.replays + 1
end

function Twin:run()
  self:add 'assert(testing.counts().compiles == 0, "the loaded graph looked for a compiler")'
  self.saves.run(table.concat(self.lines, "\n"))
end

return twins
