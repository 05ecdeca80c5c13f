-- Gives the cases their turns, checks their results and reports. It never uses a device itself.
local paths = dofile((arg[0]:gsub("main%.lua$", "paths.lua")))
local Worker = require "worker"
local host = require "host"
local report = require "report"

local PEERS = {"CuPy", "cuda.core", "PyTorch", "JAX"}

local function say(format, ...) io.stderr:write(format:format(...), "\n") end

local quick, with_peers, wanted = false, true, {}
for _, word in ipairs(arg) do
  if word == "--quick" then quick = true
  elseif word == "--peers" or word == "--no-peers" then with_peers = word == "--peers"
  else wanted[word] = true end
end

---@return bench.Workload[]
local function chosen_workloads()
  local chosen, names, known = {}, {}, {}
  for _, workload in ipairs(require "workloads"(quick)) do
    if wanted[workload.name] or not next(wanted) then chosen[#chosen + 1] = workload end
    if not known[workload.name] then names[#names + 1] = workload.name end
    known[workload.name] = true
  end
  for word in pairs(wanted) do
    if not known[word] then
      say("usage: scripts/bench/run [--peers | --no-peers] [--quick] [workload...]")
      say("'%s' is none of: %s", word, table.concat(names, " "))
      os.exit(2)
    end
  end
  return chosen
end

local workloads = chosen_workloads()
local serve = paths.command(paths.program, paths.source .. "/serve.lua")
local main = Worker.new(serve)
local cpu = Worker.new("env GPUGRAPH_DEVICE=cpu GPUGRAPH_CPU_THREADS=1 " .. serve)
local peers, versions, failures = {}, {}, {}

host.survive_broken_pipes()
local device = assert(main:greet())
local on_gpu = device:find "^cuda" ~= nil

-- The peers import and compile side by side, and all have finished before anything is timed.
local function start_peers()
  for _, workload in ipairs(workloads) do
    for _, case in ipairs(workload.cases) do
      if case.peer then
        peers[case.peer] = peers[case.peer] or Worker.new(paths.command(
          os.getenv "PYTHON" or "python3", "-B", paths.source .. "/peers/serve.py", case.peer))
        peers[case.peer]:announce(case.request)
      end
    end
  end
  for _, name in ipairs(PEERS) do
    if peers[name] then
      local version, why = peers[name]:greet()
      versions[#versions + 1] = name .. " " .. (version or "left out: " .. why)
      if version then peers[name]:settle() else peers[name]:stop() peers[name] = nil end
    end
  end
end

---@param workload bench.Workload
---@param case bench.Case
---@return bench.Worker? worker nil if the case cannot run here
local function worker_of(workload, case)
  if case.peer then return peers[case.peer] end
  if workload.on_cpu then return cpu end
  return (on_gpu or workload.anywhere or quick and not case.request:find "^c%.") and main or nil
end

---@param workload bench.Workload
---@param case bench.Case
---@param worker bench.Worker
---@return number? measure
local function take_sample(workload, case, worker)
  local measure, result = worker:sample(case.request)
  local expected = case.expected or workload.expected
  local tolerance = (workload.tolerance or 0) * math.abs(expected)
  if measure and type(result) == "number" and math.abs(result - expected) <= tolerance then
    local bytes = case.bytes or workload.bytes
    return bytes and bytes / measure or measure
  end
  case.failure = measure and ("gave %s, expected %s"):format(result, expected) or tostring(result)
  failures[#failures + 1] = ("%s, %s: %s"):format(workload.name, case.label, case.failure)
  say("%s", failures[#failures])
  if not case.peer then worker:stop() end -- a fault would stick to the process
end

-- Round 0 warms up. The order flips each round, and a case with fewer rounds has them spread out.
---@param workload bench.Workload
local function measure(workload)
  local cases, rounds = workload.cases, quick and 2 or workload.rounds
  for round = 0, rounds do
    for i = 1, #cases do
      local case = cases[round % 2 == 0 and i or #cases + 1 - i]
      local worker = worker_of(workload, case)
      local stride = math.ceil(rounds / (case.rounds or rounds))
      local due = round == 0 and not (case.cold or workload.cold)
        or round > 0 and (round - 1) % stride == 0
      if worker and due and not case.failure then
        local value = take_sample(workload, case, worker)
        if round > 0 then case.samples[#case.samples + 1] = value end
      end
    end
  end
  for _, case in ipairs(cases) do
    local worker = worker_of(workload, case)
    if worker then worker:drop(case.request) end
  end
end

local function timed(name, fn, ...)
  local start = host.now()
  fn(...)
  say("%s: %.1f s", name, host.now() - start)
end

local function print_setting()
  local info <close> = assert(io.popen(paths.command(paths.program, "--version") .. ";"
    .. paths.command(paths.program, "--info")))
  for line in info:lines() do
    if line:find "^gpugraph" or line:find "^CUDA" or line:find "^NVRTC"
      or line:find("^" .. device) then
      print("- " .. line:gsub(" %(/.*%)$", ""))
    end
  end
  if versions[1] then print("- " .. table.concat(versions, ", ")) end
  if quick then print "- --quick: small sizes, which say nothing of speed" end
end

if with_peers and on_gpu then timed("peers' set-up", start_peers) end
for _, workload in ipairs(workloads) do timed(workload.name, measure, workload) end
for _, worker in pairs {main, cpu} do worker:stop() end
for _, worker in pairs(peers) do worker:stop() end

print()
print_setting()
for _, failure in ipairs(failures) do print("- **failed:** " .. failure:sub(1, 300)) end
print("\n" .. report.table(workloads))
os.exit(#failures == 0)
