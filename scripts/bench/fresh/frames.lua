-- frames.lua WORK MODE CLOCK MEBIBYTES LENGTH: a host with a large Lua heap, whose frames leave
-- garbage of ours. Prints the most that the clock advanced in one frame, and the frames counted.
dofile((arg[0]:gsub("fresh/frames%.lua$", "paths.lua")))
local gpu = require "gpugraph"
local host = require "host"
local testing = require "gpugraph.testing"

---Small tables, which are the most work for the collector. A list of lists has no array so long
---that one step cannot get through it, and a flat list does.
local function make_heap(mebibytes, flat)
  local heap = {}
  while collectgarbage "count" < mebibytes * 1024 do
    local list = flat and heap or {}
    for i = #list + 1, #list + 1000 do list[i] = {i, i} end
    if not flat then heap[#heap + 1] = list end
  end
  return heap
end

-- The library times every call that it makes to the collector, with the finalizers that run in it.
-- The whole frame also has the collections that Lua starts by itself.
local clocks = {ours = function() return testing.collecting().seconds end, whole = host.now}

---Each adds 1 to `count`.
local works = {
  views = function(count)
    local view
    for _ = 1, 64 do view = count:narrow(1, 1) end
    gpu.map("n += 1", {n = view})
  end,
  temporary = function(count)
    gpu.map("n += one", {n = count, one = gpu.empty(1 << 20):narrow(1, 1):fill(1)})
  end,
}

local work, mode, clock = works[arg[1]], arg[2], clocks[arg[3]]
local count = gpu.zeros(1)
work(count)
count:fill(0)

-- "grown" is generational mode with a heap that grew in that mode, which Lua answers with full
-- collections for a while. "flat" is incremental mode with a flat list.
collectgarbage(mode == "grown" and "generational" or "incremental")
local heap = make_heap(tonumber(arg[4]), mode == "flat")
if mode == "generational" then collectgarbage(mode) end
collectgarbage()

local most = 0
for _ = 1, tonumber(arg[5]) do
  local start = clock()
  work(count)
  most = math.max(most, clock() - start)
  gpu.sync()
end
print(most, #heap > 0 and count:item())
