-- What nvcc accepts, though NVRTC or a plain C++ compiler alone would not.
local gpu = require "gpugraph"
local nvcc = require "spec.support.nvcc"
local support = require "spec.support"

local load = nvcc.load

--- The `float` that `body` leaves in `*out`, in a kernel that follows `before`.
---@param before string
---@param body string
---@param options? table
---@return number
local function result_of(before, body, options)
  local out = gpu.zeros(1)
  local mod = load(("%s\n__global__ void k(float *out) { %s }"):format(before, body), options)
  mod:kernel "k" {grid = 1, block = 1} (out)
  return out[1]
end

describe("a header", function()
  it("of the system is passed over, whichever it is", function()
    assert.equal(8, result_of([[
      #include <arpa/inet.h>
      #include <cfenv>
      #include <cstdint>
      #include <cusolverMg.h>
      #include <new>
      #include <x86intrin.h>
      #include "termios.h"
      extern "C" {
      #include <poll.h>
      #include <cufft.h>
      }
      int wait_for(pollfd *one) { return poll(one, 1, htonl(0)); }]], "*out = sizeof(uint64_t);"))
  end)

  it("of the user's comes before the system's", function()
    local folder = support.temp_dir()
    support.write_file(folder .. "/poll.h", "const int MINE = 3;")
    support.write_file(folder .. "/cublas_extras.h", "const int ALSO = 4;")
    assert.equal(7, result_of("#include <poll.h>\n#include <cublas_extras.h>",
      "*out = MINE + ALSO;", {include = {folder}}))
  end)

  it("of a CUDA library gives its value types, whatever the defines", function()
    assert.equal(27, result_of("#include <cuda.h>\n#include <cufft.h>\n#include <cublasLt.h>", [[
      CUdeviceptr address = 5;
      cufftDoubleComplex z = make_cuDoubleComplex(1, 2);
      cudaPitchedPtr rows = {out, 16, 0, 0};
      cudaError_t error = cudaErrorInvalidValue;
      *out = address + z.y + rows.pitch + error + CUDA_R_16F + __half2float(__float2half(1));]],
      {defines = {N = 5, T = "float"}}))
  end)

  it("of libcu++ works if it is plain C++", function()
    assert.equal(12, result_of([[
      #include <memory>
      #include <cuda/std/functional>
      #include <cuda/std/tuple>]], [[
      cuda::std::tuple<int, int> pair(3, 4);
      *out = cuda::std::invoke(cuda::std::multiplies<int>(), cuda::std::get<0>(pair),
                               cuda::std::get<1>(pair));]]))
  end)
end)

describe("host code", function()
  it("may be in the data of a class that kernels use only as a scope", function()
    assert.equal(9, result_of([[
      #include <map>
      #include <pthread.h>
      template <class T> struct Registry {
        Registry() : lock() {}
        std::map<int, T> entries;
        pthread_mutex_t lock;
        struct Slot { T value; };
        static constexpr int SIZE = 4;
        static __device__ T first() { return 5; }
      };]], [[
      Registry<int>::Slot slot = {Registry<int>::first()};
      *out = slot.value + Registry<int>::SIZE;]]))
  end)

  it("never changes the layout of a class", function()
    assert.equal(40 + 8 + 12 + 16 + 20 + 2, result_of([[
      #include <memory>
      struct Owner { std::shared_ptr<int> a; std::unique_ptr<int> b; FILE *log; int n; };
      struct Own { int a[2]; static __device__ int size() { return sizeof(Own); } };
      struct Datum { int first[3]; };
      struct Inner { int second[4]; static __device__ int size() { return sizeof second; } };
      struct Base { int b[5]; };
      struct Derived : Base {};
      struct Call { short c; int operator()(); enum { NONE }; };
      int Call::operator()() { return c; }]], [[
      *out = sizeof(Owner) + Own::size() + sizeof(Datum::first) + Inner::size() + sizeof(Derived) +
             Call::NONE + 2;]]))
  end)

  it("may be in a type without a tag, or an explicit instance", function()
    assert.equal(6, result_of([[
      #include <dirent.h>
      typedef struct { DIR *folder; } Walk;
      typedef union { dirent entry; } Entry;
      typedef enum { REGULAR = DT_REG } Kind;
      typedef struct { union { int i; }; enum { ONE = 1 }; } Used;
      template <class T> __global__ void clear(T *p) { *p = 0; }
      template <class T> void run(T *p) { clear<<<1, 1>>>(p); }
      template void run(int *);
      template void run<char>(char *);]], "Used used = {{5}}; *out = used.i + Used::ONE;"))
  end)
end)

describe("a source", function()
  it("has the platform's macros", function()
    local machine = support.execute {"uname", "-m"}.stdout:match "%S+"
    assert.equal(8, result_of(([[
      #if !defined __linux__ || !defined __unix__ || !defined __%s__ || defined _WIN32
      #error the wrong platform
      #endif
      #if BYTE_ORDER == BIG_ENDIAN || __WORDSIZE != 64
      #error the wrong machine
      #endif
      static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && CUDART_VERSION >= 12000, "");]])
      :format(machine), "*out = __SIZEOF_POINTER__;"))
  end)

  it("may define for itself what nvcc would have given it", function()
    local mod = gpu.module [[
      typedef unsigned long uint64_t;
      const int INT_MAX = 5;
      namespace std { template <class T> T min(T a, T) { return a; } }
      __global__ void k(uint64_t *out) { *out = std::min(INT_MAX, 0); }]]
    local out = gpu.zeros(1, "uint64")
    mod:kernel "k" {grid = 1, block = 1} (out)
    assert.equal(5, out[1])
  end)

  it("may compute one constant from another", function()
    assert.equal(6 + 3 + 12, result_of([[
      typedef double real;
      namespace sizes { static const real outer = 12, inner = outer / 2; }
      float const third = sizes::inner / 2;
      const int whole = third * 4;
      __constant__ float table[2] = {third, third * 2};]],
      "*out = table[blockDim.x] + third + whole;"))
  end)

  it("may have a macro straight after a string", function()
    assert.equal(4, result_of([[
      #define TAIL "bc"
      #define EXPORT extern "C"__device__
      EXPORT int one() { return 1; }
      extern "C"__device__ int size() { return sizeof "a"TAIL; }]], "*out = one() * size();"))
  end)

  it("may use register, placement new and a block's tile memory", function()
    assert.equal(4, result_of([[
      #include <cooperative_groups.h>
      __global__ void decide(cudaGraphConditionalHandle h) { cudaGraphSetConditional(h, 1); }]], [[
      __shared__ cooperative_groups::block_tile_memory<64> memory;
      register int threads = cooperative_groups::this_thread_block(memory).size();
      new (out) float(3 + threads);]]))
  end)

  it("has a kernel that takes a reference refused only when it is asked for", function()
    local mod = load "__global__ void add(int &total) {}\n__global__ void other() {}"
    assert.same({"other"}, mod.kernels)
    support.raises(function() mod:kernel "add" end, "'total'", "reference")
    mod:kernel "other" {grid = 1, block = 1} ()
  end)

  it("has a kernel that launches another refused only when it is asked for", function()
    local mod = load "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"
    support.raises(function() mod:kernel "parent" end, "source:2:", "dynamic parallelism")
    mod:kernel "child" {grid = 1, block = 1} ()
  end)

  it("may have bytes above 127 in the names of host code", function()
    assert.equal(2, result_of("struct Größe { int α; };\nint zähle(Größe é) { return é.α; }",
      "*out = 2;"))
  end)
end)

describe("a whole program, in the style of", function()
  ---@param name string
  ---@return gpugraph.Module
  local function load_file(name)
    nvcc.ask("spec/code/styles/" .. name)
    return gpu.module_file("spec/code/styles/" .. name)
  end

  it("a language model", function()
    local x = gpu.buffer({1, 2, 3, 4, 5, 6, 7, 8}, "bfloat16")
    local out = gpu.zeros(1)
    load_file "model.cu":kernel "sum_of_packs<true>" {grid = 1, block = 32} (out, x, 8)
    assert.equal(204, out[1])
  end)

  it("an old benchmark suite", function()
    local mod = load_file "suite.cu"
    local costs, best = gpu.buffer({5, -3, 4, 9}, "int32"), gpu.zeros(1, "int32")
    mod:kernel "cheapest" {grid = 1, block = 1} (costs, 4, best)
    assert.equal(-3, best[1])
    local out = gpu.zeros(1, "float64")
    mod:kernel "mixed" {grid = 1, block = 1} (out, 3)
    assert.equal(3 + 9 + 5 + 2, out[1])
  end)

  it("a renderer", function()
    local mod, out = load_file "renderer.cu", gpu.zeros(1)
    mod:kernel "render::shade" {grid = 1, block = 1} (out)
    assert.equal(12, out[1])
    support.raises(function() mod:kernel "render::subdivide" end, "dynamic parallelism")
  end)
end)
