local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local module = gpu.module [[
  __global__ void geometry(int *out) {
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x + threadIdx.y + threadIdx.z) return;
    out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
    out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
  }
  __global__ void use_shared(int bytes, int *out) {
    __shared__ volatile int fixed[4];
    extern __shared__ unsigned char dynamic[];
    fixed[threadIdx.x] = 10 * threadIdx.x;
    dynamic[bytes - 1 - threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) *out = fixed[3] + dynamic[bytes - 4];
  }
  __global__ void indirect(unsigned long long from, unsigned long long to) {
    *(float *)to = *(const float *)from;
  }
  __global__ void old_copy(float *from, float *to) { *to = *from; }
]]
local geometry, use_shared = module:kernel "geometry", module:kernel "use_shared"
local indirect, old_copy = module:kernel "indirect", module:kernel "old_copy"

-- The grid and then the block that a configuration gives.
local function geometry_of(config)
  local out = gpu.zeros(6, "int32")
  geometry(config)(out)
  return out:totable()
end

describe("a launcher", function()
  it("can be used again, and ignores later changes to its table", function()
    local config, y = {threads = 2, block = 1}, gpu.zeros(3)
    local add = kernels.add(config)
    config.threads = 3
    for i = 1, 4 do add(3, i, y) end
    holds(y, {10, 10, 0})
  end)

  it("rounds threads up to whole default blocks", function()
    assert.same({4, 1, 1, 256, 1, 1}, geometry_of {threads = 1e3})
    assert.same({2, 3, 1, 16, 16, 1}, geometry_of {threads = {32, 33}})
    assert.same({2, 1, 3, 8, 8, 4}, geometry_of {threads = {9, 8, 9}})
  end)

  it("takes a grid and a block", function()
    assert.same({3, 1, 1, 256, 1, 1}, geometry_of {grid = 3})
    assert.same({2, 3, 4, 5, 6, 7}, geometry_of {grid = {2, 3, 4}, block = {5, 6, 7}})
    assert.same({4, 1, 1, 3, 1, 1}, geometry_of {threads = 10, block = 3})
  end)

  it("runs each thread once", function()
    local total = gpu.zeros(1, "int32")
    kernels.count_threads {grid = {7, 3, 2}, block = {8, 2, 3}} (total)
    assert.equal(7 * 3 * 2 * 48, total:item())
  end)

  it("does nothing over zero threads", function()
    for _, config in ipairs {{threads = 0}, {grid = 0}, {threads = {4, 0}}} do
      assert.same({0, 0, 0, 0, 0, 0}, geometry_of(config))
    end
  end)

  it("can be cooperative", function()
    assert.same({1, 1, 1, 32, 1, 1}, geometry_of {grid = 1, block = 32, cooperative = true})
  end)

  it("can form clusters, which must divide the grid", function()
    support.only_on "cuda"
    if gpu.device().attributes.compute_capability_major < 9 then support.skip "no clusters" end
    assert.same({4, 1, 1, 32, 1, 1}, geometry_of {grid = 4, block = 32, cluster = 2})
    raises(function() geometry_of {grid = 3, block = 32, cluster = 2} end, "cluster")
  end)

  local refusals = {
    {"no size", {}, "threads", "grid"},
    {"both sizes", {threads = 1, grid = 1}, "threads", "grid"},
    {"a misspelt option", {thread = 1}, "thread", "threads"},
    {"a negative size", {threads = -1}, "threads", "-1"},
    {"a fraction", {grid = 1.5}, "grid", "1.5"},
    {"four axes", {grid = {1, 1, 1, 1}}, "grid"},
    {"an empty block", {grid = 1, block = 0}, "block"},
    {"too long a block", {grid = 1, block = 1025}, "1025", "1024"},
    {"too large a block", {grid = 1, block = {64, 32}}, "1024"},
    {"too deep a block", {grid = 1, block = {1, 1, 65}}, "65", "64"},
    {"too high a grid", {grid = {1, 65536}}, "65536", "65535"},
    {"a grid that wraps 32 bits", {grid = (1 << 32) + 1}, "grid"},
    {"threads that wrap 32 bits", {threads = (1 << 40) + 1}},
    {"negative shared memory", {grid = 1, shared = -4}, "shared"},
  }
  for _, case in ipairs(refusals) do
    it("refuses " .. case[1], function()
      raises(function() geometry_of(case[2]) end, table.unpack(case, 3))
    end)
  end
end)

describe("dynamic shared memory", function()
  local function launch_with(kernel, bytes, out)
    return kernel {grid = 1, block = 4, shared = bytes} (bytes, out)
  end

  it("opts in above 48 KiB, counting the static bytes", function()
    for _, bytes in ipairs {64, 49152, 65536} do
      local out = gpu.zeros(1, "int32")
      launch_with(use_shared, bytes, out)
      assert.equal(33, out:item())
    end
  end)

  it("opts in when a node is edited", function()
    local out = gpu.zeros(1, "int32")
    use_shared.max_dynamic_shared_size_bytes = 1024
    local g = gpu.graph(function() launch_with(use_shared, 64, out) end)
    g:replay()
    for _, bytes in ipairs {49152, 65536} do
      g.nodes[1]:configure {shared = bytes}
      g.nodes[1]:set {bytes = bytes}
      out:fill(0)
      g:replay()
      assert.equal(33, out:item())
    end
  end)

  it("is refused past the device's limit, with both numbers", function()
    local limit = gpu.device().attributes.max_shared_memory_per_block_optin
    local out = gpu.zeros(1, "int32")
    raises(function() launch_with(use_shared, 1000000, out) end, "10000", tostring(limit))
    raises(function() launch_with(use_shared, limit, out) end, "shared")
    launch_with(use_shared, limit - 16, out)
    assert.equal(33, out:item())
  end)
end)

describe("reads= and writes=", function()
  it("order memory that is reached by address, and keep it alive", function()
    local out = gpu.zeros(1)
    local g = gpu.graph(function()
      local from, to = gpu.param("from", gpu.full(1, 5)), gpu.param("to", out)
      local x, y = gpu.empty(1), gpu.empty(1)
      kernels.launch.slow_copy(x, from)
      indirect {grid = 1, block = 1, reads = {x}, writes = {y}} (x.address, y.address)
      to:copy_from(y)
    end)
    support.collect()
    local bystanders = {gpu.full(1, 9), gpu.full(1, 9)}
    g:replay()
    holds(out, {5})
    for _, bystander in ipairs(bystanders) do holds(bystander, {9}) end
  end)

  it("let kernels without const run in parallel, by a parameter's name", function()
    local x, y, z = gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)
    local function twice(config)
      return gpu.graph(function()
        old_copy(config)(x, y)
        old_copy(config)(x, z)
      end)
    end
    support.has_edges(twice {grid = 1}, {{}, {1}})
    support.has_edges(twice {grid = 1, reads = {"from"}}, {{}, {}})
  end)

  it("refuse what is neither a buffer nor a parameter", function()
    local x = gpu.zeros(1)
    raises(function() old_copy {grid = 1, reads = {"frm"}} (x, x) end, "frm", "from")
    raises(function() old_copy {grid = 1, writes = {3}} (x, x) end, "writes")
    raises(function() old_copy {grid = 1, reads = true} (x, x) end, "reads")
  end)
end)
