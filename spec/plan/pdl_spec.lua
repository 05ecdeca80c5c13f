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
  __global__ void sine(const int *x, int *y) { *y = *x + (sinf(*x) + sin(*x + 0.5) > 3); }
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
    restricted = true, cached = true, calls = true, sine = true, constant = false} do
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
    g.nodes[3].kernel = module:kernel "constant"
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

describe("loads that assume constant memory", function()
  local source = [=[
    #define OPERANDS const int *__restrict__ x, int *__restrict__ y, int n
    #define UNROLLED(count) _Pragma("unroll") for (int k = 0; k < count; k++)
    __device__ int calls;
    __global__ void strided(OPERANDS) {
      for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i];
    }
    __global__ void either(OPERANDS) { if (n < 2) y[0] = y[2] = x[0]; else y[n] = x[n] / x[1]; }
    __global__ void unrolled(OPERANDS) { UNROLLED(4) y[k * n] = 3 * x[k * n]; }
    __global__ void gathers(OPERANDS) { UNROLLED(4) y[k * n] = x[x[k * n]]; }
    __global__ void counts(OPERANDS) { calls += *x; }
    __global__ void guarded(OPERANDS) { UNROLLED(4) if (k < n) y[k] = x[k]; }
    __global__ void many(OPERANDS) { UNROLLED(64) y[k * n] = x[k * n]; }
    __global__ void chases(OPERANDS) { y[n] = 1; y[1] = x[y[2]]; }
    __global__ void tiled(OPERANDS) {
      __shared__ int tile[32];
      for (int i = 0; i < n; i++) {
        tile[threadIdx.x] = x[32 * i + threadIdx.x];
        __syncthreads();
        y[32 * i + threadIdx.x] = tile[31 - threadIdx.x];
        __syncthreads();
      }
    }]=]
  local loads = gpu.module(source)

  -- A kernel's accesses to global memory in order: n for a non-coherent load, l for another, and s.
  local function accesses(ptx, name)
    local letters = {}
    local body = ptx:match("%.entry _Z%d+" .. name .. "PK.-\n}")
    for verb, rest in body:gmatch "%s(%a+)%.global(%S*)" do
      letters[#letters + 1] = rest:find "^%.nc" and "n" or verb:sub(1, 1)
    end
    return table.concat(letters)
  end

  local function starts_early(kernel)
    local x, y = gpu.full(256, 1, "int32"), gpu.zeros(256, "int32")
    local g = gpu.graph(function()
      launch("slow_increment", x)
      kernel {grid = 1, block = 32} (x, y, 2)
    end)
    g:stats()
    return testing.early_steps(g)[2]
  end

  before_each(function() if not has_pdl then support.skip "needs code for sm_90" end end)

  for name, order in pairs {strided = "^[ls]+$", either = "^[ls]+$", unrolled = "^llllssss$",
    gathers = "^llllllllssss$"} do
    it("become ordinary ones, ahead of the stores: " .. name, function()
      assert.matches(order, accesses(loads.ptx, name))
      assert.is_true(starts_early(loads:kernel(name)))
    end)
  end

  for _, name in ipairs {"guarded", "many", "chases", "tiled"} do
    it("stay, with no early start, where ordinary ones would be slower: " .. name, function()
      assert.matches("n", accesses(loads.ptx, name))
      assert.is_false(starts_early(loads:kernel(name)))
    end)
  end

  it("stay, and are harmless, in the math library's tables", function()
    assert.matches("n", accesses(module.ptx, "sine"))
    local x = gpu.zeros(4)
    local g = gpu.graph(function()
      launch("slow_increment", x:view "int32")
      gpu.map("x = sinf(x)", {x = x})
    end)
    g:replay()
    uses_pdl(g, {false, true})
  end)

  it("are rewritten with line information too", function()
    assert.is_true(starts_early(gpu.module(source, {options = {"-lineinfo"}}):kernel "unrolled"))
  end)

  it("leave a module one set of variables", function()
    local x, y, calls = gpu.full(1, 5, "int32"), cell(), loads:global "calls"
    local counts = loads:kernel "counts" {grid = 1, block = 1}
    calls:fill(1)
    for _, optimize in ipairs {true, false} do
      gpu.graph(function() counts(x, y, 0) counts(x, y, 0) end, {optimize = optimize}):replay()
    end
    holds(calls, {21})
  end)
end)

-- Each link releases the next at once, draws the old values of its output into its processor's
-- cache, and writes only after a while. A load above the wait, or from a stale line, loses a step.
describe("a long chain", function()
  local links = gpu.module([=[
    #define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
    __device__ inline int dawdle(int n, int *y) {
      #if TRIGGERS
      asm volatile("griddepcontrol.launch_dependents;");
      unsigned x = 1;
      for (int i = threadIdx.x; i < n; i += blockDim.x) x |= y[i];
      #pragma unroll 1
      for (int i = 0; i < 50 * (1 + blockIdx.x % 8); i++) x ^= x << 13, x ^= x >> 17, x ^= x << 5;
      return x != 0;
      #else
      return 1;
      #endif
    }
    __device__ __noinline__ int fetch(const int *x) { return __ldg(x); }

    __global__ void restricted(int n, const int *__restrict__ x, int *__restrict__ y) {
      y[INDEX] = x[n - 1 - INDEX] + dawdle(n, y);
    }
    __global__ void uniform(int n, const int *__restrict__ x, int *__restrict__ y) {
      y[INDEX] = *x + dawdle(n, y);
    }
    __global__ void cached(int n, const int *x, int *y) {
      y[INDEX] = __ldg(x + n - 1 - INDEX) + dawdle(n, y);
    }
    __global__ void calls(int n, const int *x, int *y) {
      y[INDEX] = fetch(x + n - 1 - INDEX) + dawdle(n, y);
    }
    __global__ void unrolled(int n, const int *__restrict__ x, int *__restrict__ y) {
      int step = dawdle(n, y);
      if (INDEX >= n / 4) return;
      #pragma unroll
      for (int k = 0; k < 4; k++) y[INDEX + n / 4 * k] = x[n - 1 - INDEX - n / 4 * k] + step;
    }]=], {defines = {TRIGGERS = on_gpu and has_pdl}})

  for _, name in ipairs {"restricted", "uniform", "cached", "calls", "unrolled"} do
    it("never loads a value before its time: " .. name, function()
      local n, length, replays = on_gpu and 4096 or 128, on_gpu and 400 or 6, 5
      local link = links:kernel(name) {threads = n, block = 32}
      local x, y, early = gpu.zeros(n, "int32"), gpu.zeros(n, "int32"), {}
      local g = gpu.graph(function()
        for i = 1, length do
          link(n, x, y)
          x, y, early[i] = y, x, i > 1
        end
      end)
      for _ = 1, replays do g:replay() end
      holds(x, gpu.full(n, length * replays, "int32"):totable())
      uses_pdl(g, early)
    end)
  end
end)

describe("the added wait", function()
  it("never shows in a warning", function()
    support.only_on "cuda"
    local line = "__global__ void f() { int unused; }"
    support.contains(gpu.module(line).log, line)
  end)
end)
