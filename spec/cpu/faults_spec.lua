-- What the CPU back end does with kernels that fault or need a GPU, and with its host's process.
local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"

local function on_cpu(code, env)
  env = env or {}
  env.GPUGRAPH_DEVICE, env.GPUGRAPH_CHECK = "cpu:0", false
  return support.run(code, {env = env})
end

describe("a fault in a kernel on the CPU", function()
  local source = [[
    #include <assert.h>
    __device__ __noinline__ int descend(int n) {
      volatile int frame[64];
      frame[1] = n;
      return descend(n + 1) + frame[1];
    }
    __global__ void risky(int how, int *p, int zero) {
      __shared__ int s[4];
      if (how == 1 && threadIdx.x == 3) __syncwarp();
      __syncthreads();
      if (blockIdx.x != 70 || threadIdx.x != 33) return;
      if (how == 2) p[64] = 1;
      if (how == 3) *(volatile int *)(size_t)zero = 1;
      if (how == 4) __trap();
      assert(how != 5);
      if (how == 6) *p = how / zero;
      if (how == 7) *p = descend(0);
      if (how == 8) s[zero - 200000] = 1, *p = s[zero];
      if (how == 9) printf("%s", (char *)(size_t)(zero + 8));
      if (how == 10) free(p + 8);
      char *volatile block = new char[8];
      delete[] block;
      if (how == 11) delete[] block;
    }]]
  local faults = {
    {"a deadlock", "deadlock", "thread (3, 0, 0)"},
    {"an overrun", "illegal memory access", "block (70, 0, 0), thread (33, 0, 0)"},
    {"a null pointer", "illegal memory access"},
    {"__trap", "__trap"},
    {"a failed assertion", "assertion 'how != 5' failed at"},
    {"a division by zero", "division"},
    {"a stack overflow", "illegal memory access"},
    {"a wild index into shared memory", "illegal memory access"},
    {"a bad string in printf", "illegal memory access"},
    {"a free of a buffer", "not from malloc"},
    {"a second free", "already free"},
  }

  for how, fault in ipairs(faults) do
    it("is an error that lasts, on that device alone: " .. fault[1], function()
      if fault[2] == "division" and not support.execute {"uname", "-m"}.stdout:find "x86" then
        support.skip "only x86 traps a division"
      end
      local output = support.output_of(on_cpu(([[
        local risky, p = gpu.kernel(%q), gpu.zeros(64, "int32")
        gpu.device().limits.stack_size = 512 << 10 -- so that the real stack ends first
        print(select(2, pcall(function() risky {grid = 100, block = 64} (%d, p, 0) gpu.sync() end)))
        print(select(2, pcall(function() return gpu.zeros(1000):totable() end)))
        print(gpu.full(1, 7, {device = "cpu:1", dtype = "int32"}):item())]]):format(source, how)))
      local first, second, other = output:match "^(.-risky.-)\n(.*risky.*)\n(.-)\n$"
      assert(first, output)
      support.contains(first, table.unpack(fault, 2))
      support.contains(second, fault[2])
      assert.equal("7", other)
    end)
  end

  for _, case in ipairs {{0, 0, "write"}, {0, 0, "read"}, {64, 16, "write"}, {1040, 260, "read"}} do
    local bytes, index, access = table.unpack(case)
    it(("is a %s past %d bytes of dynamic shared memory"):format(access, bytes), function()
      if not support.execute {"uname", "-m"}.stdout:find "x86" then
        support.skip "only x86 guards shared memory"
      end
      local output = support.output_of(on_cpu(([=[
        local k = gpu.kernel [[
          __global__ void k(int *out, int i, bool writes) {
            extern __shared__ int tile[];
            __shared__ int fixed[4];
            fixed[i & 3] = 7;
            if (writes) tile[i] = 5;
            __syncthreads();
            *out = tile[i] + fixed[i & 3];
          }]]
        local out = gpu.zeros(1, "int32")
        k {grid = 1, block = 1, shared = 2048} (out, 511, true)
        print(out:item())
        print(pcall(function() k {grid = 1, block = 1, shared = %d} (out, %d, %s) gpu.sync() end))
      ]=]):format(bytes, index, access == "write")))
      support.contains(output, "12\nfalse", ("past the %d bytes"):format(bytes), "shared=")
    end)
  end

  it("is not how dynamic shared memory loses the alignment that it asks for", function()
    local output = support.output_of(on_cpu [=[
      for _, case in ipairs {{"", 16}, {"__align__(128)", 128}, {"__align__(8 * 8)", 64}} do
        local out = gpu.zeros(1, "int64")
        gpu.kernel(([[
          __global__ void k(long long *out) {
            extern __shared__ %s char tile[];
            tile[19] = 1;
            *out = (long long)tile;
          }]]):format(case[1])) {grid = 1, block = 1, shared = 20} (out)
        print(out[1] % case[2])
      end]=])
    assert.equal("0\n0\n0\n", output)
  end)

  it("stops a kernel that spins on another stream", function()
    if support.shuffled then support.skip "the test mode runs one kernel at a time" end
    local output = support.output_of(on_cpu [=[
      local module = gpu.module [[
        __global__ void spin(const volatile int *flag) { while (!*flag) {} }
        __global__ void trap() { __trap(); }]]
      local one, flag = {grid = 1, block = 1}, gpu.zeros(1, "int32")
      gpu.sync()
      gpu.use(gpu.stream(), function() module:kernel "spin" (one)(flag) end)
      print(pcall(function() module:kernel "trap" (one)() gpu.sync() end))]=])
    support.contains(output, "false", "__trap")
  end)
end)

describe("what needs a GPU", function()
  local cases = {
    ["inline PTX"] = '\n__global__ void k(int *p) { asm("mov.u32 %0, %%smid;" : "=r"(*p)); }',
    ["<mma.h>"] = "\n#include <mma.h>\n__global__ void k() { nvcuda::wmma::row_major order; }",
    ["<cub/cub.cuh>"] = "\n#include <cub/cub.cuh>\n__global__ void k() { cub::LaneId(); }",
    ["cluster"] = "\n__global__ void __cluster_dims__(2, 1, 1) k() {}",
  }
  for what, source in pairs(cases) do
    it("is refused on the CPU, at its line: " .. what, function()
      local path = support.write_file(support.temp_dir() .. "/gpu_only.cu", source)
      support.raises(function()
        gpu.use("cpu:0", function() return gpu.module_file(path).kernels end)
      end, "gpu_only.cu:2:", what, "needs a GPU")
    end)
  end

  it("includes PTX that starts with an empty string", function()
    for _, ptx in ipairs {'"" "exit;"', '"sub.cc.u32 %0, 1, 2; addc.u32 %0, 0, 0;" : "=r"(*p)',
      '"" "addc.s32 %0, %0, 1;" : "+r"(*p)'} do
      support.raises(function()
        gpu.use("cpu:0", function()
          return gpu.module("__global__ void k(int *p) { asm(" .. ptx .. "); }").kernels
        end)
      end, "inline PTX needs a GPU")
    end
  end)

  it("does no harm in a function that no kernel calls", function()
    gpu.use("cpu:0", function()
      assert.equal("k", gpu.kernel [[
        __device__ inline void unused() { asm volatile("exit;"); }
        __global__ void k() { asm volatile("" ::: "memory"); }]].name)
    end)
  end)
end)

describe("the CPU back end's host", function()
  local launch = [[
    local p = gpu.zeros(1, "int32")
    gpu.kernel "__global__ void k(int *p) { *p = 5; }" {grid = 1, block = 1} (p)
    print(p:item())]]

  it("keeps its own signal handlers, and may ignore its children", function()
    local folder = support.temp_dir()
    local library = support.compile_c(support.write_file(folder .. "/host.c", [[
      #include <signal.h>
      #include <unistd.h>
      static void caught(int number) { _exit(42); }
      int prepare(void *L) { return signal(SIGSEGV, caught), signal(SIGCHLD, SIG_IGN), 0; }
      int crash(void *L) { return *(volatile int *)8; }]]), "host.so", "-shared", "-fPIC")
    local code = "package.loadlib(%q, 'prepare')() %s io.flush() package.loadlib(%q, 'crash')()"
    local result = on_cpu(code:format(library, launch, library), {GPUGRAPH_CACHE = folder})
    assert.same({42, "5\n"}, {result.status, result.stdout})
  end)

  it("outlives a global variable that is initialized as if in a kernel", function()
    local output = support.output_of(on_cpu [=[
      for _, value in ipairs {"threadIdx.x + __activemask()", 'printf("early")'} do
        print(pcall(function()
          local k = gpu.kernel("const int v = " .. value .. ";__global__ void k(int *p) {*p = v;}")
          k {threads = 1} (gpu.zeros(1, "int32"))
        end))
      end]=])
    assert.equal(2, select(2, output:gsub("only inside a kernel", "")))
  end)

  it("is left no temporary files", function()
    local folder = support.temp_dir()
    local code = launch .. "assert(not pcall(function() return gpu.module 'int int'.kernels end))"
    assert.equal("5\n", support.output_of(on_cpu(code,
      {TMPDIR = folder, GPUGRAPH_CACHE = support.temp_dir()})))
    for name in lfs.dir(folder) do assert.matches("^%.%.?$", name) end
  end)

  it("is told of a bad setting", function()
    local settings = {GPUGRAPH_CXX = "/no/c++", GPUGRAPH_CPU_THREADS = "0", GPUGRAPH_SHUFFLE = "x"}
    for name, value in pairs(settings) do
      local result = on_cpu(launch, {[name] = value})
      assert.equal(1, result.status)
      support.contains(result.stderr, name, "'" .. value .. "'")
    end
  end)
end)

describe("the test mode", function()
  -- The kernel's const is a lie, so no edge orders its launches.
  local function orders(seed)
    return support.output_of(on_cpu([=[
      local append = gpu.kernel [[
        __global__ void append(const int *p, int digit) { *(int *)p = *p * 10 + digit; }]]
      local p = gpu.zeros(1, "int32")
      local g = gpu.graph(function()
        for digit = 1, 2 do append {grid = 1, block = 1} (p, digit) end
      end, {optimize = false})
      for _ = 1, 40 do
        p:fill(0)
        g:replay()
        gpu.sync()
        io.write(p:item(), " ")
      end]=], {GPUGRAPH_SHUFFLE = seed}))
  end

  it("runs unordered nodes in either order, the same for one seed", function()
    local first = orders "1"
    support.contains(first, "12", "21")
    assert.equal(first, orders "1")
    assert.not_equal(first, orders "2")
  end)
end)
