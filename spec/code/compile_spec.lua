local gpu = require "gpugraph"
local support = require "spec.support"

local function column(kernel, field)
  local values = {}
  for i, param in ipairs(kernel.params) do values[i] = param[field] or "-" end
  return values
end

-- What a kernel that takes one `float *` stores there.
local function result_of(kernel)
  local out = gpu.zeros(1)
  kernel {threads = 1, block = 1} (out)
  return out[1]
end

describe("finding kernels", function()
  it("lists them in source order, with their namespaces", function()
    local mod = gpu.module [[
      extern "C" __global__ void plain() {}
      namespace a { namespace b { __global__ void __launch_bounds__(64, 2) nested() {} } }
      namespace { __global__ void unnamed() {} }
      extern "C" { __global__ void in_block() {} }
      __global__ void declared_first();
      static __global__ void internal(void) {}
      __global__ void declared_first() {}]]
    assert.same({"plain", "a::b::nested", "unnamed", "in_block", "internal", "declared_first"},
      mod.kernels)
  end)

  it("is not misled by comments, strings or inactive branches", function()
    local mod = gpu.module [[
      // __global__ void a() {} \
         __global__ void b() {}
      /* __global__ void c() {} */
      #if 0
      __global__ void d() { isn't closed
      #endif
      #ifdef UNDEFINED
      __global__ void e() {}
      __device__ int f;
      #endif
      __global__ void real(float *out) {
        const char *text = R"x(}" __global__ void g() {)x";
        *out = 1'000 + (text[0] == '}');
      }]]
    assert.same({"real"}, mod.kernels)
    assert.equal(1001, result_of(mod:kernel "real"))
  end)

  it("finds kernels and variables that macros make", function()
    local mod = gpu.module [[
      #define MAKE(name, value) __global__ void set_##name(float *out) { *out = value; }
      #define TABLE(name) __constant__ int name[4];
      MAKE(one, 1)
      MAKE(two, 2)
      TABLE(table)]]
    assert.same({"set_one", "set_two"}, mod.kernels)
    assert.same({"out"}, column(mod:kernel "set_two", "name"))
    assert.equal(2, result_of(mod:kernel "set_two"))
    assert.equal(4, #mod:global "table")
  end)

  it("instantiates templates by name", function()
    local mod = gpu.module "template <class T, int N> __global__ void put(T *out) { *out = N; }"
    assert.same({}, mod.kernels)
    local kernel = mod:kernel "put<float, 4>"
    assert.same({"out"}, column(kernel, "name"))
    assert.equal(4, result_of(kernel))
    support.raises(function() mod:kernel "put" end, "is a template")
    support.raises(function() mod:kernel "put<1, 2, 3>" end, "put<1, 2, 3>")
  end)

  it("picks an overload by its parameter types", function()
    local mod = gpu.module [[
      __global__ void put(int *out) { *out = 1; }
      __global__ void put(float *out) { *out = 2; }]]
    assert.equal(2, result_of(mod:kernel "put(float *)"))
    support.raises(function() mod:kernel "put" end, "is overloaded")
  end)

  it("suggests the nearest name", function()
    local mod = gpu.module "namespace fx { __global__ void blur() {} } __global__ void c() {}"
    support.raises(function() mod:kernel "blr" end, "did you mean 'fx::blur'")
  end)
end)

describe("signatures", function()
  it("gives names, types and access", function()
    local kernel = gpu.kernel [[
      struct Pair { float a; double b; };
      typedef float real;
      __global__ void k(const real *__restrict__ x, float4 v, Pair p, float *const y, int,
                        const float rows[][4], int (*f)(int n), const float **table,
                        unsigned last = 1 < 2) {}]]
    assert.same({"x", "v", "p", "y", "arg5", "rows", "f", "table", "last"}, column(kernel, "name"))
    assert.same({"const float *", "float4", "Pair", "float *", "int", "const float (*) [4]",
      "int (*)(int)", "const float **", "unsigned int"}, column(kernel, "type"))
    assert.same({"read", "-", "-", "write", "-", "read", "write", "write", "-"},
      column(kernel, "access"))
  end)

  it("packs each argument at its own alignment", function()
    local kernel = gpu.kernel [[
      #include <cuda_fp16.h>
      enum class Small : short {};
      enum Plain { ONE = 1 };
      __global__ void k(bool b, double d, Small s, float4 v, __half h, Plain p, double *out) {
        out[0] = b, out[1] = d, out[2] = (int)s, out[3] = v.w, out[4] = (float)h, out[5] = p;
      }]]
    local out = gpu.zeros(6, "float64")
    kernel {threads = 1, block = 1} (true, 2.5, -3, {0, 0, 0, 4}, 0.5, 1, out)
    assert.same({1, 2.5, -3, 4, 0.5, 1}, out:totable())
  end)

  it("refuses a reference by name", function()
    support.raises(function() gpu.kernel "__global__ void k(float &total) {}" end,
      "'total'", "reference")
  end)

  it("gives variables their size and dtype", function()
    local mod = gpu.module [[
      struct Pair { int a, b; };
      __constant__ float table[4][2], single;
      namespace state { __device__ Pair pairs[3]; }]]
    for name, expected in pairs {
      table = {"float32", 32}, single = {"float32", 4}, ["state::pairs"] = {"uint8", 24},
    } do
      assert.same(expected, {mod:global(name).dtype, mod:global(name).nbytes})
    end
  end)
end)

describe("sources", function()
  for header, expression in pairs {
    ["stdint.h"] = "sizeof(uint8_t) * (INT32_MAX > 0)",
    ["cstdint"] = "sizeof(std::int8_t)",
    ["stdio.h"] = "sizeof(size_t) / 8",
    ["limits.h"] = "CHAR_BIT / 8",
    ["math.h"] = "floorf(M_PI / 3) * (INFINITY > 0)",
    ["cmath"] = "std::sqrt(1.0f)",
    ["cstdlib"] = "sqrt(4) * pow(2, 3) / exp2(4u) * std::floor(1)",
    ["cuda.h"] = "CUDA_VERSION >= 12000 && CUDART_VERSION / 1000 == __CUDACC_VER_MAJOR__",
    ["torch/extension.h"] = "sizeof(int64_t) / 8",
    ["float.h"] = "FLT_MAX > 1e38f",
    ["type_traits"] = "std::is_same<int, int>::value",
    ["limits"] = "std::numeric_limits<unsigned char>::max() / 255",
    ["algorithm"] = "std::min(1, 2)",
    ["cuda_fp16.h"] = "__half2float(__float2half(1))",
  } do
    it("include <" .. header .. "> with no flags", function()
      local source = "#include <%s>\n__global__ void k(float *out) { *out = %s; }"
      assert.equal(1, result_of(gpu.kernel(source:format(header, expression))))
    end)
  end

  it("use a CUB block sum with no flags", function()
    support.only_on "cuda"
    local out = gpu.zeros(1, "int32")
    gpu.kernel [[
      #include <cub/cub.cuh>
      __global__ void k(int *out) {
        using Reduce = cub::BlockReduce<int, 128>;
        __shared__ Reduce::TempStorage storage;
        int sum = Reduce(storage).Sum((int)threadIdx.x);
        if (threadIdx.x == 0) *out = sum;
      }]] {grid = 1, block = 128} (out)
    assert.equal(8128, out[1])
  end)

  it("call unmarked helpers, and see defines", function()
    assert.equal(6, result_of(gpu.kernel([[
      float twice(float x) { return 2 * x; }
      __global__ void k(float *out) { *out = twice(T); }]], {defines = {T = 3}})))
  end)

  it("keep defines with everyday names from the toolkit's headers", function()
    assert.equal(14, result_of(gpu.kernel([[
      #include <cooperative_groups.h>
      #include <cuda_fp16.h>
      #include <type_traits>
      template <class U, int M> __global__ void k(float *out) {
        assert(false);
        *out = float(T(N)) * std::is_same<T, U>::value + M + SQUARE(Size) + TyVal;
      }]], "k<T, N>", {
        defines = {T = "__half", N = 2, ["SQUARE(x)"] = "x * x", NDEBUG = true},
        options = {"-DSize=3", "-D", "TyVal"},
      })))
  end)

  it("are found in a folder that an option names, however it is spelt", function()
    local dir = support.temp_dir()
    support.write_file(dir .. "/seven.h", "#define SEVEN 7")
    local source = "#include <seven.h>\n__global__ void k(float *out) { *out = SEVEN; }"
    local spellings = {{"-I" .. dir}, {"-I", dir}, {"--include-path", dir}, {"-I " .. dir}}
    for _, options in ipairs(spellings) do
      assert.equal(7, result_of(gpu.kernel(source, {options = options})))
    end
  end)

  it("may give a define another value", function()
    assert.equal(5, result_of(gpu.kernel([[
      #undef N
      #define N 5
      #include <stdint.h>
      __global__ void k(float *out) { *out = N; }]], {defines = {N = 2}})))
  end)

  it("name the line of a missing header when there are defines", function()
    local path = support.write_file(support.temp_dir() .. "/a.cu",
      "#include <stdio.h>\n#if 0\n#include <math.h>\n#endif\n#include <absent.h>\n")
    support.contains(gpu.module_file(path, {defines = {N = 4}}).log, "a.cu:5:", "absent.h")
  end)

  it("get errors at their own lines, with nothing of ours", function()
    local path = support.write_file(support.temp_dir() .. "/bad.cu",
      "\n\n__global__ void k(float *out) {\n  *out = tpyo;\n}\n")
    local message = support.raises(function() gpu.module_file(path) end,
      "bad.cu:4:", "*out = tpyo;", "^")
    assert.is_nil(message:find "gg_" or message:find "__gg" or message:find "__nv")
  end)

  it("get an error for a misspelt __global__", function()
    support.raises(function() gpu.module "__globl__ void k() {}" end, "__globl__")
  end)

  it("may take __global__ from a define", function()
    local source = "KERNEL void k(float *out) { *out = 8; }"
    assert.equal(8, result_of(gpu.kernel(source, {defines = {KERNEL = "__global__"}})))
  end)

  it("are refused when namespaces nest without end", function()
    support.raises(function() gpu.module(("namespace a {"):rep(10000)) end, "nest")
  end)
end)
