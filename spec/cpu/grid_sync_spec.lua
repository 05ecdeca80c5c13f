local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local SOURCE = [[
  #include <cooperative_groups.h>
  namespace cg = cooperative_groups;

  // Each round moves every element one block down, so a block that ran ahead would show.
  __global__ void rotate(int *x, int rounds) {
    __shared__ int own;
    cg::grid_group grid = cg::this_grid();
    unsigned long long i = grid.thread_rank(), n = grid.size();
    if (cg::this_thread_block().thread_rank() == 0) own = grid.block_rank();
    for (int round = 0; round < rounds; round++) {
      int next = x[(i + blockDim.x * blockDim.y) % n];
      grid.sync();
      x[i] = own == grid.block_rank() ? next : -1;
      cg::sync(grid);
    }
  }
  __global__ void valid(int *out) { *out = cg::this_grid().is_valid(); }
  __global__ void leaves(int which) { if (blockIdx.x != which) cg::this_grid().sync(); }
  __global__ void overruns(int *x) {
    cg::this_grid().sync();
    x[blockIdx.x] = 1;
    cg::this_grid().sync();
  }
]]
local module = gpu.module(SOURCE)
local rotate = module:kernel "rotate"

local function rotated(n, by)
  local list = {}
  for i = 0, n - 1 do list[i + 1] = (i + by) % n end
  return list
end

--- What a script prints on the CPU, where `m` is the module.
local function on_cpu(code, check)
  return support.output_of(support.run(
    ("local gpu = require 'gpugraph'; local m = gpu.module(%q); %s"):format(SOURCE, code),
    {env = {GPUGRAPH_DEVICE = "cpu", GPUGRAPH_CHECK = check and "1" or "0",
      ASAN_OPTIONS = support.may_leak.ASAN_OPTIONS}}))
end

describe("a grid-wide sync", function()
  it("holds every block, each with its own shared memory", function()
    for _, config in ipairs {{1, 32, 32, 32}, {40, 3, 120, 3}, {{3, 2}, {32, 2}, 384, 64}} do
      local grid, block, n, each = table.unpack(config)
      local x = gpu.arange(n, "int32")
      rotate {grid = grid, block = block, cooperative = true} (x, 5)
      holds(x, rotated(n, 5 * each))
    end
  end)

  it("works in two branches of a graph at once", function()
    local x, y = gpu.arange(96, "int32"), gpu.arange(96, "int32")
    local g = gpu.graph(function()
      rotate {grid = 6, block = 16, cooperative = true} (x, 1)
      rotate {grid = 12, block = 8, cooperative = true} (y, 1)
    end)
    g:replay(4)
    holds(x, rotated(96, 64))
    holds(y, rotated(96, 32))
  end)

  it("is valid in a cooperative launch, and on the CPU in no other", function()
    local out = gpu.zeros(2, "int32")
    module:kernel "valid" {grid = 1, block = 1, cooperative = true} (out:narrow(1, 1))
    module:kernel "valid" {grid = 1, block = 1} (out:narrow(2, 1))
    assert.equal(1, out[1])
    if support.backend == "cpu" then assert.equal(0, out[2]) end
  end)

  it("refuses more blocks than fit at once", function()
    raises(function() rotate {grid = 5000, block = 1024, cooperative = true} (gpu.null, 0) end,
      "cooperative grid of 5000 blocks")
  end)

  it("faults on the CPU where a GPU would trap or hang", function()
    local try = "m:kernel 'leaves' {grid = 4, block = 2, cooperative = %s} (%d) "
      .. "print(pcall(gpu.sync))"
    support.contains(on_cpu(try:format(false, -1)), "cooperative = true")
    support.contains(on_cpu(try:format(true, 0)), "deadlock", "grid-wide sync")
    support.contains(on_cpu(try:format(true, 3)), "deadlock", "grid-wide sync")
  end)

  it("stops at check mode's first finding, and then goes on working", function()
    support.contains(on_cpu([[
      m:kernel "overruns" {grid = 8, block = 1, cooperative = true} (gpu.zeros(5, "int32"))
      print(pcall(gpu.sync))
      local x = gpu.arange(16, "int32")
      m:kernel "rotate" {grid = 8, block = 2, cooperative = true} (x, 3)
      print("first", x[1])]], true), "block (5, 0, 0)", "out-of-bounds write", "first\t6")
  end)
end)
