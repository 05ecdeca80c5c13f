-- Each example checks its own answer, and says so last.
local gpu = require "gpugraph"
local support = require "spec.support"

local function run(name, size)
  local path = ("scripts/examples/%s.lua"):format(name)
  local output = support.output_of(support.gpugraph {path, size})
  support.contains(output:match "[^\n]*\n$", "The result is right, on " .. gpu.device().name)
  return output
end

describe("the example", function()
  it("conjugate_gradient agrees with a direct solve", function()
    support.contains(run("conjugate_gradient", 256), "470 iterations", "middle 4865.736166")
  end)

  it("features has parallel branches", function()
    local output = run("features", 50)
    local function count(pattern) return select(2, output:gsub(pattern, "")) end
    assert.same({2, 3, 2}, {count "waits for {1}", count "waits for {2}", count "waits for {6}"})
  end)

  local sizes = {conjugate_gradient = 21, reaction_diffusion = 40, option_pricing = 20000,
    neural_network = 128, tiled_matmul = 70}
  for name, size in pairs(sizes) do
    it(name .. " gets the right result", function() run(name, size) end)
  end
end)
