-- Devices, streams, events, memory, coroutines and closing.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises, has = common.same, common.raises, common.has
local k = common.kernels()

assert(gpu.version:find "^%d+%.%d+%.%d+")
local device, names = gpu.device(), {}
for _, each in ipairs(gpu.devices()) do names[each.name] = each end
assert(names["cpu:0"] == gpu.device "cpu" and names["cpu:1"] and names[device.name] == device)
assert(#device.model > 0)
same({device.attributes.warp_size, device.attributes.max_threads_per_block}, {32, 1024})
has(tostring(device), device.name)
has(gpu.info(), "cpu:1")
raises(gpu.device, "cuda:999")

same({gpu.use("cpu:1", function() return gpu.zeros(1).device.name, 2 end)}, {"cpu:1", 2})
raises(gpu.use, "cpu:1", error)
same(gpu.device(), device)

-- What is current belongs to a coroutine.
local other = coroutine.wrap(function()
  gpu.use(gpu.device "cpu:1")
  coroutine.yield()
  return gpu.device().name
end)
other()
same(gpu.device(), device)
same(other(), "cpu:1")

-- Memory that two streams use is ordered between them.
local first, second, y = gpu.stream(), gpu.stream(device), gpu.zeros(1)
same({first.device, gpu.stream "cpu:1".device.name}, {device, "cpu:1"})
local start, stop = gpu.event(), gpu.event()
assert(start:record(first) == start)
gpu.use(first, function() y:fill(1) end)
gpu.use(second, function() k.add(y, 2) end)
same(y[1], 3)
second:wait(start)
stop:record(second):sync()
assert(start:done() and stop:done() and stop:seconds_since(start) >= 0)
first:sync()
local last = gpu.event():record()
gpu.sync()
assert(last:done())
raises(k.axpy {threads = 1}, 1, 1, gpu.zeros(1, {device = "cpu:1"}), y)

local function live()
  gpu.sync()
  for _ = 1, 4 do collectgarbage() end
  return device:memory().live
end

local before = live()
do
  local _ <close> = gpu.empty(1 << 20, "uint8")
  local memory = device:memory()
  assert(memory.live >= before + (1 << 20) and memory.peak >= memory.live and memory.total > 0)
end
same(live(), before)
local cached = device:memory().cached
device:trim()
assert(device:memory().cached <= cached)

same(device.memory_limit, nil)
device.memory_limit = before + (4 << 20)
same(device.memory_limit, before + (4 << 20))
raises(gpu.empty, 8 << 20, "uint8")
for _ = 1, 20 do gpu.empty(1 << 20, "uint8") end
device.memory_limit = nil
gpu.empty(8 << 20, "uint8"):close()

-- Closing a handle leaves the memory to its other users.
local x = gpu.full(2, 5)
local view = x:slice(2)
same(x:holders(), {})
local g = gpu.graph(function() k.axpy {threads = 1} (1, 1, x, y) end)
local holder = x:holders()[1]
assert(holder.kind == "node" and holder.graph == g and holder.node == g.nodes[1])
x:close()
same(view, {5})
view:close()
collectgarbage()
g:replay()
g:close()
same(y[1], 8)

for _, case in ipairs {
  {gpu.zeros(1), function(o) return o[1] end},
  {gpu.param("p", 1), function(o) return o.value end},
  {k.axpy {threads = 1}, function(o) o(0, 1, y, y) end},
  {k.axmy, function(o) return o {threads = 1} end},
  {k.module, function(o) return o:kernel "add" end},
  {gpu.graph(), function(o) o:replay() end},
  {gpu.stream(), function(o) o:sync() end},
  {gpu.event(), function(o) o:record() end},
  {gpu.random(1), function(o) return o.device end},
} do
  do
    local object <close> = case[1]
    case[2](object)
    assert(#tostring(object) > 0)
  end
  raises(case[2], case[1])
  case[1]:close()
end
k.add(y, 1)
same(y[1], 9)
