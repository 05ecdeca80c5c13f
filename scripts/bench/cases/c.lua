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

function c.tiny(count, length, n, replays)
  local x, y = gpu.full(n, 1), gpu.zeros {count, n}
  local graph = baseline.tiny(count, length, n, 1, x.address, y.address)
  return holding(common.accumulating(y, replays, replaying(graph, replays)), x)
end

function c.jacobi(n, sweeps, replays)
  local u, other = gpu.zeros {n, n}, gpu.zeros {n, n}
  local graph = baseline.jacobi(sweeps, n, u.address, other.address)
  return holding(common.accumulating(u, replays, replaying(graph, replays)), other)
end

function c.loop(passes)
  local x, y = common.small_pair()
  local left = gpu.zeros(1, "int32")
  local graph = baseline.loop(left.address, N, 1, x.address, y.address)
  local sampler = common.accumulating(y, passes, replaying(graph, 1))
  return holding(function()
    left:fill(passes)
    return sampler()
  end, x)
end

---@param record fun(x: integer, y: integer): userdata makes a graph from the operands' addresses
local function building(record)
  local x, y = common.small_pair()
  local graph
  return common.accumulating(y, 1, function()
    graph = record(x.address, y.address)
    graph:replay()
  end, function()
    local _ <close> = graph
    baseline.sync()
  end)
end

function c.build(length)
  return building(function(x, y) return baseline.mirrors(length, N, 1, y, x) end)
end

function c.build_saxpys(length)
  return building(function(x, y) return baseline.chain(length, N, 1, x, y) end)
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

-- Fewer blocks meet sooner but have more to do, so each size of block that fits gets a trial.
function c.resident_cg(n)
  local v, reset = common.poisson(n)
  local scalars = gpu.zeros(5, "float64") -- struct Scalars
  local mail = gpu.zeros({n * n + 1024, 2}, "int64") -- struct Letter, for the cells and the sums
  local function solve(cells)
    reset()
    mail:fill(0)
    scalars:copy_from {n * n, 1e-16 * n * n, 0, 0, 0}
    local fits
    local seconds = common.seconds(function()
      fits = baseline.resident_cg(cells, n, v.x.address, v.r.address, v.p.address, scalars.address,
        mail.address)
      baseline.sync()
    end)
    return fits and seconds / scalars[5] or math.huge, v.x:get(n // 2 + 1, n // 2 + 1)
  end
  local best, least = nil, math.huge
  for _, cells in ipairs {1, 2, 4, 8, 16} do
    local seconds = math.min(solve(cells), (solve(cells)))
    if seconds < least then best, least = cells, seconds end
  end
  assert(best, "the problem does not fit in this device's registers and shared memory")
  return function() return solve(best) end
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
