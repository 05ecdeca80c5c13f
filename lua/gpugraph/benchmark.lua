-- gpu.benchmark. A result holds numbers only, so that what was timed can be collected.
local gpu, import = ...
local probes, words = import "probes", import "words"

local benchmark = {}

local STDERR = 2
local SAMPLE_SECONDS = 1e-3 -- quick calls are timed in batches this long, to dwarf the events
local FEWEST_SAMPLES, MOST = 5, 1 << 30
local QUIET_SECONDS, REDRAW_SECONDS = 1, 0.1

local Result = {__name = "gpugraph.Benchmark"}

---@param result gpugraph.Benchmark
---@return string
function Result.__tostring(result)
  local rows = {{"", "median", "spread", "min", "max"}}
  for _, clock in ipairs {"device", "host", "total"} do
    local times = result[clock]
    table.insert(rows, {clock, words.duration(times.median), "± " .. words.duration(times.spread),
      words.duration(times.min), words.duration(times.max)})
  end
  return ("%s\n%s of %s on %s, after %s to warm up"):format(words.columns(rows, "lrrrr"),
    words.count(result.samples, "sample"), words.count(result.batch, "call"), result.device_name,
    words.count(result.warmup, "call"))
end

---@param samples number[]
---@return gpugraph.Times
local function summarise(samples)
  table.sort(samples)
  local function quantile(q)
    local below, part = math.modf(1 + q * (#samples - 1))
    local low = samples[below]
    return low + part * ((samples[below + 1] or low) - low)
  end
  return {median = quantile(0.5), spread = (quantile(0.75) - quantile(0.25)) / 2,
    min = samples[1], max = samples[#samples]}
end

---A line on stderr that appears once the run has been long, and is wiped on closing.
---@param wanted boolean
---@return {update: fun(pattern: string, ...: any)}
local function progress_line(wanted)
  local due, drawn = probes.seconds() + QUIET_SECONDS, false
  local function update(pattern, ...)
    if not wanted or probes.seconds() < due then return end
    io.stderr:write("\rbenchmark: ", pattern:format(...), "\27[K"):flush()
    due, drawn = probes.seconds() + REDRAW_SECONDS, true
  end
  return setmetatable({update = update},
    {__close = function() return drawn and io.stderr:write("\r\27[K"):flush() end})
end

---@param call fun()
---@param plan gpugraph.BenchmarkOptions checked, and with `seconds` and `progress` given
---@return gpugraph.Benchmark
local function measure(call, plan)
  local start <close> = gpu.event()
  local stop <close> = gpu.event()
  local progress <close> = progress_line(plan.progress)
  local clock = probes.seconds

  local function sample(calls)
    start:record()
    local began = clock()
    for _ = 1, calls do call() end
    local submitted = clock()
    stop:record()
    gpu.sync()
    local ended = clock()
    return stop:seconds_since(start) / calls, (submitted - began) / calls, (ended - began) / calls
  end

  gpu.sync()
  -- The first call may compile, so it counts for nothing towards the warm-up's length.
  local warmed, each, burst, warm_until = 0, math.huge, 1, nil
  while plan.warmup and warmed < plan.warmup
    or not plan.warmup and (warmed < 2 or clock() < warm_until) do
    burst = math.min(burst, (plan.warmup or MOST) - warmed)
    each = math.min(each, (select(3, sample(burst))))
    warmed, warm_until = warmed + burst, warm_until or clock() + plan.seconds / 5
    if each * burst < SAMPLE_SECONDS then burst = 2 * burst end
    progress.update("warming up, %d calls", warmed)
  end

  local batch = plan.batch or math.max(1, math.floor(SAMPLE_SECONDS / math.max(each, 1e-9)))
  local device, host, total, began = {}, {}, {}, clock()
  repeat
    local n = #device + 1
    device[n], host[n], total[n] = sample(batch)
    local done = plan.samples and n / plan.samples
      or math.min(n / FEWEST_SAMPLES, plan.seconds > 0 and (clock() - began) / plan.seconds or 1)
    progress.update("%3.0f%%, sample %d took %.3g s a call", 100 * math.min(done, 1), n, total[n])
  until done >= 1
  return setmetatable({samples = #device, batch = batch, warmup = warmed,
    device_name = gpu.device().name, device = summarise(device), host = summarise(host),
    total = summarise(total)}, Result)
end

---@param subject function|gpugraph.Graph
---@param options gpugraph.BenchmarkOptions?
---@return gpugraph.Benchmark
function benchmark.run(subject, options)
  local seconds, samples, warmup, batch, progress =
    probes.options(options, "seconds", "samples", "warmup", "batch", "progress")
  if seconds == nil then seconds = 0.5 end
  if not (type(seconds) == "number" and seconds >= 0 and seconds < math.huge) then
    probes.refuse("'seconds' must be a finite number, 0 or more, got " .. tostring(seconds))
  end
  if progress == nil then progress = probes.terminal(STDERR) ~= nil end
  local plan = {
    seconds = seconds,
    samples = samples and probes.whole(samples, "'samples'", 1, MOST),
    warmup = warmup and probes.whole(warmup, "'warmup'", 0, MOST),
    batch = batch and probes.whole(batch, "'batch'", 1, MOST),
    progress = probes.boolean(progress, "'progress'") and io ~= nil,
  }
  if type(subject) == "function" then return measure(subject, plan) end

  local function run() return measure(function() subject:replay() end, plan) end
  local device = probes.device_of(subject)
  if device and device ~= gpu.device() then return gpu.use(device, run) end
  return run()
end

return benchmark
