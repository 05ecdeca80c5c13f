local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises = support.holds, support.raises
local once = {grid = 1, block = 1}

local named = gpu.module [[
  namespace ns { __global__ void blur(int *y) { *y = 1; } }
  extern "C" __global__ void plain(int *y) { *y = 2; }
  template <typename T, int N> __global__ void scale(T *y) { *y *= N; }
  __global__ void __launch_bounds__(64) bounded(int *y) { atomicAdd(y, 1); }
  __global__ void tiled(int *y) {
    __shared__ int tile[4];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    y[threadIdx.x] = tile[3 - threadIdx.x];
  }
]]

local function result_of(kernel, dtype)
  local y = gpu.full(1, 3, dtype or "int32")
  kernel(once)(y)
  return y:item()
end

describe("gpu.kernel", function()
  it("takes the only kernel, or the named one", function()
    local only = gpu.kernel "__global__ void only(int *y) { *y = 5; }"
    assert.same({"only", 5}, {only.name, result_of(only)})
    assert.equal("add", gpu.kernel(kernels.source, "add").name)
  end)

  it("takes options, with or without a name", function()
    local source = "__global__ void k(int *y) { *y = N; }"
    assert.equal(4, result_of(gpu.kernel(source, {defines = {N = 4}})))
    assert.equal(6, result_of(gpu.kernel(source, "k", {defines = {N = "2 * 3"}})))
    raises(function() gpu.kernel(source, {define = {N = 4}}) end, "define", "defines")
  end)

  it("takes a float as a define, and prints it, where the locale has a decimal comma", function()
    local folder = support.temp_dir()
    local source = support.write_file(folder .. "/source",
      'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    support.execute {"localedef", "-c", "-i", source, folder .. "/comma"}
    local printed = support.output_of(support.run([[
      if not os.setlocale("comma", "numeric") then return end
      local x = gpu.zeros(1)
      gpu.kernel("__global__ void k(float *x) { *x = 1e10 * (H); }", {defines = {H = 0.25}})
        {grid = 1, block = 1} (x)
      print(x)]], {env = {LOCPATH = folder, ASAN_OPTIONS = support.may_leak.ASAN_OPTIONS}}))
    if printed == "" then support.skip "localedef cannot make a locale" end
    support.contains(printed, "[2.5e+09]")
  end)

  it("lists the choices when there are several, and says when there is none", function()
    raises(function() gpu.kernel(kernels.source) end, "saxpy", "slow_set")
    raises(function() gpu.kernel "__device__ int f() { return 1; }" end, "__global__")
  end)

  it("reports a compile error at the script's own line", function()
    local line = debug.getinfo(1, "l").currentline
    local message = raises(function()
      local _ = gpu.kernel [[
        __global__ void broken(int *y) {
          *y = 7 % undeclared;
        }]]
    end, "undeclared")
    assert.matches("kernel_spec%.lua[:(]" .. line + 4, message)
  end)
end)

describe("a module", function()
  it("lists its kernels, and finds them by their C++ names", function()
    assert.same({"ns::blur", "plain", "bounded", "tiled"}, {table.unpack(named.kernels, 1, 4)})
    assert.equal(1, result_of(named:kernel "ns::blur"))
    assert.equal(2, result_of(named:kernel "plain"))
    assert.equal(named, named:kernel "plain".module)
  end)

  it("instantiates templates by name", function()
    local by_four = named:kernel "scale<float, 4>"
    assert.equal(15, result_of(named:kernel "scale<int, 5>"))
    assert.equal(12, result_of(by_four, "float32"))
    assert.equal("scale<float, 4>", by_four.name)
  end)

  it("suggests the nearest kernel, and still works", function()
    raises(function() named:kernel "plian" end, "plian", "plain")
    raises(function() named:kernel "scale<nothing, 4>" end, "nothing")
    assert.equal(2, result_of(named:kernel "plain"))
  end)

  it("has a log, and PTX on a GPU", function()
    assert.is_string(named.log)
    if support.backend == "cuda" then support.contains(named.ptx, ".entry plain") end
  end)

  it("loads from a file, with its folder and others on the include path", function()
    local folder, elsewhere = support.temp_dir(), support.temp_dir()
    support.write_file(folder .. "/near.h", "#define NEAR 40\n")
    support.write_file(elsewhere .. "/far.h", "#define FAR 2\n")
    local path = support.write_file(folder .. "/k.cu",
      '#include "near.h"\n#include <far.h>\n__global__ void k(int *y) { *y = NEAR + FAR; }')
    local module = gpu.module_file(path, {include = {elsewhere}, options = {"--use_fast_math"}})
    assert.equal(42, result_of(module:kernel "k"))
    raises(function() gpu.module_file(folder .. "/absent.cu") end, "absent.cu")
  end)
end)

describe("a module's variables", function()
  local source = [[
    __constant__ float weights[3] = {1, 2, 3};
    __device__ int calls;
    __global__ void weigh(float *y) { *y *= weights[2], calls++; }
    template <int N> __global__ void count(int *y) { *y = calls += N; }
  ]]

  it("are buffers, ordered against the kernels", function()
    local module = gpu.module(source)
    local weights, calls = module:global "weights", module:global "calls"
    assert.same({"float32", "int32"}, {weights.dtype, calls.dtype})
    holds(weights, {1, 2, 3})
    local y = gpu.full(1, 1)
    gpu.use(gpu.stream(), function()
      kernels.launch.slow_set(y, 2)
      module:kernel "weigh"(once)(y)
    end)
    weights:fill(10)
    assert.same({1, 6}, {calls:item(), y:item()})
    assert.equal(30, result_of(module:kernel "weigh", "float32"))
  end)

  it("order the nodes of a graph", function()
    local module = gpu.module(source)
    local weigh = module:kernel "weigh"(once)
    local g = gpu.graph(function()
      module:global "weights":fill(2)
      weigh(gpu.param("y", gpu.zeros(1)))
      module:global "calls":fill(0)
    end)
    local last = g.nodes[3]:dependencies()
    assert.equal(g.nodes[2], last[#last].node)
    assert.equal(g.nodes[1], g.nodes[2]:dependencies()[1].node)
  end)

  it("are shared with templates that are instantiated later", function()
    local module = gpu.module(source)
    local calls = module:global "calls"
    calls[1] = 10
    assert.equal(12, result_of(module:kernel "count<2>"))
    result_of(module:kernel "weigh", "float32")
    assert.equal(13, calls:item())
  end)

  it("keep their module alive", function()
    local weights = gpu.module(source):global "weights"
    support.collect()
    holds(weights, {1, 2, 3})
  end)

  it("are suggested by name", function()
    raises(function() gpu.module(source):global "weigths" end, "weigths", "weights")
  end)
end)

describe("a kernel", function()
  it("knows its parameters", function()
    assert.same({
      {name = "n", type = "int"},
      {name = "a", type = "float"},
      {name = "x", type = "const float *", access = "read"},
      {name = "y", type = "float *", access = "write"},
    }, kernels.saxpy.params)
  end)

  it("has every attribute as a property", function()
    local tiled = named:kernel "tiled"
    local attributes = tiled.attributes
    for _, name in ipairs {"max_threads_per_block", "shared_size_bytes", "const_size_bytes",
      "local_size_bytes", "num_regs", "ptx_version", "binary_version", "cache_mode_ca",
      "max_dynamic_shared_size_bytes", "preferred_shared_memory_carveout"} do
      assert.is_not_nil(attributes[name], name)
    end
    for name, value in pairs(attributes) do assert.equal(value, tiled[name]) end
    assert.equal(16, tiled.shared_size_bytes)
    raises(function() return tiled.num_reg end, "num_reg", "num_regs")
  end)

  it("lets the settable ones be set, leaving snapshots alone", function()
    local k = gpu.kernel(kernels.source, "add")
    local snapshot = k.attributes
    k.max_dynamic_shared_size_bytes = 65536
    k.preferred_shared_memory_carveout = 50
    assert.same({65536, 50}, {k.max_dynamic_shared_size_bytes, k.preferred_shared_memory_carveout})
    assert.equal(49152, snapshot.max_dynamic_shared_size_bytes)
    raises(function() k.num_regs = 3 end, "num_regs", "read-only")
    raises(function() k.max_dynamic_shared_size_bytes = 1 << 30 end, "shared")
    assert.equal(65536, k.max_dynamic_shared_size_bytes)
  end)

  it("reports its occupancy, and suggests a block", function()
    local given, suggested = kernels.saxpy:occupancy(128), kernels.saxpy:occupancy()
    assert.equal(128, given.block)
    assert.is_true(given.blocks_per_sm >= 1 and given.occupancy > 0 and given.occupancy <= 1)
    assert.is_true(suggested.block >= 1 and suggested.block <= 1024)
    assert.is_true(kernels.saxpy:occupancy(128, 40000).blocks_per_sm <= given.blocks_per_sm)
    raises(function() kernels.saxpy:occupancy(-1) end, "block")
  end)

  it("keeps its default block within its own limit", function()
    local bounded, total = named:kernel "bounded", gpu.zeros(1, "int32")
    assert.equal(64, bounded.max_threads_per_block)
    bounded {grid = 1} (total)
    assert.equal(64, total:item())
    raises(function() bounded {grid = 1, block = 128} (total) end, "128", "64")
  end)
end)
