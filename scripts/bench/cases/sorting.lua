-- A sort and a cumsum of one long row. Each checks the probes of its output.
local common = require "cases.common"
local gpu = require "gpugraph"
local probe = require "probe"

local inputs = {
  -- Each whole number from -n / 2 up, shuffled: every step is one to one modulo a power of two.
  sort = [[long long j = i * 40503ll % n;
    x = (j ^ j >> 9) * 2654435761ll % n - n / 2]],
  -- Every partial sum is exact in float32, whatever the order.
  cumsum = "x = i % 251 - 125 + (i % 8 == 0)",
}

local function input(name, n, dtype)
  local x = gpu.empty(n, dtype)
  gpu.map(inputs[name], {x = x, n = n})
  return x
end

---@param passes integer
---@param work fun(): gpugraph.Buffer
local function producing(passes, work)
  return function()
    local y
    local seconds = common.seconds(function()
      for _ = 1, passes do y = work() end
      gpu.sync()
    end)
    local result = probe(#y, function(i) return y[i + 1] end)
    y:fill(0)
    gpu.sync()
    return seconds / passes, result
  end
end

local sorting = {}

---Each pass makes a new buffer, as CuPy's does.
function sorting.at_once(name, n, passes, dtype)
  local x, y = input(name, n, dtype), gpu.empty(0)
  return producing(passes, function()
    y:close()
    y = x[name](x)
    return y
  end)
end

---This also copies the result from its temporary.
function sorting.assigned(name, n, passes, dtype)
  local x, y = input(name, n, dtype), gpu.empty(n, dtype)
  local graph = gpu.graph(function() y:assign(x[name](x)) end)
  return producing(passes, function()
    graph:replay()
    return y
  end)
end

return sorting
