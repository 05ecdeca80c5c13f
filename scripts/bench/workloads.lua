-- What is measured, who takes part, the answers that all of them must give, and the targets.

---@class bench.Case
---@field label string
---@field request string a function of cases/ or of a peer, and its arguments
---@field samples number[]
---@field peer string?
---@field failure string?
---@field rounds integer? fewer than the workload's
---@field cold boolean? this and the next two override the workload's
---@field expected number?
---@field bytes integer?

---@class bench.Target
---@field [1] string the row's title
---@field of string? a case's label; "gpugraph" by default
---@field to string? a case's label or "best peer"; without it the limit is in the workload's unit
---@field at_most number?
---@field at_least number?

---@class bench.Workload
---@field name string
---@field unit string
---@field rounds integer
---@field cases bench.Case[]
---@field targets bench.Target[]
---@field expected number
---@field tolerance number? relative
---@field bytes integer? moved by one pass, which makes the measure a rate
---@field cold boolean? it has no round to warm up
---@field on_cpu boolean?
---@field anywhere boolean? it runs on the CPU if there is no GPU

local array_workloads = require "array_workloads"
local case = require "case"
local libraries = require "library_workloads"

local SMALL = 1024 -- the floats that a saxpy works on

---gpugraph, the named peers, and any further cases.
---@return bench.Case[]
local function lineup(name, numbers, peers, ...)
  local cases = {case("gpugraph", "ours." .. name, numbers), ...}
  for _, peer in ipairs(peers) do
    cases[#cases + 1] = case(peer, name, numbers, {peer = peer, rounds = peers.rounds})
  end
  return cases
end

local function versus_c(name, numbers, peers, ...)
  return lineup(name, numbers, peers, case("C", "c." .. name, numbers), ...)
end

local function unoptimized(name, numbers, fields)
  return case("optimize = false", "ours.plain_" .. name, numbers, fields)
end

---The sum of f(x[i], y[i]) over the two sawtooth patterns that the large buffers hold.
local function sawtooth_sum(n, f)
  local period, sum = 251 * 127, 0
  for i = 0, math.min(n, period) - 1 do
    sum = sum + f(i % 251 / 256, i % 127 / 128) * ((n - 1 - i) // period + 1)
  end
  return sum
end

---Element [n/2][n/2] of the Poisson problem's exact solution, from its sine series.
local function poisson_centre(n)
  local weights, eigenvalues, sum = {}, {}, 0
  for k = 1, n, 2 do
    local angle = k * math.pi / (n + 1)
    weights[k] = 2 / (n + 1) / math.tan(angle / 2) * math.sin(angle * (n // 2 + 1))
    eigenvalues[k] = 4 * math.sin(angle / 2) ^ 2
  end
  for k = 1, n, 2 do
    for l = 1, n, 2 do sum = sum + weights[k] * weights[l] / (eigenvalues[k] + eigenvalues[l]) end
  end
  return sum
end

---The sum of an n by n grid after sweeps of `jacobi` from zeros, likewise.
local function jacobi_total(n, sweeps)
  local weights, cosines, sum = {}, {}, 0
  for k = 1, n, 2 do
    local angle = k * math.pi / (n + 1)
    weights[k], cosines[k] = 2 / (n + 1) / math.tan(angle / 2) ^ 2, math.cos(angle)
  end
  for k = 1, n, 2 do
    for l = 1, n, 2 do
      local decay = (cosines[k] + cosines[l]) / 2
      sum = sum + weights[k] * weights[l] * (1 - decay ^ sweeps) / (1 - decay)
    end
  end
  return sum
end

local function leapfrog(x, y, pairs_of_maps)
  for _ = 1, pairs_of_maps do
    y = y + 0.125 * x
    x = x - 0.125 * y
  end
  return y
end

local function launch(burst)
  return {name = "launch", unit = "us", rounds = 101, expected = SMALL * burst,
    cases = versus_c("launch", {burst}, {"CuPy", "cuda.core", "PyTorch", "JAX", rounds = 11}),
    targets = {{"Host time per launch", to = "C", at_most = 1.10}}}
end

local function patch(burst)
  return {name = "patch", unit = "us", rounds = 101,
    expected = SMALL * (burst * (burst + 1) // 2 + 9 * burst),
    cases = versus_c("patch", {10, burst}, {"CuPy", rounds = 11}),
    targets = {{"Change one argument and replay 10 nodes, host time", to = "C", at_most = 1.25}}}
end

local function chain(replays)
  local numbers = {100, replays}
  return {name = "chain", unit = "us", rounds = 21, expected = SMALL * 100 * replays,
    cases = versus_c("chain", numbers, {"CuPy", "cuda.core", "PyTorch"},
      unoptimized("chain", numbers)),
    targets = {{"Replay a chain of 100 kernels", to = "C", at_most = 0.25}}}
end

local function branches(threads, steps, replays)
  local numbers = {32, 8, threads, steps, replays}
  return {name = "branches", unit = "us", rounds = 15,
    expected = 32 * 8 * threads * steps * replays,
    cases = versus_c("branches", numbers, {"CuPy", "cuda.core", rounds = 5},
      case("one chain", "ours.chained_branches", numbers)),
    targets = {{"32 branches × 8 kernels", to = "C", at_most = 1.05},
      {"The same nodes in one chain", of = "one chain", to = "gpugraph", at_least = 8}}}
end

local function tiny(n, replays)
  local numbers = {32, 8, n, replays}
  return {name = "tiny", unit = "us", rounds = 21, expected = 32 * 8 * n * replays,
    cases = versus_c("tiny", numbers, {}, unoptimized("tiny", numbers)),
    targets = {{"32 branches × 8 saxpys on 4,096 floats", to = "C", at_most = 0.5}}}
end

local function jacobi(n, replays)
  local numbers = {n, 100, replays}
  return {name = "jacobi", unit = "us", rounds = 21, tolerance = 1e-5,
    expected = jacobi_total(n, 100 * replays),
    cases = versus_c("jacobi", numbers, {}, unoptimized("jacobi", numbers)),
    targets = {{"100 Jacobi sweeps on 256², with `__restrict__`", to = "C", at_most = 0.88}}}
end

local function loop(passes)
  return {name = "loop", unit = "us", rounds = 15, expected = SMALL * passes,
    cases = versus_c("loop", {passes}, {}, unoptimized("loop", {passes})),
    targets = {{"A loop's pass of one saxpy and a countdown", to = "C", at_most = 0.35}}}
end

local function build(nodes)
  local function tenfold(label, name)
    return case(label, name, {10 * nodes}, {expected = SMALL * 10 * nodes, rounds = 3, cold = true})
  end
  return {name = "build", unit = "ms", rounds = 21, expected = SMALL * nodes,
    cases = versus_c("build", {nodes}, {"CuPy", "cuda.core", rounds = 3},
      tenfold("100,000", "ours.build"), tenfold("C at 100,000", "c.build"),
      unoptimized("build", {nodes}), case("saxpys that can merge", "ours.build_saxpys", {nodes}),
      case("those in C", "c.build_saxpys", {nodes})),
    targets = {
      {"Record, instantiate and launch 10,000 nodes that cannot merge", to = "C", at_most = 1.25},
      {"The same, 100,000 nodes", of = "100,000", to = "gpugraph", at_most = 13}}}
end

local function cg(n, limit)
  return {name = "cg", unit = "us", rounds = 7, expected = poisson_centre(n), tolerance = 1e-7,
    cases = versus_c("cg", {n}, {"PyTorch", "JAX", rounds = 3},
      case("resident C", "c.resident_cg", {n}), unoptimized("cg", {n}, {rounds = 3})),
    targets = {{("Conjugate gradient per iteration, %d²"):format(n), to = "C", at_most = limit}}}
end

local function cold_merge(n)
  return {name = "cg", unit = "s", rounds = 3, cold = true, expected = poisson_centre(n),
    tolerance = 1e-7, cases = lineup("cold_merge", {n}, {}),
    targets = {{"What merging adds to its first solve, cache cold", at_most = 0.3}}}
end

local function copy(floats, passes)
  return case("copy", "c.copy", {floats, passes},
    {expected = sawtooth_sum(floats, function(x) return x end)})
end

local function streaming(name, n, arrays, tolerance, f)
  local ceiling = copy(n, 10)
  ceiling.bytes = 8 * n
  return {name = name, unit = "TB/s", rounds = 9, bytes = 4 * n * arrays,
    expected = sawtooth_sum(n, f), tolerance = tolerance,
    cases = lineup(name, {n, 10}, {"CuPy", "PyTorch", "JAX"}, ceiling),
    targets = {{("`%s` over 2^28 floats"):format(name), to = "best peer", at_least = 0.97},
      {("`%s`, as a share of a copy"):format(name), to = "copy", at_least = 0.90}}}
end

-- The maps read and write both buffers, as a copy of twice their length does.
local function fuse(n)
  local numbers = {n, 10}
  return {name = "fuse", unit = "us", rounds = 9, tolerance = 1e-4,
    expected = sawtooth_sum(n, function(x, y) return leapfrog(x, y, 80) end),
    cases = lineup("fuse", numbers, {"PyTorch", "JAX"}, copy(2 * n, 10),
      unoptimized("fuse", numbers, {rounds = 2})),
    targets = {{"16 dependent maps on 2^26 floats", to = "copy", at_most = 1.10}}}
end

local function cold_fuse(n)
  return {name = "fuse", unit = "s", rounds = 2, cold = true, tolerance = 1e-5,
    expected = leapfrog(1, 1, 8), cases = lineup("cold_fuse", {n}, {}),
    targets = {{"Their first replay, cache cold", at_most = 0.3}}}
end

local function allocate(burst)
  return {name = "allocate", unit = "us", rounds = 21, expected = 1 << 20,
    cases = versus_c("allocate", {1 << 20, burst}, {"CuPy", "PyTorch"}),
    targets = {{"Allocate and close 1 MiB", to = "C", at_most = 1}}}
end

local function start()
  return {name = "start", unit = "ms", rounds = 7, cold = true, expected = 8,
    cases = versus_c("start", {}, {"CuPy", "cuda.core", rounds = 1},
      case("saved", "saved.start", {})),
    targets = {{"Process start to first result, without NVRTC", to = "C", at_most = 1.15},
      {"The same from a saved graph, in C", of = "saved", to = "C", at_most = 1.15}}}
end

local function frames(title, work, mode, mebibytes, length)
  local function timing(label, clock)
    return case(label, "ours.frames", {work, mode, clock, mebibytes, length})
  end
  return {name = "frames", unit = "ms", rounds = 1, cold = true, anywhere = true, expected = length,
    cases = {timing("gpugraph", "ours"), timing("longest whole frame", "whole")},
    targets = {{"Longest stall by our collecting: " .. title, at_most = 5}}}
end

local function on_cpu(name, numbers, workload, ...)
  workload.name, workload.on_cpu = workload.name or "cpu", true
  workload.cases = {case("gpugraph", "cpu." .. name, numbers), ...}
  return workload
end

local function ranks(n, iterations, solves)
  return {name = "ranks", unit = "ms", rounds = 5, cold = true, on_cpu = true,
    expected = 3 * 2.0 ^ iterations,
    cases = {case("gpugraph", "ranks.ours", {n, iterations, solves}),
      case("C", "ranks.from_c", {n, iterations, solves, "plain"}),
      case("C for several threads", "ranks.from_c", {n, iterations, solves, "threads"}),
      case("C with blocking calls", "ranks.from_c", {n, iterations, solves, "blocking"})},
    targets = {{"Two CPU ranks: the collectives of a solve", to = "C", at_most = 1.2}}}
end

---@param quick boolean sizes that the CPU back end gets through in seconds
---@return bench.Workload[]
return function(quick)
  local function size(full, small) return quick and small or full end
  local large, floats, nodes = size(1 << 28, 40000), size(1 << 24, 1 << 16), size(100000, 1000)
  local blocks = size(256, 4)
  local heap, view_frames, temporary_frames = size(200, 2), size(40000, 50), size(2000, 20)
  return {
    launch(size(500, 20)),
    patch(size(100, 5)),
    chain(size(20, 2)),
    branches(size(4096, 256), size(2000, 3), size(10, 1)),
    tiny(size(4096, 512), size(20, 2)),
    jacobi(size(256, 32), size(10, 1)),
    loop(size(1000, 10)),
    build(nodes // 10),
    on_cpu("node_memory", {nodes}, {name = "memory", unit = "B", rounds = 1, cold = true,
      expected = nodes, targets = {{"Host memory per node, of 100,000", at_most = 1024}}}),
    cg(size(256, 8), 0.85),
    cg(size(1024, 16), 1.0),
    cold_merge(size(256, 8)),
    streaming("map", large, 3, 0, function(x, y) return 2 * x + y end),
    streaming("sum", large, 1, 1e-4, function(x) return x end),
    streaming("dot", large, 2, 1e-4, function(x, y) return x * y end),
    fuse(large // 4),
    cold_fuse(large // 4),
    allocate(size(1000, 10)),
    start(),
    frames("64 views a frame, incremental", "views", "incremental", heap, view_frames),
    frames("the same, generational", "views", "generational", heap, view_frames),
    frames("4 MiB a frame, incremental", "temporary", "incremental", heap, temporary_frames),
    frames("the same, beside one long list", "temporary", "flat", heap, temporary_frames),
    frames("4 MiB a frame, generational", "temporary", "generational", heap, temporary_frames),
    frames("the same, just after the heap grew", "temporary", "grown", heap, temporary_frames),
    on_cpu("saxpy", {floats}, {unit = "ms", rounds = 7, expected = 2 * floats,
      targets = {{"CPU, one thread: saxpy on 16M floats", to = "C", at_most = 4}}},
      case("C", "cpu.plain_loop", {floats})),
    on_cpu("barrier", {blocks, 32}, {unit = "ns", rounds = 5, expected = blocks * 32,
      targets = {{"CPU, one thread: a barrier, per kernel thread", at_most = 40}}}),
    on_cpu("cold_compile", {}, {unit = "s", rounds = 3, cold = true, expected = 8,
      targets = {{"CPU: a first compile", at_most = 0.3}}}),
    ranks(256, size(470, 3), size(41, 1)),
    libraries.fft(size(1 << 16, 6), size(1024, 16)),
    libraries.sparse(size(1 << 22, 64), 16),
    libraries.audio(100, size(200, 2)),
    libraries.audio(size(60000, 100), size(8, 3)),
    require "gpt2_workload"(quick),
    require "sort_workloads"("sort", size(1 << 26, 1 << 13), "float32"),
    require "sort_workloads"("sort", size(1 << 26, 1 << 13), "int32"),
    require "sort_workloads"("cumsum", size(1 << 26, 1 << 13), "float32"),
    require "weights_workload"(quick),
    array_workloads(size),
  }
end
