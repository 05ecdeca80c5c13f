-- Groups points around k centres by Lloyd's algorithm. One replay does it all: the device stops
-- once no point changes its group.
--   gpugraph k_means.lua [points in each cloud]
local gpu = require "gpugraph"

local size = math.tointeger(arg[1] or 10000) or error "the size must be a whole number"

local truth = gpu.buffer {{-5, -4}, {-4, 5}, {4, -5}, {5, 4}} -- the middle of each cloud
local k, n = truth.shape[1], truth.shape[1] * size
local points = (truth + gpu.random(1):normal(gpu.empty {size, k, 2})):reshape {n, 2}

local centres = gpu.buffer {{-1, -6}, {-2, 0}, {0, -1}, {1, 0}} -- a poor guess
local groups, ids = gpu.full(n, -1, "int64"), gpu.arange(k, "int64"):reshape {k, 1}
local moved, passes = gpu.empty(1, "bool"), gpu.empty(1, "int32")

local cluster = gpu.graph(function()
  gpu.while_(moved:fill(true), function()
    local offsets = points:reshape {n, 1, 2} - centres -- n x k x 2, but never stored
    local nearest = (offsets * offsets):sum(3):argmin(2)
    moved:assign(nearest:ne(groups):any())
    groups:assign(nearest)

    local members = groups:eq(ids):astype "float32" -- k x n
    local counts = members:sum {axis = 2, keepdims = true}
    centres:assign(gpu.where(counts:gt(0), members:matmul(points) / counts, centres))
  end, {max = 100, count = passes})
end)
cluster:replay()
print(("%d passes"):format(passes:item()))
print(centres)

-- The mean of a cloud strays from its middle by about 1 / sqrt(size).
local misses = (truth:reshape {k, 1, 2} - centres):abs():max(3):min(2)
assert(not moved:item(), "the groups did not settle")
assert(misses:max():item() < 5 / math.sqrt(size), "a cloud has no centre")
print(("The result is right, on %s (%s)."):format(points.device.name, points.device.model))
