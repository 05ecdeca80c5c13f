-- The workloads that need no GPU.
local common = require "cases.common"
local gpu = require "gpugraph"
local host = require "host"

local saxpy = common.kernels:kernel "saxpy"

local cpu = {}

function cpu.saxpy(n)
  local x, y = gpu.full(n, 1), gpu.empty(n)
  return common.accumulating(y, 1, function()
    saxpy {threads = n} (n, 2, x, y)
    gpu.sync()
  end)
end

function cpu.plain_loop(n)
  local x, y = gpu.full(n, 1), gpu.empty(n)
  return common.accumulating(y, 1, function() host.saxpy(n, 2, x.address, y.address) end)
end

function cpu.barrier(blocks, barriers)
  -- The threads count in turns, which without the barriers would come out of order.
  local relay = gpu.kernel [=[
    __global__ void relay(int barriers, float *counts) {
      for (int turn = 0; turn < barriers; turn++) {
        if (threadIdx.x == barriers - turn && counts[blockIdx.x] == turn) counts[blockIdx.x]++;
        __syncthreads();
      }
    }]=] {grid = blocks, block = 256}
  local counts = gpu.empty(blocks)
  return common.accumulating(counts, blocks * 256 * barriers, function()
    relay(barriers, counts)
    gpu.sync()
  end)
end

function cpu.cold_compile() return common.cold "compile.lua" end

-- The CPU's executable is counted too, which a GPU's driver would hold in its place.
function cpu.node_memory(nodes)
  local launch, x, y = saxpy {threads = 1, block = 1}, gpu.full(1, 1), gpu.zeros(1)
  launch(1, 0, x, y)
  return function()
    y:fill(0)
    collectgarbage()
    local before = host.heap()
    local graph <close> = gpu.graph(function()
      for _ = 1, nodes do launch(1, 1, x, y) end
    end)
    graph:replay()
    local result = y:item()
    collectgarbage()
    return (host.heap() - before) / nodes, result
  end
end

return cpu
