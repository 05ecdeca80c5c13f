-- dev.limits. They last as long as the process, so each spec that sets one has its own.
local gpu = require "gpugraph"
local support = require "spec.support"

local raises = support.raises

local SOURCE = [[
  __global__ void take(int bytes, int count, int *got) {
    void *blocks[80];
    for (int i = 0; i < count; i++) *got += (blocks[i] = malloc(bytes)) != nullptr;
    for (int i = 0; i < count; i++) free(blocks[i]);
  }
  __device__ __noinline__ int descend(int depth) {
    volatile int kept[8];
    kept[depth % 8] = depth;
    return depth ? descend(depth - 1) + kept[depth % 8] : 0;
  }
  __global__ void recurse(int depth, int *sum) {
    __syncthreads();
    atomicAdd(sum, descend(depth));
  }
  constexpr __device__ int factorial(int n) { return n ? n * factorial(n - 1) : 1; }
  __global__ void roomy(int depth, int *out) {
    static_assert(factorial(3) == 6, "");
    volatile int large[4000];
    large[depth] = factorial(depth);
    *out = large[depth];
  }
  __device__ float2 fabsf(float2 v) { return {fabsf(v.x), fabsf(v.y)}; }
  __device__ __noinline__ int magnitude(int n) { return fabsf(make_float2(n, n)).x; }
  __device__ __noinline__ int below_array(int n) {
    volatile int large[4000];
    large[n] = magnitude(-n);
    return large[n];
  }
  __global__ void overloaded(int n, int *out) {
    *out = magnitude(-n);
    *out += below_array(*out);
  }
  __device__ int add_up(int n, int sum) { return n ? add_up(n - 1, sum + n) : sum; }
  __global__ void tail_calls(int n, int *out) { *out = add_up(n, 0); }
]]

local function output(code, env)
  return support.output_of(support.run(([[
    local module, limits = gpu.module(%q), gpu.device().limits
    local function run(name, threads, ...)
      local arguments = {...}
      table.insert(arguments, gpu.zeros(1, "int32"))
      module:kernel(name) {grid = 1, block = threads} (table.unpack(arguments))
      return arguments[#arguments]:item()
    end
    %s]]):format(SOURCE, code), {env = env}))
end

describe("a device's limits", function()
  it("start as CUDA's do", function()
    local printed =
      output "print(limits.stack_size, limits.malloc_heap_size, limits.printf_fifo_size)"
    local stack, heap, fifo = printed:match "(%d+)\t(%d+)\t(%d+)"
    assert.same({1024, 8 << 20, true}, {tonumber(stack), tonumber(heap), tonumber(fifo) >= 1 << 20})
  end)

  it("refuse what is no size, or no limit", function()
    local limits = gpu.device().limits
    local before = limits.stack_size
    raises(function() limits.stack_size = -1 end, "stack_size", "-1")
    raises(function() limits.stack_size = 1 << 20 end, "stack_size", "524288")
    raises(function() limits.malloc_heap_size = 1 << 60 end, "malloc_heap_size", "must be from")
    raises(function() limits.printf_fifo_size = "large" end, "printf_fifo_size", "string")
    raises(function() limits.stacksize = 1 end, "did you mean 'stack_size'")
    raises(function() gpu.device().limits = 1 end, "table")
    assert.equal(before, gpu.device().limits.stack_size)
  end)

  it("make malloc give null past the heap, which is fixed once it is used", function()
    for _, check in ipairs(support.backend == "cpu" and {"0", "1"} or {"0"}) do
      assert.equal("0\t1\n2\t2\ntrue\n", output([[
        print(run("take", 1, 8000 << 10, 1), run("take", 1, 7 << 20, 1))
        print(run("take", 1, 3 << 20, 4), run("take", 1, 3 << 20, 2))
        limits.malloc_heap_size = limits.malloc_heap_size
        local _, message = pcall(function() limits.malloc_heap_size = 64 << 20 end)
        print(message:find "malloc_heap_size: .*before the first launch" ~= nil or message)]],
        {GPUGRAPH_CHECK = check}))
    end
  end)

  it("can be raised", function()
    assert.equal("2\t80400\t32768\t33554432\n", output [[
      gpu.device().limits = {malloc_heap_size = 64 << 20, printf_fifo_size = 32 << 20}
      limits.stack_size = 32 << 10
      print(run("take", 1, 12 << 20, 2), run("recurse", 4, 200),
        limits.stack_size, limits.printf_fifo_size)]])
  end)

  it("allow shallow recursion, and any stack that the compiler foresees", function()
    assert.equal("144\t120\n", output "print(run('recurse', 4, 8), run('roomy', 1, 5))")
  end)

  it("do not take an overload or a tail call for recursion", function()
    for _, check in ipairs(support.backend == "cpu" and {"0", "1"} or {"0"}) do
      assert.equal("6\t500500\n", output(
        "print(run('overloaded', 1, 3), run('tail_calls', 1, 1000))", {GPUGRAPH_CHECK = check}))
    end
  end)

  it("give on the CPU as many blocks as an H200 does", function()
    assert.equal("13\t78\n", output(
      "print(run('take', 1, 600 << 10, 13), run('take', 1, 100 << 10, 78))",
      {GPUGRAPH_DEVICE = "cpu"}))
  end)

  it("make deep recursion a fault on the CPU, as it is on a GPU", function()
    local env = {GPUGRAPH_DEVICE = "cpu", GPUGRAPH_CHECK = "0"}
    support.contains(output("print(pcall(run, 'recurse', 4, 200))", env),
      "kernel 'recurse'", "dev.limits.stack_size")
  end)
end)
