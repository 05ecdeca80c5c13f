-- The library checks these indices itself, so the driver never sees a bad access.
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

-- Each has the name of its node, how many indices it gets, and what it leaves in `memory` and in
-- the first two of `out`. The table `b` is the middle three elements of `memory`.
local uses = {
  take = {"take", 2, {1, 2, 3, 4, 5}, {4, 0}, function(b, at, out) out:assign(b:take(at)) end},
  ["a map"] = {"map", 2, {1, 2, 3, 4, 5}, {4, 0},
    function(b, at, out) gpu.map("y = lut[x]", {y = out, lut = b, x = at}) end},
  ["a put of few"] = {"put", 2, {1, 2, 3, 9, 5}, {7, 7}, function(b, at) b:put(at, 9) end},
  ["a put of many"] = {"put", 200, {1, 2, 3, 9, 5}, {7, 7}, function(b, at) b:put(at, 9) end},
  ["a put that adds"] = {"put", 200, {1, 2, 3, 203, 5}, {7, 7},
    function(b, at) b:put(at, 1, {add = true}) end},
}

local ways = {
  ["at once"] = function(fn) fn() end,
  recorded = function(fn) gpu.graph(fn):replay() end,
  ["in a loop"] = function(fn)
    local flag = gpu.full(1, 1)
    gpu.graph(function() gpu.while_(flag, fn, {max = 1}) end):replay()
  end,
}

describe("an index out of range", function()
  for what, use in pairs(uses) do
    local name, count, memory_after, out_after, fn = table.unpack(use)
    for how, run in pairs(ways) do
      it(("in %s, %s, is left out and raises once"):format(what, how), function()
        for _, bad in ipairs {3, -1, (1 << 32) + 1, math.mininteger} do
          local memory, out = gpu.buffer {1, 2, 3, 4, 5}, gpu.full(count, 7)
          local at = gpu.full(count, 2, "int64")
          at[2] = bad
          local message = raises(function()
            run(function() fn(memory:narrow(2, 3), at, out) end)
            gpu.sync()
          end, name, "float32[3]", ("index %d is out of range 0..2"):format(bad))
          if how ~= "at once" then
            support.contains(message, ("node '%s' from "):format(name), "index_fault_spec.lua:")
          end
          holds(memory, memory_after)
          holds(out:narrow(1, 2), out_after)
        end
      end)
    end
  end

  it("names its node among others, and the graph runs again with good indices", function()
    local b, good, at = gpu.zeros(2), gpu.zeros(1, "int32"), gpu.full(1, 5, "int32")
    local g = gpu.graph(function()
      b:put(good, 1, {name = "first"}):put(at, b:take(good), {name = "second"})
    end)
    raises(function() g:replay() b:totable() end, "node 'second'", "index 5")
    at:fill(1)
    g:replay()
    holds(b, {1, 1})
  end)

  it("is the first that a loop meets, and the loop goes on", function()
    local b, at, flag, passes = gpu.zeros(3), gpu.zeros(1, "int32"), gpu.full(1, 1), 6
    raises(function()
      gpu.while_(flag, function()
        b:put(at, at)
        at:assign(at + 1)
      end, {max = passes})
      gpu.sync()
    end, "index 3 is out of range")
    holds(b, {0, 1, 2})
    holds(at, {passes})
  end)

  it("is any index of an empty axis", function()
    for _, count in ipairs {1, 100} do
      local empty, at = gpu.zeros {0, 2}, gpu.zeros(count, "int32")
      raises(function() empty:take(at):totable() end, "index 0 is out of range", "float32[0, 2]")
      raises(function() empty:put(at, 1) gpu.sync() end, "index 0 is out of range", "float32[0, 2]")
    end
  end)
end)
