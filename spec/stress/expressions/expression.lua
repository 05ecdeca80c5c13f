-- An expression in the making. Each step is a line of Lua, which runs at once as it is added, and a
-- line of Python, which oracle.py gets with the step's result. The Lua can then be recorded whole.
local draw = require "spec.stress.expressions.draw"
local gpu = require "gpugraph"

local Expression = {}
Expression.__index = Expression

function Expression.new()
  return setmetatable({values = {}, lines = {}, transcript = {}, buffers = {gpu = gpu}}, Expression)
end

function Expression:__close()
  for _, value in ipairs(self.values) do self.buffers[value.name]:close() end
end

function Expression:source() return table.concat(self.lines, "\n") end

-- A view's elements are left out: the oracle makes the same view, and the next step reads it.
function Expression:report(value, python)
  local bytes = value.root == value and self.buffers[value.name]:bytes() or ""
  table.insert(self.transcript, ("%s\t%s\t%s\t%s\t%d\n"):format(value.name, python, value.dtype,
    table.concat(value.shape, " "), #bytes) .. bytes)
end

function Expression:add_value(name, python, of)
  local buffer = self.buffers[name]
  local value = {name = name, dtype = buffer.dtype, kind = draw.kind_of(buffer.dtype),
    shape = buffer.shape, count = #buffer, contiguous = buffer.is_contiguous,
    repeats = of and of.repeats}
  value.root = of and of.root or value
  table.insert(self.values, value)
  self:report(value, python)
  return value
end

function Expression:next_name() return "v" .. #self.values + 1 end

local function new_buffer(dtype, shape, bytes)
  local flat <close> = gpu.buffer(bytes, dtype)
  return flat:reshape(shape)
end

function Expression:input(dtype, shape, bytes)
  local name = self:next_name()
  table.insert(self.lines, ("-- %s is %s[%s]"):format(name, dtype, table.concat(shape, ", ")))
  self.buffers[name] = new_buffer(dtype, shape, bytes)
  local value = self:add_value(name, "")
  value.bytes = bytes
  return value
end

function Expression:run(line)
  table.insert(self.lines, line)
  assert(load(line, "=expression", "t", self.buffers))()
end

-- With `of`, the step is a view of that value.
function Expression:step(lua, python, of)
  local name = self:next_name()
  self:run(name .. " = " .. lua)
  return self:add_value(name, python, of)
end

-- A step that writes into `target`. All of the buffer that it views is checked.
function Expression:change(target, lua, python)
  self:run(lua)
  self:report(target.root, python)
end

-- Recording

-- Which NaN an operation gives depends on the order in which a compiler puts its operands.
local function same_but_for_nans(a, b)
  local parts = {complex64 = "float32", complex128 = "float64"}
  if not ("fc"):find(draw.kind_of(a.dtype)) then return false end
  local x <close> = gpu.buffer(a:bytes(), {dtype = parts[a.dtype] or a.dtype, device = "cpu"})
  local y <close> = gpu.buffer(b:bytes(), {dtype = x.dtype, device = "cpu"})
  local others = y:totable()
  for i, u in ipairs(x:totable()) do
    local v = others[i]
    if (u == u or v == v) and (u ~= v or 1 / u ~= 1 / v) then return false, i, u, v end
  end
  return true
end

local function compare(name, expected, actual, how)
  if expected:bytes() == actual:bytes() then return end
  local same, at, u, v = same_but_for_nans(expected, actual)
  if same then return end
  error(("%s has other bits %s than at once%s"):format(name, how,
    at and (": number %d is %s, not %s"):format(at, v, u) or ""), 0)
end

-- Records the steps over new inputs, and raises unless the inputs and the values that are `kept`
-- end as they did at once. A second replay shows whatever the first left in scratch memory.
-- `record` stands in for gpu.graph, if it is given.
function Expression:check_recorded(kept, optimize, record)
  local names, outputs, lines = {gpu = gpu}, {}, {self:source()}
  for _, value in ipairs(self.values) do
    if value.bytes then
      names[value.name] = gpu.empty(value.shape, value.dtype)
      outputs[value.name] = names[value.name]
    elseif kept[value] then
      outputs[value.name] = gpu.empty(value.shape, value.dtype)
      names["kept_" .. value.name] = outputs[value.name]
      table.insert(lines, ("kept_%s:assign(%s)"):format(value.name, value.name))
    end
  end
  local body = assert(load(table.concat(lines, "\n"), "=expression", "t", names))
  local graph <close> = (record or gpu.graph)(body, {optimize = optimize})
  for replay = 1, 2 do
    for _, value in ipairs(self.values) do
      local output = outputs[value.name]
      if output then output:copy_from(value.bytes or ("\1"):rep(output.nbytes)) end
    end
    graph:replay()
    for name, output in pairs(outputs) do
      compare(name, self.buffers[name], output,
        ("in replay %d with optimize = %s"):format(replay, optimize))
    end
  end
  for _, output in pairs(outputs) do output:close() end
end

return Expression
