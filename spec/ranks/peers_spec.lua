-- Two GPUs in one process. Where there is only one, a second context on it poses as the other.
local support = require "spec.support"

describe("two GPUs", function()
  it("copy to each other at once, in a graph that is patched, and in a loop", function()
    support.only_on "cuda"
    local output = support.output_of(support.run([[
      local near, far = gpu.full(1 << 16, 1), gpu.zeros(1 << 16, {device = "cuda:1"})
      print(far:copy_from(near)[-1], far.device)
      local g = gpu.graph(function()
        local y = gpu.param("y", near)
        gpu.while_(gpu.full(1, 1), function()
          far:copy_from(y):assign(far * 2)
          y:copy_from(far)
        end, {max = 5})
      end)
      local other = gpu.full(1 << 16, 3)
      g:replay()
      g:replay {y = other}
      print(near[-1], other[-1])]], {env = {GPUGRAPH_CUDA_TWIN = 1}}))
    assert.equal("1.0\tcuda:1\n32.0\t96.0\n", output)
  end)
end)
