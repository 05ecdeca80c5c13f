-- Runs the corpus: kernels in the styles that people write, each with a reference in Lua.
local gpu = require "gpugraph"

local corpus = {cases = require "spec.cpu.corpus.cases"}

-- How far a float may be off, as a share of the largest expected value. Integers must be equal.
local TOLERANCES = {float16 = 1e-3, float32 = 1e-5, float64 = 1e-13}

function corpus.load(file) return gpu.module_file(("spec/cpu/corpus/%s.cu"):format(file)) end

-- Runs a case on the current device, with the same input every time.
function corpus.run(case, mod)
  math.randomseed(1)
  return case(mod)
end

-- Raises unless a buffer holds the expected values.
function corpus.compare(buffer, expected)
  local actual, largest = buffer:totable(), 0
  assert(#actual == #expected, ("%d values, not %d"):format(#actual, #expected))
  for _, value in ipairs(expected) do largest = math.max(largest, math.abs(value)) end
  assert(largest > 0, "the reference is all zeros")
  local allowed = largest * (TOLERANCES[buffer.dtype] or 0)
  for i, value in ipairs(expected) do
    local close = math.abs(actual[i] - value) <= allowed
    assert(close, ("element %d is %s, not %s"):format(i, actual[i], value))
  end
end

-- Like pairs, in alphabetical order.
function corpus.each(map)
  local keys, i = {}, 0
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return function()
    i = i + 1
    return keys[i], map[keys[i]]
  end
end

return corpus
