-- Runs for long, and fails if a result is wrong or memory grows.
--   gpugraph spec/stress/soak.lua [scale] [replays] [graphs] [flow] [churn]
-- A scale of 1 is meant for a GPU; try 0.01 on the CPU. With no part named, all run.
local gpu = require "gpugraph"

local MiB = 1 << 20
local ROUNDS, WARM_ROUNDS = 10, 2
-- What may come and go between two looks. Our own count of live bytes must not move at all.
local SLACK = {host = 8 * MiB, live = 0, cached = 16 * MiB, driver = 16 * MiB}

local device = gpu.device()
local scale = tonumber(arg[1] or "")
local wanted = {table.unpack(arg, scale and 2 or 1)}
scale = scale or 1
assert(scale > 0, "the scale must be positive")

local module = gpu.module [[
  __global__ void copy(const long long *x, long long *y) { y[threadIdx.x] = x[threadIdx.x]; }
  __global__ void add(long long a, const long long *x, long long *total) { *total += a * *x; }]]
local copy = module:kernel "copy" {grid = 1, block = 64}
local add = module:kernel "add" {grid = 1, block = 1}

local function row(value) return gpu.full(64, value, "int64") end

local function check(what, actual, expected)
  assert(actual == expected, ("%s is %s, and should be %s"):format(what, actual, expected))
end

local function status(field)
  local file <close> = assert(io.open "/proc/self/status")
  return tonumber(file:read "a":match("\n" .. field .. ":%s*(%d+)"))
end

-- What the driver counts against this process, or nil where nvidia-smi does not tell.
local function driver_bytes()
  if not device.name:find "^cuda" then return nil end
  local query <close> = assert(io.popen(
    "nvidia-smi --query-compute-apps=pid,used_memory --format=csv,noheader,nounits 2>/dev/null"))
  local used = ("\n" .. query:read "a"):match("\n" .. status "Pid" .. ", *(%d+)")
  return used and tonumber(used) * MiB
end

local function look()
  gpu.sync()
  for _ = 1, 3 do collectgarbage() end
  local memory = device:memory()
  return {host = status "VmRSS" * 1024, live = memory.live, cached = memory.cached,
    driver = driver_bytes()}
end

-- Calls step(1), step(2) and so on, and compares memory at the end with that after a warm-up.
local function repeat_flat(name, times, step)
  local each, began, before, after = math.ceil(times * scale / ROUNDS), os.time(), nil, nil
  for round = 1, ROUNDS do
    for i = (round - 1) * each + 1, round * each do step(i) end
    -- Looking collects, which resets the collector's pace, so every round ends alike.
    after = look()
    if round == WARM_ROUNDS then before = after end
  end
  local grown = {}
  print(("%s: %d in %d s"):format(name, each * ROUNDS, os.time() - began))
  for _, what in ipairs {"host", "live", "cached", "driver"} do
    if before[what] and after[what] then
      print(("  %-6s %9.2f -> %9.2f MiB"):format(what, before[what] / MiB, after[what] / MiB))
      if after[what] > before[what] + SLACK[what] then table.insert(grown, what) end
    else
      print(("  %-6s not known"):format(what))
    end
  end
  assert(#grown == 0, "memory grew: " .. table.concat(grown, ", "))
end

local parts = {}

-- Each replay gets another number and another buffer, and one buffer in eight is new.
function parts.replays()
  local total, expected, ring, values = row(0), 0, {}, {}
  for slot = 1, 7 do ring[slot], values[slot] = row(slot), slot end
  local staged = row(0)
  local g <close> = gpu.graph(function()
    copy(gpu.param("x", ring[1]), staged)
    add(gpu.param("a", 0), staged, total)
  end)
  repeat_flat("replays", 1e6, function(i)
    local slot = i % #ring + 1
    if i % 8 == 0 then ring[slot], values[slot] = row(i % 1000), i % 1000 end
    g:replay {a = i, x = ring[slot]}
    expected = expected + i * values[slot]
  end)
  check("the total", total[1], expected)
  check("the number of instantiations", g:stats().instantiations, 1)
end

-- Each graph is left to the collector with its replay queued. Some have a loop, or a Lua step.
function parts.graphs()
  local total, expected, one, stepped, steps = row(0), 0, row(1), 0, 0
  repeat_flat("graphs", 1e5, function(i)
    local x = row(i)
    gpu.graph(function()
      add(2, x, total)
      if i % 100 == 0 then gpu.while_(one:narrow(1, 1), function() add(1, x, total) end, {max = 3})
      elseif i % 100 == 50 then gpu.host(function() stepped = stepped + 1 end)
      else add(1, one, total) end
    end):replay()
    expected = expected + 2 * i + (i % 100 == 0 and 3 * i or i % 100 == 50 and 0 or 1)
    if i % 100 == 50 then steps = steps + 1 end
  end)
  check("the total", total[1], expected)
  check("the number of Lua steps", stepped, steps)
end

-- A random tree of conditionals and kernels, and a function that checks it after some replays.
---@param numbers table<integer, gpugraph.Buffer> hold 0, 1 and 2
local function random_flow(numbers)
  local totals, expected = {}, {}
  for i = 1, math.random(20) do totals[i], expected[i] = row(0), 0 end
  local function body(depth, runs)
    local function inner(passes) return function() body(depth + 1, runs * passes) end end
    for _ = 1, depth == 0 and math.random(4) or math.random(0, depth == 1 and 12 or 3) do
      local kind, n = math.random(4 + 6 * depth), math.random(0, 2)
      if kind > 3 or depth == 3 then
        local i = math.random(#totals)
        add(1, numbers[1], totals[i])
        expected[i] = expected[i] + runs
      elseif kind == 1 then gpu.if_(numbers[n], inner(math.min(n, 1)))
      elseif kind == 2 then gpu.switch(numbers[n], {inner(n % 2), inner(n // 2)})
      else gpu.while_(numbers[n], inner(n > 0 and 2 or 0), {max = 2}) end
    end
  end
  return gpu.graph(function() body(0, 1) end), function(replays)
    for i, total in ipairs(totals) do check("a total", total[1], replays * expected[i]) end
  end
end

-- Replays that queue up, on one stream and then on two. This is what shows races in CUDA.
function parts.flow()
  local numbers, stream, began = {}, gpu.stream(), os.time()
  for n = 0, 2 do numbers[n] = row(n):narrow(1, 1) end
  local turns = math.ceil(1000 * scale)
  for _ = 1, turns do
    local g <close>, check_g = random_flow(numbers)
    local h <close>, check_h = random_flow(numbers)
    g:replay(200)
    for _ = 1, 150 do
      g:replay()
      gpu.use(stream, function() h:replay() end)
    end
    check_g(350)
    check_h(150)
  end
  print(("flow: %d graphs, %d replays, in %d s"):format(2 * turns, 500 * turns, os.time() - began))
end

-- Ten times the device's memory in buffers of many sizes, each filled, read and dropped. Nothing
-- here collects, closes or waits. A scale below 1 shrinks the device instead, through its limit.
function parts.churn()
  local room = math.floor(device:memory().total * math.min(scale, 1))
  if scale < 1 then device.memory_limit = room end
  local total, expected, bytes, count, began = row(0), 0, 0, 0, os.time()
  math.randomseed(1)
  while bytes < 10 * room * math.max(scale, 1) do
    count = count + 1
    local b = gpu.full(math.random(room // 256, room // 32) // 8, count, "int64")
    add(1, b:narrow(#b, 1), total)
    expected, bytes = expected + count, bytes + b.nbytes
  end
  check("the total", total[1], expected)
  device.memory_limit = nil
  print(("churn: %d buffers, %d MiB through %d MiB, in %d s; at most %d MiB live"):format(count,
    bytes // MiB, room // MiB, os.time() - began, device:memory().peak // MiB))
end

if #wanted == 0 then wanted = {"replays", "graphs", "flow", "churn"} end
for _, name in ipairs(wanted) do
  assert(parts[name], ("no part is called '%s': try replays, graphs, flow or churn"):format(name))
end
for _, name in ipairs(wanted) do parts[name]() end
print(("The soak passed, on %s (%s)."):format(device.name, device.model))
