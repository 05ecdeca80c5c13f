-- The CPU translates simple inline PTX. On a GPU, these check what the file expects.
local gpu = require "gpugraph"

describe("inline PTX", function()
  ---@param name string
  ---@param threads integer
  ---@param argument integer|gpugraph.Buffer
  local function check(name, threads, argument)
    local wrong = gpu.zeros(1, "int32")
    local kernel = gpu.module_file "spec/cpu/inline_ptx.cu":kernel(name)
    kernel {grid = 1, block = threads} (wrong, argument)
    assert.equal(0, wrong[1], "the line with a wrong result")
  end

  for name, threads in pairs {integers = 1, bits = 1, floats = 1, warp = 32} do
    it("computes: " .. name, function() check(name, threads, 0) end)
  end

  it("loads and stores", function()
    local cells = gpu.buffer({1, 2, 3, 4, 0, 0, 0, 0}, "uint32")
    check("memory", 1, cells)
    assert.same({111, 20, 30, 4, 4, 1, 255, 0}, cells:totable())
  end)
end)
