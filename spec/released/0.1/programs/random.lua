-- A seed gives the same numbers on every device, and in every release.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises = common.same, common.raises

local function words(rng) return rng:uniform(gpu.empty(4, "uint32")):totable() end

-- This is the known answer that Philox4x32-10 was published with.
same(words(gpu.random(0)), {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8})

local FIRST = {0x9ceaf053, 0x77f5493b, 0x12bf50ad, 0x5742b3d7}
local SECOND = {0xfcdb2127, 0x53ba6cfd, 0x838f5a6e, 0x744e06fb}
local OTHER = {0x67ee6f2c, 0xe55410cc, 0x6c7eca35, 0x557398d3}
local rng = gpu.random(42)
same({words(rng), words(rng)}, {FIRST, SECOND})
same(words(gpu.random(42, {offset = 1})), SECOND)
same(words(gpu.random(42, {sequence = 7})), OTHER)
assert(rng:seed(42, {sequence = 7, offset = 0}) == rng)
same(words(rng), OTHER)
same({rng.device, gpu.random(1, {device = "cpu:1"}).device.name}, {gpu.device(), "cpu:1"})
same(#words(gpu.random()), 4)

local floats = gpu.empty(4)
assert(rng:seed(42):uniform(floats) == floats)
for i = 1, 4 do same(floats[i], (FIRST[i] >> 8) * 2 ^ -24) end
same(rng:seed(42):uniform(gpu.empty(2, "float64")), {0.46858651833910492, 0.34086154938517876})
assert(rng:seed(42):normal(floats) == floats)
same(floats, {-0.970190, 0.194019, -1.235621, 1.923927}, 1e-4)
same(rng:seed(42):normal(gpu.empty(2, "float64")), {-0.665374867807, 1.036023808655}, 1e-10)
raises(rng.normal, rng, gpu.empty(4, "int32"))

-- No replay restores a generator, but seeding is a node.
local b = gpu.empty(4, "uint32")
gpu.graph(function() gpu.random(42):uniform(b) end):replay(2)
same(b, SECOND)
local g = gpu.graph(function() rng:seed(gpu.param("seed", 1)):uniform(b) end)
g:replay({seed = 42}, 2)
same(b, FIRST)
