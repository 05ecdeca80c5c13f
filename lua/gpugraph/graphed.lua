-- gpu.graphed: a function that replays a graph of itself, one for each signature of its arguments.
-- The arguments and the results are params that the graph borrows for the length of a call.
local gpu, import = ...
local calls, probes = import "calls", import "probes"

local graphed = {}

local GRAPH_LIMIT, NESTING_LIMIT = 16, 16
local signature, lend, kind = calls.signature, calls.lend, calls.kind
local new_graph = gpu.graph

---@alias gpugraph.Maker fun(values: any[]): any makes one result from a call's values

---One recorded graph. Closing it ends a call.
---@class (private) gpugraph.Variant
---@field graph gpugraph.Graph
---@field results gpugraph.Maker[]
---@field used integer when it was last called
---@field busy boolean? a call of it is in a Lua step
local Variant = {}

function Variant:__close()
  self.busy = false
  calls.give_back(self.graph)
end

---@class (private) gpugraph.Recorder
---@field graph gpugraph.Graph
---@field params any[] in the order of a call's values
---@field outputs table<gpugraph.Buffer, integer> where each returned buffer's copy is among those

---@param recorder gpugraph.Recorder
---@param name string
---@param value any
---@return any
local function borrow(recorder, name, value)
  local param = calls.borrow(name, value)
  table.insert(recorder.params, param)
  return param
end

---An argument as the function gets it. This meets the values in the order that `signature` does.
---@param recorder gpugraph.Recorder
---@param argument any
---@param is_field boolean
---@return any
local function stand_in(recorder, argument, is_field)
  local what = kind(argument)
  if what == "buffer" or what == "param" or type(argument) == "number" and not is_field then
    return borrow(recorder, "argument " .. #recorder.params + 1, argument)
  end
  if type(argument) ~= "table" then return argument end
  local copy, before = {}, #recorder.params
  for key, field in next, argument do copy[key] = stand_in(recorder, field, true) end
  return #recorder.params == before and argument or setmetatable(copy, debug.getmetatable(argument))
end

---Records a copy of a returned buffer, which the plan fuses with whatever makes that.
---@param recorder gpugraph.Recorder
---@param buffer gpugraph.Buffer
---@return integer
local function output(recorder, buffer)
  if not recorder.outputs[buffer] then
    local like <close> = gpu.empty(buffer.shape, {dtype = buffer.dtype, device = buffer.device})
    borrow(recorder, "result " .. #recorder.params + 1, like):copy_from(buffer)
    recorder.outputs[buffer] = #recorder.params
  end
  return recorder.outputs[buffer]
end

---@param recorder gpugraph.Recorder
---@param result any
---@param depth integer
---@return gpugraph.Maker
local function maker(recorder, result, depth)
  local what, graph = kind(result), recorder.graph
  if what == "buffer" then
    local position = output(recorder, result)
    return function(values) return values[position] end
  end
  if what == "param" then return function() return calls.evaluate(graph, result) end end
  if what == "node" then return function() return nil end end -- run at once, there is none
  if type(result) ~= "table" then return function() return result end end
  if depth == NESTING_LIMIT then
    probes.refuse("the tables in a result nest more than " .. depth .. " deep, or hold themselves")
  end
  local fields, metatable = {}, debug.getmetatable(result)
  for key, field in next, result do fields[key] = maker(recorder, field, depth + 1) end
  return function(values)
    local copy = {}
    for key, make in next, fields do copy[key] = make(values) end
    return setmetatable(copy, metatable)
  end
end

---@param fn function
---@param ... any
---@return gpugraph.Variant
local function record(fn, ...)
  local graph, arguments, results = new_graph(), table.pack(...), {}
  local recorder = {graph = graph, params = {}, outputs = {}}
  local variant = setmetatable({graph = graph, results = results, used = 0}, Variant)
  local function prepare()
    for i = 1, arguments.n do arguments[i] = stand_in(recorder, arguments[i], false) end
  end
  local function run()
    local returned = table.pack(fn(table.unpack(arguments, 1, arguments.n)))
    local count = returned.n
    if kind(returned[count]) == "node" then count = count - 1 end
    for i = 1, count do results[i] = maker(recorder, returned[i], 0) end
  end
  -- In two parts, so that the check of a body's variables sees the tables that `fn` gets.
  graph:record(prepare):record(run)
  calls.seal(graph, recorder.params)
  return variant
end

---@param results gpugraph.Maker[]
---@param values any[]
---@param i integer
---@return any ...
local function make_from(results, values, i)
  if results[i + 1] then return results[i](values), make_from(results, values, i + 1) end
  if results[i] then return results[i](values) end
end

---Makes room for one more, by dropping the one that has gone uncalled for longest.
---@param variants table<string, gpugraph.Variant>
local function make_room(variants)
  local count, oldest = 0, nil
  for key, variant in next, variants do
    count = count + 1
    if not oldest or variant.used < variants[oldest].used then oldest = key end
  end
  if count < GRAPH_LIMIT then return end
  if not variants[oldest].busy then variants[oldest].graph:close() end
  variants[oldest] = nil
end

---@param fn function
---@return function
function graphed.wrap(fn)
  local variants, clock = {}, 0
  return function(...)
    local key, values = signature(...)
    local found = variants[key]
    if not key or found and found.busy then return fn(...) end
    if not found then
      found = record(fn, ...)
      make_room(variants)
      variants[key] = found
    end
    local variant <close> = found
    clock = clock + 1
    variant.used, variant.busy = clock, true
    lend(variant.graph, values)
    variant.graph:replay()
    return make_from(variant.results, values, 1)
  end
end

return graphed
