-- A long executable, which a GPU builds and launches in pieces.
local gpu = require "gpugraph"
local support = require "spec.support"

local step = gpu.module [[
  __global__ void step(int by, const unsigned *x, unsigned *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = (3 * x[63 - i] + by) % 1000003;
  }]]:kernel() {threads = 64, block = 32}

local LENGTH = 3600

local function expected(by)
  local value = 0
  for i = 1, LENGTH do value = (3 * value + by(i)) % 1000003 end
  return value
end

describe("a long graph", function()
  for what, branches in pairs {["one chain"] = 1, ["two chains side by side"] = 2} do
    it("keeps its order, and is patched anywhere, as " .. what, function()
      local ends = {}
      for i = 1, branches do ends[i] = {gpu.zeros(64, "uint32"), gpu.zeros(64, "uint32")} end
      local g = gpu.graph(function()
        for i = 1, LENGTH do
          for _, pair in ipairs(ends) do
            if i == 1 then pair[1]:fill(0) end
            step(i % 512 == 0 and gpu.param("by", 5) or i, pair[2 - i % 2], pair[1 + i % 2])
          end
        end
      end)
      for _, by in ipairs {5, 9} do
        g:replay({by = by}, 2)
        local value = expected(function(i) return i % 512 == 0 and by or i end)
        for _, pair in ipairs(ends) do support.holds(pair[1]:slice(63), {value, value}) end
      end
      assert.equal(1, g:stats().instantiations)
    end)
  end
end)
