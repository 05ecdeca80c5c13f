-- Each scenario is run with its first allocation failing, then its second, and so on to the last.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local scenarios = require "spec.support.scenarios"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local launch = kernels.launch

-- As probe.ration, for the library's own allocations.
local function ration_core(allowed, fn)
  testing.fail_at(allowed + 1)
  local ok, result = pcall(fn)
  return testing.fail_at(0) > 0, ok, result
end

local function load_probe() return load("return " .. support.probe())() end

local rations = {
  ["of the library"] = function() return ration_core end,
  ["of Lua"] = function() return load_probe().ration end,
}

for whose, make_ration in pairs(rations) do
  describe("a failed allocation " .. whose, function()
    for name, scenario in pairs(scenarios) do
      it("leaks nothing while " .. name .. " #huge", function()
        local ration = make_ration()
        assert.equal(6, scenario())
        local baseline, refusals = support.census(), 0
        for allowed = 0, math.huge do
          gpu.device():trim() -- or lists and textures would be those of the last time
          local enough, ok, result = ration(math.tointeger(allowed), scenario)
          if ok or enough then assert.equal(6, result, "with allocations: " .. allowed) end
          if enough then break end
          refusals = refusals + (ok and 0 or 1)
          if allowed % 16 == 0 then assert.same(baseline, support.census()) end
        end
        assert.is_true(refusals > 0)
        assert.same(baseline, support.census())
      end)
    end

    it("leaves an edited graph as it was, or edits it wholly", function()
      local ration, a, b = make_ration(), gpu.zeros(1), gpu.zeros(1)
      for allowed = 0, math.huge do
        local g <close> = gpu.graph(function()
          launch.set(a, gpu.param("v", 1))
          launch.add(gpu.param("y", b), 10)
        end)
        g:replay()
        local enough, ok = ration(math.tointeger(allowed), function() g:set {v = 2, y = a} end)
        g:replay()
        assert.equal(ok and 12 or 1, a:item())
        if enough then break end
      end
    end)
  end)
end

-- Caches grow while a state is open, so host memory is counted around a whole state's life.
describe("the library's host memory", function()
  for name in pairs(scenarios) do
    it("is all returned by lua_close, after failures while " .. name, function()
      local probe = load_probe()
      support.collect()
      local before = testing.counts().blocks
      probe.run_in_new_state(([[
        package.path, package.cpath = %q, %q
        local scenario = require "spec.support.scenarios".%s
        local fail_at, n = require "gpugraph.testing".fail_at, 0
        repeat
          n = n + 1
          fail_at(n)
          pcall(scenario)
        until fail_at(0) > 0]]):format(package.path, package.cpath, name))
      assert.equal(before, testing.counts().blocks)
    end)
  end
end)
