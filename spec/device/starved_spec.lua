-- A driver needs memory for nearly any call, and the pool may be holding all of it.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local scenarios = require "spec.support.scenarios"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local device, launch = gpu.device(), kernels.launch

---Leaves a block in the pool, of a size that nothing here takes out again.
local function cache_a_block() gpu.empty(3 << 20, "uint8"):close() end

describe("a back end that runs out of memory", function()
  local function may_starve()
    if not testing.assertions then support.skip "the build has no assertions" end
    finally(function() testing.starve_at(0) end)
  end

  for name, scenario in pairs(scenarios) do
    it("gets the pool's, at any call while " .. name, function()
      may_starve()
      local calls = 0
      repeat
        calls = calls + 1
        support.collect()
        device:trim()
        cache_a_block()
        testing.starve_at(calls)
        assert.equal(6, scenario())
      until testing.starve_at(0) > 0
      assert.is_true(calls > 3)
    end)
  end

  for what, call in pairs {
    ["a launch"] = function(y) launch.add(y, 1) end,
    ["a map"] = function(y) gpu.map("y = y + 1", {y = y}) end,
    ["a fill"] = function(y) y:fill(1) end,
    ["a module"] = function(y)
      gpu.kernel "__global__ void k(float *y) { *y = 1; }" {grid = 1, block = 1} (y)
    end,
    ["a stream"] = function(y) gpu.use(gpu.stream(), function() y:fill(1) end) end,
  } do
    it("gets that of garbage, for " .. what, function()
      may_starve()
      local y, garbage = gpu.zeros(1), {gpu.empty(3 << 20, "uint8")}
      support.collect()
      device:trim()
      table.remove(garbage)
      testing.starve_at(1)
      call(y)
      support.holds(y, {1})
    end)
  end

  it("raises if the pool has none, and has then done nothing", function()
    may_starve()
    local y = gpu.zeros(1)
    launch.add(y, 1)
    support.collect()
    device:trim()
    testing.starve_at(1)
    support.raises(function() launch.add(y, 1) end, "out of memory")
    testing.starve_at(0)
    launch.add(y, 1)
    support.holds(y, {2})
  end)
end)
