-- These take all of a GPU's memory for a moment, so scripts/test runs nothing beside them.
local gpu = require "gpugraph"
local support = require "spec.support"

local device, MiB = gpu.device(), 1 << 20

---Leaves all of the card's free memory in the pool. Any new buffer would empty that again.
local function fill_pool()
  support.collect()
  local held, size = {}, 16384 * MiB
  while size >= 2 * MiB do
    local fits, buffer = pcall(gpu.empty, size, "uint8")
    if fits then table.insert(held, buffer) else size = size // 2 end
  end
  for _, buffer in ipairs(held) do buffer:close() end
  assert.is_true(device:memory().cached > 1024 * MiB)
end

---The driver sets local memory aside for every thread that the card can hold, when a kernel needs
---more than any before it.
---@param count integer
local function with_local_floats(count)
  return gpu.kernel(([[
    __global__ void spill(int at, float *y) {
      volatile float own[%d];
      for (int i = 0; i < %d; i++) own[i] = i;
      *y = own[at];
    }]]):format(count, count)) {grid = 1, block = 1}
end

describe("once the pool holds the whole card #huge #alone", function()
  it("a kernel with local memory launches", function()
    support.only_on "cuda"
    local spill, y = with_local_floats(1024), gpu.zeros(1)
    fill_pool()
    spill(7, y)
    support.holds(y, {7})
  end)

  it("a graph is built, and patched", function()
    support.only_on "cuda"
    local spill, y = with_local_floats(2048), gpu.zeros(1)
    local g = gpu.graph(function()
      local at = gpu.param("at", 8)
      for _ = 1, 500 do spill(at, y) end
    end)
    fill_pool()
    g:replay()
    support.holds(y, {8})
    fill_pool()
    g:replay {at = 9}
    support.holds(y, {9})
  end)

  it("a module loads", function()
    support.only_on "cuda"
    fill_pool()
    local module = gpu.module "__device__ float large[1 << 24]; __global__ void k() { *large = 1; }"
    assert.equal(1 << 24, #module:global "large")
  end)

  it("cuBLAS starts, and multiplies", function()
    support.only_on "cuda"
    local a, out = gpu.full({64, 64}, 2), gpu.zeros {64, 64}
    fill_pool()
    gpu.matmul(a, a, out)
    assert.equal(256, out[#out])
  end)

  it("streams and events are made", function()
    support.only_on "cuda"
    local y, streams = gpu.zeros(1), {}
    fill_pool()
    for i = 1, 64 do
      streams[i] = gpu.stream()
      gpu.use(streams[i], function()
        y:fill(i)
        gpu.event():record()
      end)
    end
    support.holds(y, {64})
  end)
end)
