-- Prints the seconds that merging adds to the first solve by conjugate gradient, and its result.
dofile((arg[0]:gsub("fresh/merge%.lua$", "paths.lua")))
local common = require "cases.common"
local ours = require "cases.ours"
local testing = require "gpugraph.testing"

local n = tonumber((...))

-- This compiles all that the graph needs but the merged kernel.
testing.merge(false)
ours.cg(n)()
testing.merge(true)

local solve = ours.cg(n)
local first = common.seconds(solve)
local _, result = solve()
print(first - common.seconds(solve), result)
