-- GPUGRAPH_MISUSE_ROUNDS makes this longer, and GPUGRAPH_MISUSE_SEED makes it another.
local support = require "spec.support"

local seed = os.getenv "GPUGRAPH_MISUSE_SEED" or "1"
local rounds = os.getenv "GPUGRAPH_MISUSE_ROUNDS" or "100"

describe("every public name", function()
  it("returns or raises, whatever it is given and wherever it is called; seed " .. seed, function()
    local result = support.gpugraph(
      {support.root .. "/spec/stress/misuse/run.lua", support.root, seed, rounds},
      {cwd = support.temp_dir(), timeout = 120 + tonumber(rounds)})
    local names, returned =
      support.output_of(result):match "(%d+) names, of which (%d+) also returned"
    assert(tonumber(returned) > names / 2, "too few calls got past the checks of their arguments")
  end)
end)
