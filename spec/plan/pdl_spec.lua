-- Programmatic dependent launch (PDL), by which a kernel starts before the one that it follows has
-- ended. A CPU pass that cross-compiles for sm_90 makes the same plans.
local gpu = require "gpugraph"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local holds = support.holds

local on_gpu = support.backend == "cuda"
local target = os.getenv(on_gpu and "GPUGRAPH_CUDA_ARCH" or "GPUGRAPH_CROSS_COMPILE")
local has_pdl = target and tonumber(target:match "%d+") >= 90
  or on_gpu and not target and gpu.device().attributes.compute_capability_major >= 9

local module = gpu.module([[
  __constant__ int table[1];
  __device__ __noinline__ int fetch(const int *x) { return __ldg(x); }
  #define HIDDEN(name, body) __global__ void name(const int *x, int *y) body
  #define WHOLE(name) __global__ void name(const int *x, int *y) { *y = *x; }

  __global__ void pass(const int *x, int *y) { *y = *x; }
  __global__ void idle(const int *x, int *y) { if (x == y) *y = 0; }
  __global__ void restricted(const int *__restrict__ x, int *__restrict__ y) { *y = *x; }
  __global__ void cached(const int *x, int *y) { *y = __ldg(x); }
  __global__ void calls(const int *x, int *y) { *y = fetch(x); }
  __global__ void constant(const int *x, int *y) { *y = *x + table[0]; }
  template <int N> __global__ void templated(const int *x, int *y) { *y = *x + N; }
  WHOLE(from_macro)
  HIDDEN(hidden, { *y = *x; })

  // Lets its successors start at once, and writes a millisecond or so later.
  __global__ void slow_increment(int *y) {
    #if TRIGGERS
    asm volatile("griddepcontrol.launch_dependents;");
    #endif
    unsigned x = threadIdx.x + 1;
    for (int i = 0; i < 100000; i++) x ^= x << 13, x ^= x >> 17, x ^= x << 5;
    if (x) ++*y;
  }
  __global__ void total(const int *a, const int *b, int *y) { *y = *a + *b; }
]], {defines = {TRIGGERS = on_gpu and has_pdl}})

local templated = module:kernel "templated<0>"

local function launch(name, ...) return module:kernel(name) {grid = 1, block = 1} (...) end
local function cell() return gpu.zeros(1, "int32") end

local function uses_pdl(g, expected)
  for i, pdl in ipairs(expected) do expected[i] = pdl and has_pdl end
  assert.same(expected, testing.early_steps(g))
end

-- Each replay must add 1 to `source`, and leave the new value in `result` too.
local function follows(g, result, source)
  local first = source[1]
  for replays = 1, 5 do
    g:replay()
    holds(result, {first + replays})
    holds(source, {first + replays})
  end
end

describe("a kernel after a slow one", function()
  for name, pdl in pairs {pass = true, [templated.name] = true, from_macro = true, hidden = false,
    restricted = false, cached = false, calls = false, constant = false} do
    it(("sees its result, %s PDL: %s"):format(pdl and "with" or "without", name), function()
      local x, y = cell(), cell()
      local g = gpu.graph(function()
        launch("slow_increment", x)
        launch(name, x, y)
      end)
      follows(g, y, x)
      uses_pdl(g, {false, pdl})
    end)
  end

  it("sees it through a kernel that does nothing, though the direct edge is dropped", function()
    local x, y = cell(), cell()
    local g = gpu.graph(function()
      launch("slow_increment", x)
      launch("idle", x, y)
      launch("pass", x, y)
    end)
    support.has_edges(g, {{}, {1}, {2}})
    follows(g, y, x)
    uses_pdl(g, {false, true, true})
  end)

  it("waits for each of several", function()
    local a, b, y = cell(), cell(), cell()
    local g = gpu.graph(function()
      launch("slow_increment", a)
      launch("slow_increment", b)
      launch("slow_increment", b)
      launch("total", a, b, y)
    end)
    g:replay(3)
    holds(y, {9})
    uses_pdl(g, {false, false, true, true})
  end)

  it("sees it inside a loop", function()
    local x, y, forever = cell(), cell(), gpu.full(1, 1, "int32")
    gpu.while_(forever, function()
      launch("slow_increment", x)
      launch("total", x, y, y)
    end, {max = 4})
    holds(y, {10})
  end)
end)

describe("PDL", function()
  local function chain(options)
    local x, y = cell(), cell()
    local g = gpu.graph(function()
      launch("slow_increment", x)
      launch("pass", x, y)
      launch("pass", x, y)
    end, options)
    g:replay()
    return g, x, y
  end

  local function rebuilt_once(g)
    assert.equal(has_pdl and 2 or 1, g:stats().instantiations)
  end

  it("needs a launch at the other end of every edge", function()
    local a, b, y = cell(), cell(), cell()
    local g = gpu.graph(function()
      launch("slow_increment", a)
      b:fill(2)
      launch("total", a, b, y)
    end)
    g:replay()
    holds(y, {3})
    uses_pdl(g, {false, false, false})
  end)

  it("is kept, with no rebuild, while a node is switched off and on", function()
    local g, x, y = chain()
    for _, enabled in ipairs {false, true, false} do
      g.nodes[2].enabled = enabled
      follows(g, y, x)
    end
    uses_pdl(g, {false, true, true})
    assert.equal(1, g:stats().instantiations)
  end)

  it("is given up when the kernel is swapped for one that cannot have it", function()
    local g, x, y = chain()
    g.nodes[3].kernel = module:kernel "restricted"
    follows(g, y, x)
    uses_pdl(g, {false, true, false})
    rebuilt_once(g)
  end)

  it("is kept through a patch of arguments", function()
    local g, x = chain()
    local z = cell()
    g.nodes[2]:set {y = z}
    g.nodes[3]:set {y = z}
    follows(g, z, x)
    uses_pdl(g, {false, true, true})
    assert.equal(1, g:stats().instantiations)
  end)

  it("is for neither end of an edge with a cooperative launch", function()
    support.only_on "cuda"
    local x, y = cell(), cell()
    local g = gpu.graph(function()
      launch("slow_increment", x)
      module:kernel "pass" {grid = 1, block = 1, cooperative = true} (x, y)
      launch("pass", x, y)
    end)
    follows(g, y, x)
    uses_pdl(g, {false, false, false})
  end)

  it("is turned off by optimize = false", function()
    uses_pdl(chain {optimize = false}, {false, false, false})
  end)

  it("is read back from the cache, and is never for sm_80", function()
    if not has_pdl then support.skip "needs code for sm_90" end
    local code = [[
      local k = gpu.kernel "__global__ void bump(int *y) { ++*y; }" {grid = 1, block = 1}
      local y = gpu.zeros(1, "int32")
      local g = gpu.graph(function() k(y) k(y) end)
      g:replay()
      print(y[1], require "gpugraph.testing".early_steps(g)[2])]]
    local env = {GPUGRAPH_CACHE = support.temp_dir()}
    for _ = 1, 2 do assert.equal("2\ttrue\n", support.output_of(support.run(code, {env = env}))) end
    env[on_gpu and "GPUGRAPH_CUDA_ARCH" or "GPUGRAPH_CROSS_COMPILE"] = "sm_80"
    assert.equal("2\tfalse\n", support.output_of(support.run(code, {env = env})))
  end)
end)

describe("the added wait", function()
  it("never shows in a warning", function()
    support.only_on "cuda"
    local line = "__global__ void f() { int unused; }"
    support.contains(gpu.module(line).log, line)
  end)
end)
