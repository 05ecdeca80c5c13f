-- The workloads of cases/sorting.lua, with each element of their answers worked out in Lua.
local case = require "case"
local probe = require "probe"

local answers = {}

function answers.sort(n, i, dtype)
  local whole = i - n // 2
  return dtype == "int32" and whole or (string.unpack("f", string.pack("f", whole)))
end

function answers.cumsum(_, i)
  local rest = (i + 1) % 251
  return rest * (rest - 1) // 2 - 125 * rest + i // 8 + 1
end

---@param name "sort"|"cumsum"
---@param n integer a power of two
---@param dtype "float32"|"int32"
---@return bench.Workload
return function(name, n, dtype)
  return {name = name, unit = "us", rounds = 9,
    expected = probe(n, function(i) return answers[name](n, i, dtype) end),
    cases = {case("gpugraph", "sorting.at_once", {name, n, 10, dtype}),
      case("assigned in a graph", "sorting.assigned", {name, n, 10, dtype}),
      case("CuPy", name, {n, 10, dtype}, {peer = "CuPy"})},
    targets = {{("`%s` of 2^26 `%s`"):format(name, dtype), to = "CuPy", at_most = 1.1}}}
end
