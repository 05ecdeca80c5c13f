-- The workloads of cases/sorting.lua, with each element of their answers worked out in Lua.
local case = require "case"
local probe = require "probe"

local answers = {}

function answers.sort(n, i) return (string.unpack("f", string.pack("f", i - n // 2))) end

function answers.cumsum(_, i)
  local rest = (i + 1) % 251
  return rest * (rest - 1) // 2 - 125 * rest + i // 8 + 1
end

---@param name "sort"|"cumsum"
---@param n integer a power of two
---@return bench.Workload
return function(name, n)
  return {name = name, unit = "us", rounds = 9,
    expected = probe(n, function(i) return answers[name](n, i) end),
    cases = {case("gpugraph", "sorting.at_once", {name, n, 10}),
      case("assigned in a graph", "sorting.assigned", {name, n, 10}),
      case("CuPy", name, {n, 10}, {peer = "CuPy"})},
    targets = {{("`%s` of 2^26 floats"):format(name), to = "CuPy", at_most = 1.1}}}
end
