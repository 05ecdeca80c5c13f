-- Where nvcc's C++ differs from NVRTC's, and host code that gets in a kernel's way. Every source
-- here is one that nvcc accepts: see spec/support/nvcc.lua.
local gpu = require "gpugraph"
local nvcc = require "spec.support.nvcc"
local support = require "spec.support"

--- What a kernel leaves in `count` numbers of type `double`.
---@param mod gpugraph.Module
---@param name string
---@param count integer
---@param ... any further arguments
---@return number[]
local function results_of(mod, name, count, ...)
  local out, results = gpu.zeros(count, "float64"), {}
  mod:kernel(name) {grid = 1, block = 1} (out, ...)
  for i = 1, count do results[i] = out[i] end
  return results
end

describe("a source that is written for nvcc", function()
  it("has GCC's macros, words, syntax and layouts", function()
    local mod = nvcc.load [[
      #if !defined __GNUC__ || __GNUC__ * 100 + __GNUC_MINOR__ < 409
      #error this needs GCC
      #endif
      #include <limits>
      #pragma GCC diagnostic ignored "-Wunused"
      #define PACKED __attribute__((packed))
      #define SQUARE(x) __extension__({ __typeof__(x) once = (x); \
                                        once * once; })
      struct Wire { char tag; int value; } PACKED;
      typedef struct { float x, y, z; } __attribute__((aligned(16), may_alias, unused)) Padded;
      struct Pair { int a, b; __device__ Pair &operator=(Pair){ return *this; } };
      __device__ float sum(float2 v) { return v.x + v.y; }
      __global__ void k(double *out, int n) {
        out[0] = sizeof(Wire), out[1] = sizeof(Padded);
        out[2] = SQUARE(n++);
        ({ if (n) { out[3] = 1; } out[3] += n; });
        out[4] = sum((float2){1, 2});
        out[5] = __builtin_popcount(n) + 10 * __builtin_popcountll(n * 10ull);
        out[5] += 100 * __builtin_clz(n);
        char bits[__builtin_popcountl(0xFF) + __builtin_ffs(4)];
        typeof(*out) most = __INT_MAX__;
        out[6] = sizeof bits, out[7] = most, out[8] = __builtin_fabsf(-__builtin_inff());
      }]]
    assert.same({5, 16, 25, 7, 3, 2 + 40 + 2900, 11, 2 ^ 31 - 1, math.huge},
      results_of(mod, "k", 9, 5))
  end)

  it("is refused where NVRTC would lay a type out in another way", function()
    for declaration, size in pairs {
      ["PACK(struct S { char c; int i; });"] = 5,
      ["typedef PACK(struct { char c; int i; }) S;"] = 5,
      ["enum S { A } __attribute__((packed));"] = 1,
    } do
      local function measure()
        return results_of(nvcc.load("#define PACK(d) d __attribute__((packed))\n" .. declaration
          .. "\n__global__ void k(double *out) { *out = sizeof(S); }"), "k", 1)
      end
      if support.backend == "cuda" or os.getenv "GPUGRAPH_CROSS_COMPILE" then
        support.raises(measure, "put it before the name")
      else
        assert.same({size}, measure())
      end
    end
  end)

  it("may tell int64_t from long long, and name the fields that it initializes", function()
    local mod = nvcc.load [[
      #include <cooperative_groups.h>
      #include <cstdint>
      __device__ int kind(int64_t) { return 1; }
      __device__ int kind(long long) { return 2; }
      __device__ void count(uint64_t *n) { ++*n; }
      struct Range { int low, high; };
      __global__ void k(double *out, int64_t n) {
        size_t threads = cooperative_groups::this_thread_block().size();
        count(&threads);
        Range range = {.low = 3, .high = 9};
        out[0] = kind(n), out[1] = kind(1ll), out[2] = threads, out[3] = range.high - range.low;
        out[4] = std::min(n, INT64_MAX);
      }]]
    assert.same({1, 2, 2, 6, 1 << 40}, results_of(mod, "k", 5, 1 << 40))
  end)

  it("has Thrust's values and functors, and more of the C++ library", function()
    local mod = nvcc.load [[
      #include <iterator>
      #include <optional>
      #include <thrust/binary_search.h>
      #include <thrust/complex.h>
      #include <thrust/count.h>
      #include <thrust/device_vector.h>
      #include <thrust/execution_policy.h>
      #include <thrust/extrema.h>
      struct Step : std::iterator<std::forward_iterator_tag, short> {};
      __global__ void k(double *out, thrust::device_ptr<const int> sorted) {
        thrust::pair<int, int> pair = thrust::make_pair(1, 2);
        thrust::swap(pair.first, pair.second);
        out[0] = pair.first * 10 + pair.second;
        out[1] = thrust::get<1>(thrust::make_tuple(3, 4.5f));
        out[2] = thrust::plus<int>()(thrust::min(7, 5), thrust::maximum<int>()(20, 30));
        out[2] *= thrust::minimum<float>()(NAN, 1);
        const int *first = thrust::raw_pointer_cast(sorted);
        out[3] = thrust::lower_bound(thrust::seq, first, first + 4, 5) - first;
        out[4] = std::distance(first, thrust::upper_bound(thrust::seq, first, first + 4, 5));
        out[5] = sizeof(std::iterator_traits<Step>::value_type);
        out[6] = std::optional<int>().value_or(std::negate<int>()(8));
        out[7] = thrust::abs(thrust::complex<double>(3, 4));
        int copy[4];
        thrust::copy(thrust::seq, first, first + 4, copy);
        thrust::fill(thrust::seq, copy, copy + 1, 10);
        thrust::for_each(thrust::seq, copy, copy + 4, [](int &x) { x++; });
        out[8] = thrust::reduce(thrust::seq, copy, copy + 4);
        out[9] = thrust::count_if(thrust::device, copy, copy + 4, [](int x) { return x > 6; });
      }]]
    assert.same({21, 4.5, 35, 1, 3, 2, -8, 5, 33, 2},
      results_of(mod, "k", 10, {ptr = gpu.buffer({2, 5, 5, 9}, "int32")}))
  end)

  it("may share its kernels' words with a library of the host's", function()
    local mod = nvcc.load [[
      #include <cmath>
      #include <deque>
      #include <valarray>
      namespace algebra {
        template <class T> struct Matrix { std::valarray<T> cells; };
        template <class T> Matrix<T> sqrt(const Matrix<T> &m) { return {std::sqrt(m.cells)}; }
        inline double floor(const std::deque<double> &all) { return all.front(); }
        template <class T> struct Tree { std::deque<T> nodes; };
        template <class T> struct Never { typename T::missing field; };
        struct Job { Tree<float> *tree; Never<int> *never; double x; };

        template <class T> __global__ void root(double *out, T x, int stale);
        template <class T> __global__ void root(double *out, T x) {
          *out = ::sqrt(x) + ::floor(0.5);
        }
        template <class T> void start(T x) { root<<<1, 1>>>(nullptr, x); }
        #define INSTANTIATE(T) template void start<T>(T);
        INSTANTIATE(double)
        extern "C" __global__ void work(double *out, Job job) { *out = job.x; }
      }]]
    assert.same({3}, results_of(mod, "algebra::root<double>", 1, 9))
    local job = {tree = gpu.zeros(1), never = gpu.zeros(1), x = 4}
    assert.same({4}, results_of(mod, "work", 1, job))
  end)

  it("may have a macro that writes a kernel and its launcher, after a stream's operator", function()
    local mod = nvcc.load [[
      #include <istream>
      namespace numbers {
        template <class T> struct Fixed { T raw; };
        template <class T, class C>
        std::basic_istream<C> &operator>>(std::basic_istream<C> &in, Fixed<T> &x) {
          if (in.good()) { in >> x.raw; }
          return in;
        }
      }
      typedef numbers::Fixed<int> fixed;
      #define UNARY(name, formula) \
        __global__ void name##_kernel(double *out, fixed x) { *out = formula; } \
        void start_##name(double *out) { name##_kernel<<<1, 1>>>(out, {1}); } \
        void run_##name(double *out) { start_##name(out); }
      UNARY(triple, 3 * x.raw)]]
    assert.same({15}, results_of(mod, "triple_kernel", 1, {raw = 5}))
  end)

  it("may open std, and still call the C library's functions", function()
    local mod = nvcc.load [[
      #include <complex>
      #include <limits>
      using namespace std;
      __global__ void k(double *out, float x) {
        *out = fabsf(x) + sqrt(4.0) + isinf(x) + numeric_limits<char>::digits / 7;
        *out += complex<double>(0, 10).imag();
      }]]
    assert.same({3 + 2 + 1 + 10}, results_of(mod, "k", 1, -3))
  end)

  it("may pass an object that only the host can copy, and integers for doubles", function()
    local mod = nvcc.load [[
      #include <cuda_runtime.h>
      struct Owner {
        Owner(const Owner &);
        ~Owner();
        int bits;
        void *memory;
      };
      Owner::~Owner() { cudaFree(memory); }
      __global__ void k(double *out, Owner owner) {
        *out = ldexp(3, owner.bits) + copysign(1, -0.5f) + std::isnan(owner.bits);
      }]]
    assert.same({47}, results_of(mod, "k", 1, {bits = 4, memory = gpu.zeros(1)}))
  end)

  it("keeps its own names, its portable branches and its blocks", function()
    local mod = gpu.module [[
      #include <algorithm>
      using namespace std;
      #ifdef __GNUC__
      #define SWAPPED(x) __builtin_bswap16(x)
      #else
      #define SWAPPED(x) (x << 8)
      #endif
      #define TWICE(...) __VA_ARGS__ __VA_ARGS__
      namespace thrust { template <class T> struct complex { T re; }; }
      template <class T> __device__ T max(T a, T, T) { return a; }
      __device__ int typeof(int cell) { return cell & 3; }
      struct Loose { char c; int i; }
      #ifdef TIGHT
      __attribute__((packed))
      #endif
      ;
      __global__ void k(double *out) {
        TWICE({ out[0]++; })
        out[1] = SWAPPED(1), out[2] = thrust::complex<int>{typeof(7)}.re;
        out[3] = max(4, 5, 6), out[4] = sizeof(Loose);
      }]]
    assert.same({2, 256, 3, 4, 8}, results_of(mod, "k", 5))
  end)

  it("may hold the host's containers and times in a kernel's struct", function()
    local mod = nvcc.load [[
      #include <algorithm>
      #include <functional>
      #include <map>
      #include <sys/time.h>
      struct Run { std::map<int, int> ids; std::function<void()> done; struct timeval start; };
      __global__ void k(double *out) { *out = std::max({sizeof(Run), sizeof(time_t)}); }]]
    assert.same({48 + 32 + 16}, results_of(mod, "k", 1))
  end)

  it("has overloaded templates told apart by their parameters", function()
    local mod = nvcc.load [[
      template <class T> __global__ void put(double *out, T x) { *out = x; }
      template <class T> __global__ void put(double *out, T x, T y) { *out = x * y; }]]
    support.raises(function() mod:kernel "put<int>" end, "overloaded", "put<int>(float *, int)")
    assert.same({6}, results_of(mod, "put<int>(double *, int, int)", 1, 2, 3))
  end)
end)
