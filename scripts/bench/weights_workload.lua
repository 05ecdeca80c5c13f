-- The workload of the weights in cases/saved.lua.
local case = require "case"

---@param quick boolean
---@return bench.Workload
return function(quick)
  local layers, width = quick and 2 or 48, quick and 8 or 768
  local sizes, sawtooth = {layers, width}, 0
  for i = 0, 4 * width * width - 1 do sawtooth = sawtooth + i % 251 / 256 end
  return {name = "weights", unit = "ms", rounds = 5,
    expected = layers * sawtooth + layers * (layers + 1) / 2 * 4 * width * (width + 1),
    cases = {case("gpugraph", "saved.gpugraph", sizes),
      case("`.safetensors`", "saved.safetensors", sizes),
      case("safetensors by mmap", "weights_by_mmap", sizes, {peer = "PyTorch"}),
      case("safetensors by pread", "weights_by_pread", sizes, {peer = "PyTorch"})},
    targets = {{"Loading a saved graph with 453 MB of weights", to = "best peer", at_most = 1},
      {"Loading those from a `.safetensors`", of = "`.safetensors`", to = "best peer",
        at_most = 1}}}
end
