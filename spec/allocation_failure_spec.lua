-- Each scenario is run with its first allocation failing, then its second, and so on to the last.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local launch = kernels.launch

local source = [[
  __constant__ float gain = 2;
  __global__ void amplify(float *y) { *y *= gain; }
]]

-- They return 6, and use no luassert, which would swallow failures of its own.
local scenarios = {}

function scenarios.compiling()
  local module, y = gpu.module(source, {defines = {UNUSED = 1}}), gpu.full(1, 2)
  module:global "gain":fill(3)
  module:reload(source)
  module:kernel "amplify" {grid = 1, block = 1} (y)
  return y:item()
end

function scenarios.copying()
  local x, event = gpu.buffer({{1, 2}, {3, 4}}, {name = "x", pinned = true}), gpu.event()
  gpu.use(gpu.stream(), function()
    x:at(2):copy_from {5, 6}
    event:record()
  end)
  return x:clone():to(support.other_device):totable()[2][2]
end

function scenarios.recording()
  local y = gpu.zeros(2)
  local inner = gpu.graph(function() launch.saxpy(gpu.param("a", 1), gpu.buffer {1, 1}, y) end)
  gpu.graph(function()
    gpu.while_(gpu.full(1, 1), function() inner:replay {a = gpu.param("b", 1) * 2} end, {max = 2})
    gpu.host(function() y[1] = y[1] + 2 end, {writes = {y}})
  end):replay()
  return y[1]
end

function scenarios.editing()
  local y, z = gpu.zeros(1), gpu.zeros(1)
  local g = gpu.graph(function()
    launch.add(gpu.param("y", y), 1)
    launch.add(y, 2)
    y:fill(0)
  end)
  g:replay()
  g.nodes[3]:remove()
  g.nodes[2]:set {y = z, value = 3}
  g.nodes[2]:after(g.nodes[1])
  g.nodes[2].kernel = kernels.scale
  g:replay {y = z}
  assert(#z:holders() > 0 and #g.nodes[2]:dependencies() == 1)
  g:record(function() launch.scale(z, 2) end)
  z:fill(0)
  g:replay()
  return z:item()
end

-- As probe.ration, for the library's own allocations.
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
    for name, scenario in pairs(scenarios) do
      it("leaks nothing while " .. name, function()
        local ration = make_ration()
        assert.equal(6, scenario())
        local baseline, refusals = support.census(), 0
        for allowed = 0, math.huge do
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

describe("the library's host memory", function()
  for name, scenario in pairs(scenarios) do
    it("does not grow with failures while " .. name, function()
      local function blocks_after_sweep()
        local allowed = 0
        while not ration_core(allowed, scenario) do allowed = allowed + 1 end
        support.collect()
        for _, device in ipairs {gpu.device(), support.other_device} do device:trim() end
        return testing.counts().blocks
      end
      local warm = blocks_after_sweep()
      assert.equal(warm, math.max(warm, blocks_after_sweep()))
    end)
  end
end)
