local gpu = require "gpugraph"
local corpus = require "spec.cpu.corpus"
local support = require "spec.support"

for file, cases in corpus.each(corpus.cases) do
  describe(file .. ".cu", function()
    local mod = corpus.load(file)

    for name, case in corpus.each(cases) do
      it(name .. " agrees with Lua", function() corpus.compare(corpus.run(case, mod)) end)

      it(name .. " gives the same on the GPU and the CPU", function()
        support.only_on "cuda"
        local on_cpu
        gpu.use("cpu:0", function() on_cpu = corpus.run(case, mod) end)
        local on_gpu = corpus.run(case, mod)
        assert.same({"cpu:0", gpu.device().name}, {on_cpu.device.name, on_gpu.device.name})
        corpus.compare(on_gpu, on_cpu:totable())
      end)
    end
  end)
end
