-- Checks many results of operations on arrays at the cost of one compile, by recording them all
-- into a graph.
local assert = require "luassert"
local gpu = require "gpugraph"

local results = {}

local function agree(got, expected, tolerance)
  if type(expected) == "table" then
    for i = 1, #expected do
      if not agree(got[i], expected[i], tolerance) then return false end
    end
    return #got == #expected
  end
  if got == expected or (got ~= got and expected ~= expected) then return true end
  return tolerance ~= nil and math.abs(got - expected) / math.max(1, math.abs(expected)) < tolerance
end

-- Asserts that the buffers in the table that `fn` returns hold what `expected` has at those keys.
function results.gives(fn, expected, tolerance)
  local kept = {}
  gpu.graph(function()
    for key, result in pairs(fn()) do
      kept[key] = gpu.empty(result.shape, result.dtype):assign(result)
    end
  end):replay()
  for key, values in pairs(expected) do
    local got = kept[key]:totable()
    if not agree(got, values, tolerance) then assert.same(values, got, "result " .. key) end
  end
end

-- Asserts what methods give for a buffer of one element. `expected` has an element for each name.
function results.methods_give(x, expected, tolerance)
  local names, lists = {}, {}
  for name in pairs(expected) do names[#names + 1] = name end
  table.sort(names)
  for i, name in ipairs(names) do lists[i] = {expected[name]} end
  results.gives(function()
    local made = {}
    for i, name in ipairs(names) do made[i] = x[name](x) end
    return made
  end, lists, tolerance)
end

return results
