-- gpugraph scripts/bench/scaling.lua [word]
--
-- Time and memory at a usual size and at ten times that, for each case whose name has the word.
-- Linear growth gives ratios near 10, and quadratic growth near 100. Each size runs in a process of
-- its own. Time is processor time, a compiler's included; memory is the rise in the peak resident.
local gpu = require "gpugraph"

local source = "__global__ void add(float value, const float *x, float *y) { *y = *x + value; }"
local add

-- Records `n` launches in 16 chains over slices of one buffer. `value` gives each its argument.
local function chains(n, value)
  local cells, rows = gpu.zeros {16, 1}, {}
  for i = 1, 16 do rows[i] = cells:at(i) end
  return gpu.graph(function()
    for i = 1, n do add(value and value(i) or 1, rows[i % 16 + 1], rows[i % 16 + 1]) end
  end)
end

local function shared_param() return gpu.param("value", 1) end
local function own_param(i) return gpu.param("value" .. i, 1) end

local function all_values(n)
  local values = {}
  for i = 1, n do values["value" .. i] = 2 end
  return values
end

local function shuffled(list)
  local copy = table.move(list, 1, #list, 1, {})
  math.randomseed(1)
  for i = #copy, 2, -1 do
    local j = math.random(i)
    copy[i], copy[j] = copy[j], copy[i]
  end
  return copy
end

local function ready(graph)
  graph:replay()
  gpu.sync()
  return graph
end

-- Text that no cache has seen.
local function fresh()
  return ("/* %s */"):format(gpu.random():uniform(gpu.empty(1, "int64")):item()) end

-- Each has a name, a usual size, and a function that prepares and gives what is to be timed.
local cases = {
  {"record launches", 1e4, function(n) return function() chains(n) end end},
  {"record between host reads", 1e4, function(n)
    local sizes = gpu.full(1, 1)
    return function() chains(n, function() return sizes[1] end) end
  end},
  {"record new buffers", 1e4, function(n)
    return function()
      gpu.graph(function() for _ = 1, n do add(1, gpu.zeros(1), gpu.zeros(1)) end end)
    end
  end},
  {"instantiate and replay", 1e4, function(n)
    local g = chains(n)
    return function() ready(g) end
  end},
  {"instantiate disjoint slices", 1e4, function(n)
    local x = gpu.zeros(n)
    local g = gpu.graph(function() for i = 1, n do x:narrow(i, 1):fill(1) end end)
    return function() ready(g) end
  end},
  {"edit every node", 1e4, function(n)
    local g = ready(chains(n, shared_param))
    local nodes = shuffled(g.nodes)
    return function()
      for _, node in ipairs(nodes) do node:set {value = 2} end
      ready(g)
    end
  end},
  {"list dependencies", 1e4, function(n)
    local g = chains(n)
    return function() for i = 1, n do g.nodes[i]:dependencies() end end
  end},
  {"add edges to one node", 1e4, function(n)
    local g = chains(n)
    return function()
      for i = 1, n - 1 do g.nodes[n]:after(g.nodes[i]) end
      g:stats()
    end
  end},
  {"remove every node", 1e4, function(n)
    local nodes = shuffled(chains(n, shared_param).nodes)
    return function() for _, node in ipairs(nodes) do node:remove() end end
  end},
  {"remove nodes with edges", 1e4, function(n)
    local nodes = chains(n).nodes
    for i = 1, n // 2 do nodes[n // 2 + i]:after(nodes[i]) end
    return function() for i = 1, n do nodes[i]:remove() end end
  end},
  {"set one param of every node", 1e4, function(n)
    local g = ready(chains(n, shared_param))
    return function() ready(g:set {value = 2}) end
  end},
  {"set a param for each node", 1e4, function(n)
    local g, values = ready(chains(n, own_param)), all_values(n)
    return function() ready(g:set(values)) end
  end},
  {"nest graphs", 1e3, function(n)
    local inner = chains(10, shared_param)
    return function()
      ready(gpu.graph(function() for i = 1, n do inner:replay {value = i} end end))
    end
  end},
  {"set params through a nested graph", 1e3, function(n)
    local inner, values = chains(n, own_param), {}
    for i = 1, n do values["value" .. i] = own_param(i) end
    local g, twos = gpu.graph(function() inner:replay(values) end), all_values(n)
    return function() g:set(twos) end
  end},
  {"record and run conditionals", 1e2, function(n)
    local flag = gpu.full(1, 1)
    local function body() add(0, flag, flag) end
    gpu.if_(flag, body)
    return function() ready(gpu.graph(function() for _ = 1, n do gpu.if_(flag, body) end end)) end
  end},
  {"record and run Lua steps", 1e3, function(n)
    local x = gpu.zeros(1)
    return function()
      ready(gpu.graph(function()
        for _ = 1, n do gpu.host(function() end, {reads = {x:fill(1)}}) end
      end))
    end
  end},
  {"print and draw a graph", 1e3, function(n)
    local g = chains(n)
    return function() return tostring(g), g:dot() end
  end},
  {"tables in and out", 1e6, function(n)
    local rows = gpu.arange(n):reshape {-1, 100}:totable()
    return function() gpu.buffer(rows):totable() end
  end},
  {"record formulas", 1e4, function(n)
    local operands = {x = gpu.zeros(4)}
    return function()
      gpu.graph(function() for i = 1, n do gpu.map("x += " .. i, operands) end end)
    end
  end},
  {"pack and run temporaries", 1e3, function(n)
    local x, y = gpu.zeros {4, 4}, gpu.empty {n, 4, 4}
    local function record(count)
      return gpu.graph(function()
        for i = 1, count do y:at(i):assign(x:matmul(x):matmul(x)) end
      end)
    end
    ready(record(100))
    local g = record(n)
    return function() ready(g) end
  end},
  {"fuse and run formulas", 1e4, function(n)
    local operands = {x = gpu.zeros(4), a = 1}
    local function record(count)
      return gpu.graph(function() for _ = 1, count do gpu.map("x += a", operands) end end)
    end
    ready(record(32 + n % 32))
    local g = record(n)
    return function() ready(g) end
  end},
  {"compile a formula of n terms", 1e2, function(n)
    local x, text = gpu.zeros(4), fresh() .. "x = x" .. (" + x"):rep(n)
    return function() gpu.map(text, {x = x}) end
  end},
  {"compile n device functions", 3e2, function(n)
    local lines = {fresh(), source}
    for i = 1, n do
      table.insert(lines, ("__device__ inline float f%d(float x) { return x * %d; }"):format(i, i))
      table.insert(lines, ("int host%d(int x) { return x + %d; }"):format(i, i))
    end
    return function() gpu.module(table.concat(lines, "\n")) end
  end},
  {"compile n kernels", 2e1, function(n)
    local lines = {fresh()}
    for i = 1, n do table.insert(lines, (source:gsub("add", "add" .. i))) end
    return function() gpu.module(table.concat(lines, "\n")) end
  end},
}

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

local function resident(field)
  return 1024 * read "/proc/self/status":match(field .. ":%s*(%d+) kB")
end

local function seconds()
  local user, system = read "/proc/self/stat":match("%) " .. ("%S+ "):rep(13) .. "(%d+) (%d+)")
  return os.clock() + (user + system) / 100 -- of child processes, in the kernel's ticks
end

local function measure(case, n)
  add = gpu.kernel(source) {grid = 1, block = 1}
  ready(chains(16))
  local before = resident "VmHWM"
  local run = case[3](n)
  collectgarbage()
  local start = seconds()
  run()
  print(seconds() - start, resident "VmHWM" - before)
end

local function quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

local function in_own_process(index, n)
  local program = read "/proc/self/cmdline":match "^[^\0]*"
  local child <close> = assert(io.popen(("GPUGRAPH_DEVICE=%s %s %s --measure %d %d"):format(
    gpu.device().name, quote(program), quote(arg[0]), index, n)))
  local time, bytes = child:read("n", "n")
  return assert(time, "the case failed"), bytes
end

if arg[1] == "--measure" then return measure(cases[tonumber(arg[2])], math.tointeger(arg[3])) end

print(("On %s (%s)\n"):format(gpu.device().name, gpu.device().model))
print "| Case | n | ms at n | ms at 10n | Time ratio | MiB at 10n | Memory ratio |"
print "|---|--:|--:|--:|--:|--:|--:|"
for index, case in ipairs(cases) do
  local name, n = case[1], math.tointeger(case[2])
  if name:find(arg[1] or "", 1, true) then
    local time, bytes = in_own_process(index, n)
    local long_time, more_bytes = in_own_process(index, 10 * n)
    local MIB = 1 << 20 -- a rise below half of this is mostly what the allocator had in hand
    print(("| %s | %d | %.1f | %.1f | %.1f | %.0f | %s |"):format(name, n, 1e3 * time,
      1e3 * long_time, long_time / time, more_bytes / MIB,
      bytes < MIB / 2 and "-" or ("%.1f"):format(more_bytes / bytes)))
  end
end
