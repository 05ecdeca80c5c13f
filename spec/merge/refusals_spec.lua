-- Kernels that are launched by themselves, whatever their neighbours are.
local gpu = require "gpugraph"
local merge = require "spec.merge"
local support = require "spec.support"

local N, takes = merge.N, merge.takes

local launch, module = merge.module {
  _state = "__device__ int state; __device__ __noinline__ int twice(int n) { return 2 * n; }",
  own = "y[I] = 3 * y[I] + x[I] + 1;",
  leaves = "if (y[I] < k) return; __syncthreads(); y[I] += 1;",
  leaves_warp = "if (T >= k) return; y[I] += __shfl_sync(0xffff, y[I], 0);",
  uneven = "for (int i = T; i < k; i += blockDim.x) { y[I] += 1; __syncthreads(); }",
  even = "if (blockIdx.x > k) return; for (int i = 0; i < k; i++) { y[I] += i; __syncthreads(); }",
  spins = "while (*(volatile int *)x < k) {} y[I] += 1;",
  locks = "while (atomicAdd(x, 0) < k) {} y[I] += 1;",
  counts = "for (int i = 0; i < k; i++) atomicAdd(y + I, x[I] + i);",
  prints = 'if (k) printf("%d", k); y[I] += 1;',
  asserts = "assert(!k); y[I] += 1;",
  calls = "y[I] = twice(y[I]) + 1;",
  remembers = "y[I] += state;",
  swizzles = [[extern __shared__ __align__(128) int tile[]; tile[T] = y[I]; __syncthreads();
    y[I] = *(int *)((size_t)(tile + T) ^ 64);]],
  divides = ("y[I] = 1000 / (y[I] + 1);"):rep(120),
  rounds = [[float p = y[I] * 0.3f, q = x[I] * 0.7f;
    if (k) x[I + 256] = p + q;
    y[I] = p - (T & 1 ? x[I + 512] : 0);]],
}

describe("a kernel is not merged", function()
  for what, case in pairs {
    ["a return before a barrier"] = {"leaves", 0, "may return before a barrier"},
    ["a return before a shuffle"] = {"leaves_warp", 16, "or a shuffle"},
    ["a barrier that threads reach unequally"] = {"uneven", 128, "may return before a barrier"},
    ["a loop on a volatile load"] = {"spins", 0, "may wait for other blocks"},
    ["a loop on an atomic"] = {"locks", 0, "may wait for other blocks"},
    ["printf"] = {"prints", 0, "calls a function"},
    ["assert"] = {"asserts", 0, "calls a function"},
    ["a function that is not inlined"] = {"calls", 0, "calls a function"},
    ["a variable of the module"] = {"remembers", 0, "variable of its module"},
    ["code that is slow to compile"] = {"divides", 0, "too long to compile"},
    ["a product that the assembler may contract"] = {"rounds", 0, "might be rounded otherwise"},
  } do
    it("with " .. what, function()
      takes(2, function(v) launch("own", v.a) launch(case[1], v.a, v.b, case[2]) end,
        ("Node 2 (%s) is not merged: "):format(case[1]), case[3])
    end)
  end

  it("unless its barriers and atomics are harmless", function()
    takes(1, function(v)
      launch("own", v.a)
      launch("even", v.a, v.a, 2)
      launch("counts", v.a, v.b, 3)
    end)
  end)

  it("with a barrier in a block that is not whole warps", function()
    takes(2, function(v)
      for _ = 1, 2 do launch("even", v.a, v.a, 2, {grid = 2, block = 48}) end
    end, "no whole warps")
  end)

  it("with an edge that was placed by hand", function()
    takes(2, function(v)
      local first = launch("own", v.a)
      launch("own", v.b):after(first)
    end, "placed on it by hand")
  end)

  it("on pinned memory", function()
    local pinned = gpu.zeros(N, {dtype = "int32", pinned = true})
    takes(2, function(v) for _ = 1, 2 do launch("own", v.a, pinned) end end, "memory of the host")
  end)

  it("with too much shared memory", function()
    takes(2, function(v)
      for _ = 1, 2 do launch("own", v.a, v.a, 0, {threads = N, shared = 32 << 10}) end
    end, "too much shared memory")
  end)

  it("with dynamic shared memory that asks for more alignment than it would get", function()
    takes(2, function(v)
      launch("own", v.a)
      launch("swizzles", v.a, v.a, 0, {threads = N, block = 64, shared = 256})
    end, "aligned to more than 16 bytes")
  end)

  it("with an approximate reciprocal, whose last product the assembler may contract", function()
    local roughly = merge.module({inverts = "y[I] = 1 / (float)(y[I] + 1) + x[I];"},
      {options = {"--prec-div=false"}})
    takes(2, function(v) for _ = 1, 2 do roughly("inverts", v.a, v.b) end end, "rounded otherwise")
  end)

  for what, options in pairs {cooperative = {cooperative = true}, clustered = {cluster = 2}} do
    it("if it is " .. what, function()
      support.only_on "cuda"
      if options.cluster and gpu.device().attributes.compute_capability_major < 9 then
        support.skip "this GPU has no clusters"
      end
      options.threads, options.block = N, 64
      takes(2, function(v) for _ = 1, 2 do launch("own", v.a, v.a, 0, options) end end,
        "cooperative, or works in clusters")
    end)
  end

  it("if it was loaded as PTX", function()
    support.only_on "cuda"
    local path = support.write_file(support.temp_dir() .. "/own.ptx", module.ptx)
    local own = gpu.module_file(path,
      {signature = "__global__ void own(int *y, int *x, int k);"}):kernel "own"
    takes(2, function(v) for _ = 1, 2 do own {threads = N} (v.a, v.a, 0) end end,
      "not compiled from its source")
  end)
end)
