-- The workloads in gpugraph, written as a user would write them.
local common = require "cases.common"
local gpu = require "gpugraph"
local leapfrog = require "cases.leapfrog"
local paths = require "paths"

local N = common.SMALL
local saxpy = common.kernels:kernel "saxpy" {threads = N}
local mirror = common.kernels:kernel "mirror" {threads = N}

local ours = {}

local function replaying(graph, times)
  return function()
    graph:replay(times)
    gpu.sync()
  end
end

local function record_chain(length, x, y, options)
  return gpu.graph(function()
    for _ = 1, length do saxpy(N, 1, x, y) end
  end, options)
end

local function record_mirrors(length, x, y, options)
  return gpu.graph(function()
    for _ = 1, length // 2 do
      mirror(N, 1, y, x)
      mirror(N, 1, x, y)
    end
  end, options)
end

function ours.launch(burst)
  local x, y = common.small_pair()
  return common.accumulating(y, burst, function()
    for _ = 1, burst do saxpy(N, 1, x, y) end
  end)
end

function ours.patch(length, burst)
  local x, y = common.small_pair()
  local graph = gpu.graph(function()
    saxpy(N, gpu.param("a", 0), x, y)
    for _ = 2, length do saxpy(N, 1, x, y) end
  end)
  return common.accumulating(y, burst, function()
    for a = 1, burst do graph:replay {a = a} end
  end)
end

function ours.chain(length, replays, options)
  local x, y = common.small_pair()
  return common.accumulating(y, replays, replaying(record_chain(length, x, y, options), replays))
end

function ours.branches(count, length, threads, steps, replays, chained)
  local spin = common.kernels:kernel "spin" {threads = threads}
  local y = gpu.zeros {count, threads}
  local graph = gpu.graph(function()
    for branch = 1, count do
      for _ = 1, length do spin(steps, 1, 1, y:at(branch)) end
    end
  end)
  local nodes = graph.nodes
  for i = 2, chained and #nodes or 0 do nodes[i]:after(nodes[i - 1]) end
  return common.accumulating(y, replays, replaying(graph, replays))
end

function ours.chained_branches(count, length, threads, steps, replays)
  return ours.branches(count, length, threads, steps, replays, true)
end

function ours.tiny(count, length, n, replays, options)
  local row_saxpy = common.kernels:kernel "saxpy" {threads = n}
  local x, y = gpu.full(n, 1), gpu.zeros {count, n}
  local graph = gpu.graph(function()
    for branch = 1, count do
      for _ = 1, length do row_saxpy(n, 1, x, y:at(branch)) end
    end
  end, options)
  return common.accumulating(y, replays, replaying(graph, replays))
end

function ours.jacobi(n, sweeps, replays, options)
  local jacobi = common.kernels:kernel "jacobi" {threads = n * n}
  local u, other = gpu.zeros {n, n}, gpu.zeros {n, n}
  local graph = gpu.graph(function()
    for _ = 1, sweeps // 2 do
      jacobi(n, u, other)
      jacobi(n, other, u)
    end
  end, options)
  return common.accumulating(u, replays, replaying(graph, replays))
end

function ours.loop(passes, options)
  local x, y = common.small_pair()
  local left = gpu.zeros(1, "int32")
  local graph = gpu.graph(function()
    gpu.while_(left, function()
      saxpy(N, 1, x, y)
      gpu.map("left -= 1", {left = left})
    end)
  end, options)
  local sampler = common.accumulating(y, passes, replaying(graph, 1))
  return function()
    left:fill(passes)
    return sampler()
  end
end

local function building(record, length, options)
  local x, y = common.small_pair()
  local graph
  return common.accumulating(y, 1, function()
    graph = record(length, x, y, options)
    graph:replay()
  end, function()
    gpu.sync()
    graph:close()
    collectgarbage()
  end)
end

function ours.build(length, options) return building(record_mirrors, length, options) end
function ours.build_saxpys(length) return building(record_chain, length) end

function ours.cg(n, options)
  local laplace = common.kernels:kernel "laplace" {threads = n * n}
  local v, reset = common.poisson(n)
  local x, r, p, q = v.x, v.r, v.p, v.q
  local function scalar() return gpu.zeros(1, "float64") end
  local rr, next_rr, pq, alpha, beta = scalar(), scalar(), scalar(), scalar(), scalar()
  local going, iterations = gpu.zeros(1, "bool"), gpu.zeros(1, "int32")
  local graph = gpu.graph(function()
    gpu.while_(going, function()
      laplace(n, p, q)
      gpu.reduce("sum", "p * q", {p = p, q = q}, pq)
      gpu.map("alpha = rr / pq", {alpha = alpha, rr = rr, pq = pq})
      gpu.map("x = x + alpha * p", {x = x, alpha = alpha, p = p})
      gpu.map("r = r - alpha * q", {r = r, alpha = alpha, q = q})
      gpu.reduce("sum", "r * r", {r = r}, next_rr)
      gpu.map("beta = next_rr / rr; rr = next_rr; going = rr > limit",
        {beta = beta, next_rr = next_rr, rr = rr, going = going, limit = 1e-16 * n * n})
      gpu.map("p = r + beta * p", {p = p, r = r, beta = beta})
    end, {max = 10 * n, count = iterations})
  end, options)
  return function()
    reset()
    rr:fill(n * n)
    going:fill(true)
    local seconds = common.seconds(replaying(graph, 1))
    return seconds / iterations:item(), x:get(n // 2 + 1, n // 2 + 1)
  end
end

function ours.cold_merge(n) return common.cold("merge.lua", n) end

local function streaming(out, passes, pass)
  return common.accumulating(out, passes, function()
    for _ = 1, passes do pass() end
    gpu.sync()
  end)
end

function ours.map(n, passes)
  local x, y = common.sawteeth(gpu.empty(n), gpu.empty(n))
  local z = gpu.empty(n)
  return streaming(z, passes, function() gpu.map("z = a*x + y", {a = 2, x = x, y = y, z = z}) end)
end

function ours.sum(n, passes)
  local x, out = common.sawteeth(gpu.empty(n)), gpu.empty(1)
  return streaming(out, passes, function() gpu.reduce("sum", "x", {x = x}, out) end)
end

function ours.dot(n, passes)
  local x, y = common.sawteeth(gpu.empty(n), gpu.empty(n))
  local out = gpu.empty(1)
  return streaming(out, passes, function() gpu.reduce("sum", "x*y", {x = x, y = y}, out) end)
end

function ours.fuse(n, replays, options)
  local x, y = gpu.empty(n), gpu.empty(n)
  local graph = leapfrog(x, y, options)
  return function()
    common.sawteeth(x, y)
    return common.seconds(replaying(graph, replays)) / replays, common.total(y)
  end
end

function ours.cold_fuse(n) return common.cold("fuse.lua", n) end

-- The collector's past decides what it does next, so each sample has a process of its own.
function ours.frames(...) return common.cold("frames.lua", ...) end

function ours.allocate(bytes, burst)
  local device = gpu.device()
  return function()
    collectgarbage()
    gpu.sync()
    local before = device:memory().live
    local seconds = common.seconds(function()
      for _ = 1, burst do gpu.empty(bytes // 4):close() end
    end)
    local _ <close> = gpu.empty(bytes // 4)
    return seconds / burst, device:memory().live - before
  end
end

function ours.start()
  local command = paths.command(paths.program, paths.source .. "/fresh/start.lua")
  common.first_line(command) -- fills the cache
  return function()
    local seconds, line = common.first_line(command .. " warm")
    return seconds, tonumber(line)
  end
end

for _, name in ipairs {"chain", "tiny", "jacobi", "loop", "build", "cg", "fuse"} do
  ours["plain_" .. name] = function(...)
    local arguments = {...}
    arguments[#arguments + 1] = {optimize = false}
    return ours[name](table.unpack(arguments))
  end
end

return ours
