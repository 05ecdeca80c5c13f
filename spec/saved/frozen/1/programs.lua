-- For each file, `record` gives its graph and named buffers, and `values` each replay's params.
local gpu = require "gpugraph"

local programs = {}

programs.code = {
  targets = {"sm_80", "cpu"},
  values = function() return {{}, {a = -1.5, x = gpu.buffer {4, 3, 2, 1}}} end,
  record = function()
    local saxpy = gpu.kernel [[
      __global__ void saxpy(int n, float a, const float *x, float *y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
      }]]
    local x, y = gpu.buffer {1, 2, 3, 4}, gpu.full(4, 10)
    return gpu.graph(function()
      saxpy {threads = 4} (4, gpu.param("a", 2.0), gpu.param("x", x), y)
    end, {name = "saxpy"}), {y = y}
  end,
}

local SOURCE = [=[
  __constant__ float gain = 1;
  struct Range { float lo, hi; };
  struct Job { int n; Range range; const float *x; float *y; };
  __global__ void clamp(Job job) {
    for (int i = 0; i < job.n; i++)
      job.y[i] = fminf(fmaxf(gain * job.x[i], job.range.lo), job.range.hi);
  }
  __global__ void total(int count, const float *const *inputs, float2 k, float *out) {
    for (int i = 0; i < count; i++)
      out[threadIdx.x] += inputs[i] ? k.x * inputs[i][threadIdx.x] : k.y;
  }
  __global__ void sample(cudaTextureObject_t image, Range range, float *out) {
    out[threadIdx.x] = range.hi * tex2D<float>(image, threadIdx.x - 0.5f, 1.5f);
  }
  template <class T> __global__ void add(T value, bool twice, T *y) {
    y[blockIdx.x] += (twice ? 2 : STEP) * value;
  }]=]

local function module() return gpu.module(SOURCE, {defines = {STEP = 1}}) end

programs.kernels = {
  values = function() return {{}, {lo = 5, x = gpu.buffer {4, 3, 2, 1}}} end,
  record = function()
    local code, b = module(), {clamped = gpu.zeros(4), totals = gpu.zeros(4), texels = gpu.zeros(4)}
    local clamp = code:kernel "clamp"
    clamp.preferred_shared_memory_carveout = 50
    code:global "gain":fill(3)
    return gpu.graph(function()
      local x, four = gpu.param("x", gpu.buffer {1, 2, 3, 4}), {grid = 1, block = 4}
      clamp {grid = 1, block = 1, name = "clamping", reads = {b.texels}}
        {n = 4, range = {lo = gpu.param("lo", 4), hi = 10}, x = x, y = b.clamped}
      code:kernel "total" {grid = 1, block = 4, writes = {"out"}}
        (3, {x, gpu.null, b.clamped}, {2, 0.5}, b.totals)
      code:kernel "sample" (four)(gpu.texture(x:reshape {2, 2}, {address = "border"}),
        string.pack("ff", 0, 10), b.texels)
    end), b
  end,
}

programs.flow = {
  values = function() return {{}, {n = 2, max = 2}} end,
  record = function()
    local add = module():kernel "add<int>"
    local b = {y = gpu.zeros(8, "int32"), passes = gpu.zeros(1, "int32"),
      far = gpu.zeros(8, {dtype = "int32", device = "cpu:1"}), wide = gpu.zeros(2, "complex128"),
      pinned = gpu.zeros(1, {dtype = "int32", pinned = true})}
    b.backwards = b.y:flip()
    local function bump(y, by) return add {grid = #y, block = 1} (by, false, y) end
    local inner = gpu.graph(function()
      bump(gpu.param("y", b.y:narrow(1, 1)), gpu.param("by", 1))
    end, {name = "inner", optimize = false})
    local function nest(at, by)
      return function() inner:replay {y = b.y:narrow(at, 1), by = by} end
    end
    return gpu.graph(function()
      local n, left, ones = gpu.param("n", 1), gpu.buffer({3}, "int32"), gpu.full(1, 1, "int32")
      local first = bump(ones, 1)
      gpu.while_(left, function()
        bump(left, -1)
        gpu.switch(left, {nest(1, 10), nest(2, (n + 5) * 7 // 2 - n % 2)})
        gpu.if_(left, nest(3, 2 ^ n / 2), nest(4, 1000))
      end, {max = gpu.param("max", 9), count = b.passes})
      inner:replay({y = b.y:narrow(5, 1)}, 3)
      add {grid = n, block = 1} (n, true, b.y:slice(n + 5, n + 6)):after(first)
      bump(gpu.param("tail", b.y:narrow(7, 2)):narrow(2, 1), 1)
      bump(b.y, 99).enabled = false
      b.pinned:copy_from(ones)
      b.wide:fill({1, -2}, {name = "\xff"})
      b.far:copy_from(b.y)
    end), b
  end,
}

programs.arrays = {
  values = function() return {{}, {a = 0.25}} end,
  record = function()
    local x, at = gpu.buffer {{1, -2, 3}, {4, 5, -6}}, gpu.buffer({2, 0}, "int32")
    local b = {y = gpu.zeros {2, 3}, sums = gpu.zeros(3), product = gpu.zeros {3, 3},
      taken = gpu.zeros {2, 2}}
    return gpu.graph(function()
      gpu.map("y = a * x + i", {y = b.y, a = gpu.param("a", 2.0), x = x})
      b.sums:assign(b.y:abs():sum(1))
      gpu.matmul(x, b.y, b.product, {transpose_a = true, alpha = 2, beta = 1})
      b.taken:assign(b.y:take(at, {axis = 2}))
      b.y:put(at, 7, {axis = 2})
    end), b
  end,
}

-- The formulas of these call functions of the library's own.
programs.functions = {
  values = function() return {{}} end,
  record = function()
    local i, u = gpu.buffer({-70, 9, 41}, "int64"), gpu.buffer({3, 9, 50}, "uint64")
    local x, b = gpu.buffer {-1, 0.5, 2}, {whole = gpu.zeros(3, "int64"), real = gpu.zeros(3)}
    return gpu.graph(function()
      b.whole:assign((i // 4 % 7):bitwise_left_shift(3):bitwise_right_shift(1):clip(5, 20)
        * i:sign() + i:lt(u))
      b.real:assign(x:logaddexp(1):nextafter(9))
    end), b
  end,
}

-- The lengths are such that each call takes several steps.
programs.steps = {
  values = function() return {{}, {seed = 9}} end,
  record = function()
    local rng = gpu.random(5)
    local b = {normal = gpu.zeros(3), sorted = gpu.zeros(5), top = gpu.zeros(3),
      sums = gpu.zeros(5), kept = gpu.zeros(5), added = gpu.zeros(4), stored = gpu.zeros(4),
      bins = gpu.zeros(4, "int64")}
    return gpu.graph(function()
      local x, at = gpu.empty(10000), gpu.empty(100, "int32")
      rng:normal(b.normal)
      rng:seed(gpu.param("seed", 1)):uniform(x)
      rng:integers(at, 0, 3)
      b.sorted:copy_from(x:sort {descending = true}:narrow(7000, 5))
      b.top:copy_from((x:topk(3)))
      b.sums:copy_from(x:cumsum():narrow(9996, 5))
      b.kept:copy_from(x:narrow(1, 100):select(at:gt(1)):narrow(1, 5))
      b.bins:copy_from((x:histogram(4, {range = {0, 1}})))
      b.added:put(at, x:narrow(1, 100), {add = true})
      b.stored:put(at, x:narrow(1, 100))
    end), b
  end,
}

programs.libraries = {
  values = function() return {{}, {x = gpu.buffer {0, 1, 0, -2}}} end,
  record = function()
    local a = gpu.buffer {{4, 1, 0, 0}, {1, 4, 1, 0}, {0, 1, 4, 1}, {0, 0, 1, 4}}
    local sparse = gpu.sparse(gpu.buffer({0, 2, 3}, "int32"), gpu.buffer({0, 3, 1}, "int32"),
      gpu.buffer {1, 2, 3}, {2, 4})
    local b = {spectrum = gpu.zeros(3, "complex64"), product = gpu.zeros(2), lu = gpu.zeros(4),
      cholesky = gpu.zeros(4)}
    return gpu.graph(function()
      local x = gpu.param("x", gpu.buffer {1, 2, 3, 4})
      b.spectrum:copy_from(x:rfft())
      b.product:copy_from(sparse:matmul(x))
      b.lu:copy_from(gpu.solve(a, x))
      b.cholesky:copy_from(gpu.solve(a, x, {positive = true}))
    end), b
  end,
}

return programs
