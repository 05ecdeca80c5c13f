-- The workloads on arrays, as expressions in a graph. Each checks the probes of its output.
local common = require "cases.common"
local gpu = require "gpugraph"
local probe = require "probe"

local arrays = {}

---A sampler of `y:assign(expression(x))`, where x is a sawtooth matrix.
---@param rows integer
---@param columns integer
---@param passes integer
---@param shape integer[] of y
---@param expression fun(x: gpugraph.Buffer): gpugraph.Buffer
local function assigning(rows, columns, passes, shape, expression)
  local x, y = common.sawteeth(gpu.empty {rows, columns}), gpu.empty(shape)
  local graph = gpu.graph(function() y:assign(expression(x)) end)
  return function()
    y:fill(0)
    local seconds = common.seconds(function()
      for _ = 1, passes do graph:replay() end
      gpu.sync()
    end)
    return seconds / passes, probe(#y, function(i) return y[i + 1] end)
  end
end

function arrays.softmax(rows, columns, passes)
  return assigning(rows, columns, passes, {rows, columns}, function(x) return x:softmax() end)
end

function arrays.layer_norm(rows, columns, passes)
  local gain, bias = common.sawteeth(gpu.empty(columns), gpu.empty(columns))
  local along = {axis = 2, keepdims = true}
  return assigning(rows, columns, passes, {rows, columns}, function(x)
    return (x - x:mean(along)) * (x:var(along) + 1e-5):rsqrt() * gain + bias
  end)
end

function arrays.column_sums(rows, columns, passes)
  return assigning(rows, columns, passes, {columns}, function(x) return x:sum(1) end)
end

function arrays.row_sums(rows, columns, passes)
  return assigning(rows, columns, passes, {rows}, function(x) return x:sum(2) end)
end

function arrays.transpose(rows, columns, passes)
  return assigning(rows, columns, passes, {columns, rows}, function(x) return x:transpose() end)
end

function arrays.stencil(rows, columns, passes)
  local before, inner, after = {1, -3}, {2, -2}, {3, -1}
  return assigning(rows, columns, passes, {rows - 2, columns - 2}, function(x)
    return 4 * x[{inner, inner}] - x[{before, inner}] - x[{after, inner}]
      - x[{inner, before}] - x[{inner, after}]
  end)
end

function arrays.gather(rows, columns, passes)
  local list = {}
  for i = 1, rows do list[i] = (i - 1) * 10007 % rows end
  local indices = gpu.buffer(list, "int32")
  return assigning(rows, columns, passes, {rows, columns}, function(x) return x:take(indices) end)
end

-- The results are left to the collector, as a user would leave them.
function arrays.operator(burst)
  local x, y = gpu.full(common.SMALL, 1), gpu.full(common.SMALL, 2)
  return function()
    local z = x
    local seconds = common.seconds(function()
      for _ = 1, burst do z = z + y end
    end)
    return seconds / burst, common.total(z)
  end
end

function arrays.cold_softmax(rows, columns) return common.cold("softmax.lua", rows, columns) end

---The measure is the bytes that a residual network's temporaries hold. Each layer adds 1.
function arrays.network(layers, batch, width)
  local x, y = gpu.zeros {batch, width}, gpu.empty {batch, width}
  local weights = gpu.full({width, width}, 1 / width)
  local graph = gpu.graph(function()
    local h = x
    for _ = 1, layers do h = h + (h:matmul(weights) + 1):clip(0, 1):matmul(weights) end
    y:assign(h)
  end)
  return function()
    graph:replay()
    return graph:stats().temporary_bytes, common.total(y) / #y
  end
end

return arrays
