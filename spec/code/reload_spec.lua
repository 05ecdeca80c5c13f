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

describe("a reload that edits an initializer", function()
  local declarations = {"__device__ const", "__constant__", "__device__"}
  for _, declaration in ipairs(declarations) do
    it("shows in an untouched " .. declaration .. " variable", function()
      local source = declaration .. " float c[2] = {1, %d};"
        .. "__global__ void k(float *y, int i) { *y = c[i]; }"
      local module, y = gpu.module(source:format(2)), gpu.zeros(1)
      local c, g = module:global "c", gpu.graph(function() module:kernel()(once)(y, 1) end)
      g:replay()
      module:reload(source:format(50))
      g:replay()
      assert.same({50, 50}, {y[1], c[2]})
    end)
  end

  it("leaves a value that was given, and a pointer follows its target", function()
    local source = [[
      __device__ float gain = %d, *pointer = &gain;
      __global__ void k(float *y) { *y = ++*pointer; }]]
    local module, y = gpu.module(source:format(1)), gpu.zeros(1)
    module:global "gain":fill(7)
    module:reload(source:format(2))
    module:kernel()(once)(y)
    assert.same({8, 8}, {y[1], module:global "gain"[1]})
  end)
end)

describe("a reload that changes what arguments mean", function()
  it("refuses parameters that trade places, but not new names", function()
    local source = "__global__ void k(float *y, float %s, float %s) { *y = %s; }"
    local k, y = gpu.kernel(source:format("a", "b", "a - b")), gpu.zeros(1)
    raises(function() k.module:reload(source:format("b", "a", "a - b")) end, "'a'", "moved")
    k.module:reload(source:format("p", "q", "p - 2 * q"))
    k(once)(y, 5, 1)
    holds(y, {3})
  end)

  local edits = {
    {"types trade places", "S s", "struct S { int a; float b; };", "struct S { float a; int b; };"},
    {"names trade places", "S s", "typedef struct { float a, b; } S;",
      "typedef struct { float b, a; } S;"},
    {"a typedef changes", "const S *s", "typedef int T; struct S { T v[2]; };",
      "typedef float T; struct S { T v[2]; };"},
    {"an inner struct changes", "S s", "struct I { int lo, hi; }; struct S { I i; };",
      "struct I { int hi, lo; }; struct S { I i; };"},
    {"a class changes", "S s", "class S { int a; public: S() {} float b; };",
      "class S { float a; public: S() {} int b; };"},
  }
  for _, edit in ipairs(edits) do
    it("refuses a struct in which " .. edit[1], function()
      local kernel = ("__global__ void k(%s) {}"):format(edit[2])
      local k = gpu.kernel(edit[3] .. kernel)
      raises(function() k.module:reload(edit[4] .. kernel) end, "fields", "'s'")
    end)
  end

  it("accepts a struct with new names and methods", function()
    local k, y = gpu.kernel [[
      struct S { int a; float b; };
      __global__ void k(float *y, S s) { *y = s.a + s.b; }]], gpu.zeros(1)
    k.module:reload [[
      struct T { signed n; float x; __device__ float product() { return n * x; } };
      __global__ void k(float *y, T t) { *y = t.product(); }]]
    k(once)(y, string.pack("if", 3, 0.5))
    holds(y, {1.5})
  end)

  it("starts a variable afresh if its fields have changed", function()
    local source = "struct S { %s; }; __device__ S s; __global__ void k(float *y) { *y = ++s.a; }"
    local k, y = gpu.kernel(source:format "int a; float b"), gpu.zeros(1)
    k(once)(y)
    k.module:reload(source:format "float b; int a")
    k(once)(y)
    holds(y, {1})
  end)
end)

describe("a module with a lost device", function()
  for _, first in ipairs {"cpu:0", "cpu:1"} do
    it("still serves the others, when it was made on " .. first, function()
      local output = support.run(([[
        local source = [=[
          __device__ int base = 1;
          __global__ void die(int *o) { __trap(); }
          template <int N> __global__ void put(int *o) { *o = base + N * %%d; }]=]
        local once = {grid = 1, block = 1}
        local module
        gpu.use(%q, function() module = gpu.module(source:format(1)) end)
        gpu.use("cpu:1", function()
          local die = module:kernel "die" (once)
          assert(not pcall(function() die(gpu.zeros(1, "int32")) gpu.sync() end))
        end)
        local out = gpu.zeros(1, "int32")
        local put = module:kernel "put<3>" (once)
        put(out)
        print(out[1])
        module:reload(source:format(10))
        put(out)
        gpu.use("cpu:1", function() print(out[1], (pcall(module.global, module, "base"))) end)
      ]]):format(first), {env = {GPUGRAPH_DEVICE = "cpu"}})
      assert.equal("4\n31\tfalse\n", output.stdout, output.stderr)
    end)
  end
end)
