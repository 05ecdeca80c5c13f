-- The workload of cases/gpt2.lua.
local case = require "case"

-- The sizes are the words, the width and the layers of the model, the tokens of the prompt, and
-- those that follow. `sum` is of the tokens that NumPy chooses in float64, each times its place.
local FULL = {sizes = {50257, 768, 12, 96, 64}, sum = 55978649}
local SMALL = {sizes = {301, 64, 1, 12, 8}, sum = 4198}

---@param quick boolean
---@return bench.Workload
return function(quick)
  local model = quick and SMALL or FULL
  return {name = "gpt2", unit = "us", rounds = 9, expected = model.sum,
    cases = {case("gpugraph", "gpt2.token", model.sizes),
      case("PyTorch", "gpt2", model.sizes, {peer = "PyTorch"})},
    targets = {{"A GPT-2 token, `float32`", to = "PyTorch", at_most = 0.6}}}
end
