-- The workloads in C. gpugraph only lends the memory, resets it and reads the results.
local baseline = require "baseline"
local common = require "cases.common"
local gpu = require "gpugraph"
local paths = require "paths"

local N = common.SMALL
local cubin = paths.built .. "/baseline.cubin"
baseline.open(tonumber(gpu.device().name:match "%d+"), cubin)

local c = {}

-- A C graph does not keep its buffers alive, as one of gpugraph's would.
local function holding(sampler, ...)
  return setmetatable({...}, {__call = sampler})
end

local function replaying(graph, times)
  return function()
    graph:replay(times)
    baseline.sync()
  end
end

function c.launch(burst)
  local x, y = common.small_pair()
  return common.accumulating(y, burst, function()
    baseline.launches(burst, N, 1, x.address, y.address)
  end, baseline.sync)
end

function c.patch(length, burst)
  local x, y = common.small_pair()
  local graph = baseline.chain(length, N, 1, x.address, y.address)
  return holding(common.accumulating(y, burst, function() graph:sweep(burst) end, baseline.sync), x)
end

function c.chain(length, replays)
  local x, y = common.small_pair()
  local graph = baseline.chain(length, N, 1, x.address, y.address)
  return holding(common.accumulating(y, replays, replaying(graph, replays)), x)
end

function c.branches(count, length, threads, steps, replays)
  local y = gpu.zeros {count, threads}
  local graph = baseline.branches(count, length, threads, steps, y.address)
  return common.accumulating(y, replays, replaying(graph, replays))
end

function c.build(length)
  local x, y = common.small_pair()
  local graph
  return common.accumulating(y, 1, function()
    graph = baseline.chain(length, N, 1, x.address, y.address)
    graph:replay()
  end, function()
    local _ <close> = graph
    baseline.sync()
  end)
end

function c.cg(n)
  local v, reset = common.poisson(n)
  local scalars = gpu.zeros(5, "float64") -- struct Scalars
  local graph = baseline.cg(n, v.x.address, v.r.address, v.p.address, v.q.address, scalars.address)
  return function()
    reset()
    scalars:copy_from {n * n, 1e-16 * n * n, 0, 0, 0}
    local seconds = common.seconds(replaying(graph, 1))
    return seconds / scalars[5], v.x:get(n // 2 + 1, n // 2 + 1)
  end
end

function c.copy(n, passes)
  local x, y = common.sawteeth(gpu.empty(n)), gpu.empty(n)
  return common.accumulating(y, passes, function()
    baseline.copies(passes, y.address, x.address, x.nbytes)
    baseline.sync()
  end)
end

function c.allocate(bytes, burst)
  return function()
    local seconds = common.seconds(function() baseline.allocations(burst, bytes) end)
    return seconds / burst, baseline.in_use(bytes)
  end
end

function c.start()
  return function()
    local seconds, line = common.first_line(paths.command(paths.built .. "/start", cubin))
    return seconds, tonumber(line)
  end
end

return c
