-- Check mode. Its own specs are in spec/check, and need a process that is in that mode.
local support = require "spec.support"

local function checked(env)
  env.GPUGRAPH_CHECK, env.GPUGRAPH_DEVICE = env.GPUGRAPH_CHECK or "1", env.GPUGRAPH_DEVICE or false
  env.GPUGRAPH_CROSS_COMPILE, env.GPUGRAPH_SPEC_TALLY = false, false
  return {env = env}
end

local function passes(file, compiler)
  if support.backend == "cuda" then support.skip "check mode runs on the CPU" end
  if support.execute {"sh", "-c", "command -v " .. compiler}.status ~= 0 then
    support.skip("there is no " .. compiler)
  end
  local options = checked {GPUGRAPH_CXX = compiler}
  options.stdin = 'require "busted.runner" {standalone = false}'
  local result = support.execute({"lua5.4", "-", "--output=TAP", file}, options)
  assert(result.status == 0, result.stdout:gsub("%f[^\n%z]ok [^\n]*\n", "") .. result.stderr)
  support.contains(result.stdout, "\nok 10 ")
end

describe("check mode", function()
  for _, compiler in ipairs {"g++", "clang++"} do
    it("catches planted faults with " .. compiler, function()
      passes("spec/check/planted.lua", compiler)
    end)

    it("reports nothing on the corpus with " .. compiler, function()
      passes("spec/corpus_spec.lua", compiler)
    end)
  end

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
