-- gpu.graphed: a function that replays a graph of itself, one for each signature of its arguments.
-- The arguments and the results are params that the graph borrows for the length of a call.
--
-- Lua has no hook for `k == 1` or `list[k]`, which go wrong silently if k is a param. But a number
-- that no node or result follows can have been used in no other way. So such a recording is thrown
-- away, and from then on that argument is fixed: it stays a number, and its value joins the key.
local gpu, import = ...
local calls, probes, snapshot = import "calls", import "probes", import "snapshot"

local graphed = {}

local GRAPH_LIMIT, NESTING_LIMIT = 16, 16
local signature, lend, kind = calls.signature, calls.lend, calls.kind
local new_graph = gpu.graph

---@alias gpugraph.Maker fun(values: any[]): any makes one result from a call's values

---@alias gpugraph.Fixed integer[] where the fixed numbers are among a call's values

---One recorded graph. Closing it ends a call.
---@class (private) gpugraph.Variant
---@field graph gpugraph.Graph
---@field results gpugraph.Maker[]
---@field fixed gpugraph.Fixed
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
---@field numbers integer[] where the number arguments that are not fixed are among those
---@field fixed gpugraph.Fixed
---@field returned gpugraph.Param[] the numbers among the results that follow params

---@param recorder gpugraph.Recorder
---@param name string
---@param value any
---@return any
local function borrow(recorder, name, value)
  local param = calls.borrow(name, value)
  table.insert(recorder.params, param)
  return param
end

---A fixed number has a param too, so that every graph of a signature takes the same values.
---@param recorder gpugraph.Recorder
---@param number number
---@return number|gpugraph.Param
local function number_stand_in(recorder, number)
  local position = #recorder.params + 1
  local param = borrow(recorder, "argument " .. position, number)
  for _, fixed in ipairs(recorder.fixed) do
    if fixed == position then return number end
  end
  table.insert(recorder.numbers, position)
  return param
end

---An argument as the function gets it. This meets the values in the order that `signature` does.
---@param recorder gpugraph.Recorder
---@param argument any
---@param is_field boolean
---@return any
local function stand_in(recorder, argument, is_field)
  local what = kind(argument)
  if type(argument) == "number" and not is_field then return number_stand_in(recorder, argument) end
  if what == "buffer" or what == "param" then
    return borrow(recorder, "argument " .. #recorder.params + 1, argument)
  end
  if what == "texture" then
    local buffer <close> = argument.buffer
    return gpu.texture(stand_in(recorder, buffer, true), argument.options)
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
  if what == "texture" then
    local position, options = output(recorder, result.buffer), result.options
    return function(values) return gpu.texture(values[position], options) end
  end
  if what == "param" then
    table.insert(recorder.returned, result)
    return function() return calls.evaluate(graph, result) end
  end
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

---Calls `fn`, which may not change its tables, since a replay would not.
---@param fn function
---@param arguments table
---@return table results
local function call(fn, arguments)
  local before <close> = snapshot.take(arguments)
  local returned = table.pack(fn(table.unpack(arguments, 1, arguments.n)))
  local place, name = before:find_change()
  if place then
    probes.refuse(("a graphed function changed %s, but its Lua runs only once, so later calls "
      .. "would not: keep a buffer there and write %s:assign(...), or return the new value")
      :format(place, name))
  end
  return returned
end

---@param recorder gpugraph.Recorder
---@return boolean any
local function fix_unfollowed(recorder)
  local fixed, before = recorder.fixed, #recorder.fixed
  for _, position in ipairs(recorder.numbers) do
    if not calls.is_followed(recorder.graph, recorder.params[position], recorder.returned) then
      table.insert(fixed, position)
    end
  end
  return #fixed > before
end

---@param fn function
---@param fixed gpugraph.Fixed which may grow
---@param ... any
---@return gpugraph.Variant
local function record(fn, fixed, ...)
  local graph, arguments, results = new_graph(), table.pack(...), {}
  local recorder = {graph = graph, params = {}, outputs = {}, numbers = {}, returned = {},
    fixed = fixed}
  graph:record(function()
    for i = 1, arguments.n do arguments[i] = stand_in(recorder, arguments[i], false) end
    local returned = call(fn, arguments)
    local count = returned.n
    if kind(returned[count]) == "node" then count = count - 1 end
    for i = 1, count do results[i] = maker(recorder, returned[i], 0) end
  end)
  calls.seal(graph, recorder.params)
  if fix_unfollowed(recorder) then
    graph:close()
    return record(fn, fixed, ...)
  end
  return setmetatable({graph = graph, results = results, fixed = fixed, used = 0}, Variant)
end

---@param key string
---@param fixed gpugraph.Fixed?
---@param values any[]
---@return string
local function with_fixed(key, fixed, values)
  if not fixed then return key end
  for i = 1, #fixed do key = key .. ("#%q"):format(values[fixed[i]]) end
  return key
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
  local fixed_of = setmetatable({}, {__mode = "v"}) -- by signature, for as long as it has a variant
  return function(...)
    local key, values = signature(...)
    if not key then return fn(...) end
    local fixed = fixed_of[key]
    local found = variants[with_fixed(key, fixed, values)]
    if found and found.busy then return fn(...) end
    if not found then
      fixed = fixed or {}
      fixed_of[key] = fixed
      found = record(fn, fixed, ...)
      make_room(variants)
      variants[with_fixed(key, fixed, values)] = found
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
