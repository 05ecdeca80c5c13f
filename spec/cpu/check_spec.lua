-- Check mode. Its own specs are in spec/cpu/check, and need a process that is in that mode.
local check = require "spec.cpu.check"
local support = require "spec.support"

local checked = check.options

describe("check mode", function()
  it("catches planted faults", function() check.passes("spec/cpu/check/planted.lua", "g++") end)
  it("passes the corpus", function() check.passes("spec/cpu/corpus_spec.lua", "g++") end)

  local overrun = [[
    local x = gpu.zeros(3)
    gpu.kernel "__global__ void k(float *x) { x[threadIdx.x] = 1; }" {grid = 1, block = 4} (x)]]

  it("is turned on by --check, and fails a script that never waits", function()
    local result = support.gpugraph({"--check", "-e", overrun}, checked {GPUGRAPH_CHECK = "0"})
    assert.equal(1, result.status)
    support.contains(result.stderr, "check failed in kernel 'k'", "offset 12 of parameter 'x'")
  end)

  it("lets a state close with a report that was never raised", function()
    support.output_of(support.run_stock('gpu = require "gpugraph"\n' .. overrun, checked {}))
  end)

  it("has only CPU devices, and starts on cpu:0 without a word", function()
    local code = "print(gpu.device().name, #gpu.devices(), pcall(gpu.device, 'cuda'))"
    local output = support.output_of(support.run(code, checked {}))
    support.contains(output, "cpu:0\t2\tfalse", "cuda is unavailable: check mode")
    local result = support.run("gpu.zeros(1)", checked {GPUGRAPH_DEVICE = "cuda"})
    support.contains(result.stderr, "GPUGRAPH_DEVICE", "check mode runs kernels on the CPU")
  end)

  it("refuses a setting that it does not know", function()
    local result = support.run("gpu.zeros(1)", checked {GPUGRAPH_CHECK = "yes"})
    support.contains(result.stderr, "GPUGRAPH_CHECK must be 0 or 1, not 'yes'")
  end)
end)
