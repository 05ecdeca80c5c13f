-- A graphed function with temporaries, with its first allocation failing, then its second, and on.
local gpu = require "gpugraph"
local launch = require "spec.support.kernels".launch
local support = require "spec.support"
local testing = require "gpugraph.testing"

local function body(x, a)
  local t = x * a
  gpu.if_(x:at(1), function() launch.saxpy(1, t * 2, t) end)
  return t + x
end

local function ration_core(allowed, fn)
  testing.fail_at(allowed + 1)
  local ok, result = pcall(fn)
  return testing.fail_at(0) > 0, ok, result
end

local rations = {
  ["of the library"] = function() return ration_core end,
  ["of Lua"] = function() return load("return " .. support.probe())().ration end,
}

for whose, make_ration in pairs(rations) do
  describe("a failed allocation " .. whose, function()
    it("leaks nothing, and leaves a graphed function usable #huge", function()
      local ration, x = make_ration(), gpu.full(4, 1)
      local function attempt(allowed)
        local f = gpu.graphed(body)
        local enough, ok, result = ration(allowed, function() return f(f(x, 1.0), 2.0)[1] end)
        if ok or enough then assert.equal(28, result, "with allocations: " .. allowed) end
        assert.equal(7, f(x, 2.0)[1])
        return enough
      end
      assert.is_true(attempt(1 << 20))
      local baseline, allowed = support.census(), 0
      while not attempt(allowed) do allowed = allowed + 1 end
      assert.is_true(allowed > 0)
      assert.same(baseline, support.census())
    end)
  end)
end
