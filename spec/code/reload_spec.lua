local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises = support.holds, support.raises
local once = {grid = 1, block = 1}

local function adding(amount)
  return ("__global__ void step(float *y) { *y += %d; }"):format(amount)
end

describe("reloading a module", function()
  it("reaches every kernel, launcher and graph, on their old buffers", function()
    local module, y, yes = gpu.module(adding(1)), gpu.zeros(1), gpu.full(1, 1)
    local step = module:kernel "step"
    local launcher = step(once)
    local g = gpu.graph(function() launcher(y) end)
    local outer = gpu.graph(function() gpu.if_(yes, function() g:replay() end) end)
    local function use_all()
      step(once)(y)
      launcher(y)
      g:replay()
      outer:replay()
    end
    use_all()
    module:reload(adding(100))
    use_all()
    holds(y, {404})
  end)

  it("reaches every device", function()
    local step, y = gpu.kernel(adding(1)), gpu.zeros(1, {device = support.other_device})
    step(once)(y)
    step.module:reload(adding(100))
    step(once)(y)
    holds(y, {101})
  end)

  it("leaves queued work with the old code", function()
    local step, y = gpu.kernel(adding(1)), gpu.zeros(1)
    local g = gpu.graph(function() step(once)(y) end)
    kernels.launch.slow_set(y, 10)
    step(once)(y)
    g:replay()
    step.module:reload(adding(100))
    support.collect()
    holds(y, {12})
  end)

  it("reads the file again, with the same options", function()
    local path, y = support.temp_dir() .. "/step.cu", gpu.zeros(1)
    support.write_file(path, "__global__ void step(float *y) { *y += N; }")
    local module = gpu.module_file(path, {defines = {N = 3}})
    local step = module:kernel "step"(once)
    step(y)
    support.write_file(path, "__global__ void step(float *y) { *y *= N; }")
    module:reload()
    step(y)
    holds(y, {9})
  end)

  it("keeps the values of globals, and the buffers over them", function()
    local source = [[
      __constant__ float gain = 1;
      __device__ float total;
      __global__ void step(float *y) { *y = total += %d * gain; }]]
    local module, y = gpu.module(source:format(1)), gpu.zeros(1)
    local gain, total = module:global "gain", module:global "total"
    local g = gpu.graph(function()
      module:kernel "step"(once)(y)
      kernels.launch.scale(total, 2)
    end)
    gain:fill(3)
    g:replay()
    module:reload(source:format(10))
    assert.same({3, 6}, {gain:item(), total:item()})
    gain:fill(4)
    g:replay()
    assert.same({46, 92, 92}, {y:item(), total:item(), module:global "total":item()})
  end)

  it("keeps instances of templates, and finds new kernels", function()
    local source = "template <int N> __global__ void step(float *y) { *y %s= N; }"
    local module, y = gpu.module(source:format "+"), gpu.zeros(1)
    local step = module:kernel "step<3>"(once)
    step(y)
    module:reload(source:format "*" .. "__global__ void fresh(float *y) { *y += 100; }")
    step(y)
    module:kernel "fresh"(once)(y)
    holds(y, {109})
  end)

  local refusals = {
    {"a compile error", "__global__ void step(float *y) { oops; }", "oops"},
    {"a changed type", "__global__ void step(int *y) {}", "step"},
    {"a changed const", "__global__ void step(const float *y) {}", "step"},
    {"another parameter", "__global__ void step(float *y, int n) {}", "step"},
    {"a kernel that is gone", "__global__ void other(float *y) {}", "step"},
  }
  for _, case in ipairs(refusals) do
    it("changes nothing after " .. case[1], function()
      local step, y = gpu.kernel(adding(1)), gpu.zeros(1)
      local g = gpu.graph(function() step(once)(y) end)
      g:replay()
      raises(function() step.module:reload(case[2]) end, case[3])
      g:replay()
      step(once)(y)
      holds(y, {3})
    end)
  end

  it("needs a source if it has no file", function()
    raises(function() gpu.module(adding(1)):reload() end, "file")
  end)
end)

describe("a reload that drops a global", function()
  it("changes the edges, and the graph goes on", function()
    local module = gpu.module [[
      __device__ int a, b, c, d, e, f;
      __global__ void bump(float *y) { *y += ++a + b + c + d + e + f; }]]
    local x, y, bump = gpu.zeros(1), gpu.zeros(1), module:kernel "bump" {grid = 1, block = 1}
    local g = gpu.graph(function() return bump(x), bump(y) end)
    g:replay()
    support.has_edges(g, {{}, {1}})
    module:reload "__global__ void bump(float *y) { *y += 10; }"
    gpu.sync()
    support.has_edges(g, {{}, {}})
    g:replay()
    assert.same({11, 12}, {x:item(), y:item()})
  end)
end)
