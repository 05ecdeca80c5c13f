-- The collectives of scripts/examples/ranks.lua with no kernels between them, so that no rank waits
-- for another's arithmetic: ranks.lua N ITERATIONS SOLVES. ../ranks.c is its twin.
dofile((arg[0]:gsub("fresh/ranks%.lua$", "paths.lua")))
local gpu = require "gpugraph"
local host = require "host"

local world = gpu.world()
local n, iterations, solves = tonumber(arg[1]), tonumber(arg[2]), tonumber(arg[3])
local above = world.rank > 0 and world.rank - 1
local below = world.rank < world.size - 1 and world.rank + 1
local rows, pq, rr = gpu.zeros({4, n}, "float64"), gpu.empty(1, "float64"), gpu.empty(1, "float64")
rows:slice(2, 3):fill(world.rank + 1)

local solve = gpu.graph(function()
  for _ = 1, iterations do
    world:sendrecv(rows:at(2), above, rows:at(4), below)
    world:sendrecv(rows:at(3), below, rows:at(1), above)
    world:allreduce(pq)
    world:allreduce(rr)
  end
end)

local times = {}
for i = 1, solves do
  pq:fill(1)
  rr:fill(1)
  world:barrier()
  local start = host.now()
  solve:replay()
  gpu.sync()
  times[i] = host.now() - start
end
table.sort(times)
if world.rank == 0 then
  print(("%.17g %.17g"):format(times[solves // 2 + 1], pq[1] + rr[1] * rows:get(4, 1)))
end
