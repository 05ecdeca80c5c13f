-- The ways that are taken for old drivers and GPUs, forced in a process of their own.
local support = require "spec.support"

local settings = support.backend == "cuda" and {
  {"GPUGRAPH_CUDA_VERSION", "12040"},
  {"GPUGRAPH_CUDA_ARCH", "sm_80"},
} or {
  {"GPUGRAPH_CPU_SWITCH", "0"},
}

local branches = [[
  local x, index, flag = gpu.arange(1000), gpu.zeros(1, "int32"), gpu.zeros(1, "int32")
  local y, sum = gpu.zeros(1000), gpu.zeros(1)
  local function scale(a) return function() gpu.map("y = a * x", {a = a, x = x, y = y}) end end
  local g = gpu.graph(function()
    y:fill(0)
    gpu.switch(index, {
      function() scale(2)() index:fill(2) end, -- must not start the next case too
      scale(3),
      function() gpu.if_(flag, scale(4), scale(5)) end,
    })
    gpu.while_(flag, function() gpu.map("y += 1", {y = y}) end, {max = 2})
    gpu.reduce("sum", "y", {y = y}, sum)
  end)
  for _, case in ipairs {{1, 0, 2}, {2, 0, 3}, {3, 1, 4}, {3, 0, 5}, {4, 1, 0}, {0, 0, 0}} do
    index[1], flag[1] = case[1], case[2]
    g:replay()
    assert(sum[1] == case[3] * 499500 + case[2] * 2000, "wrong in case " .. case[1])
  end
  print(#require "gpugraph.testing".early_steps(g))]]

local model = [[
  package.path = "./?.lua;./?/init.lua;" .. package.path
  local run, streams = require "spec.stress.model.program", {gpu.stream(), gpu.stream()}
  for seed = 1, 100 do
    run(seed, streams, nil, {theme = seed <= 2 and "elementwise" or seed > 80 and "flow" or nil})
  end]]

local empty_branch = [[
  local g = gpu.graph(function() gpu.if_(gpu.full(1, true), function() end) end)
  g:replay()
  gpu.sync()
  print(g:stats().launched_nodes)]]

for _, setting in ipairs(settings) do
  local options = {env = {[setting[1]] = setting[2]}}

  describe("with " .. table.concat(setting, "="), function()
    it("conditionals, maps and reduces are right", function()
      local steps = tonumber(support.output_of(support.run(branches, options)))
      if support.backend == "cpu" then -- each case has become a condition of its own
        local usual = support.run(branches, {env = {[setting[1]] = false}})
        assert.is_true(steps > tonumber(support.output_of(usual)))
      end
    end)

    if setting[1] ~= "GPUGRAPH_CUDA_ARCH" then
      it("an empty body gets an idle kernel, since those drivers hang on it", function()
        local launched = tonumber(support.output_of(support.run(empty_branch, options)))
        assert.equal(1, launched - 3) -- less the choice, the branch and a last kernel
      end)
    end

    it("random programs match the model", function()
      support.output_of(support.run(model, options))
    end)
  end)
end
