local gpu = require "gpugraph"
local lfs = require "lfs"
local support = require "spec.support"

-- Writes the files into a new folder, and loads main.cu.
local function load(files, folder_name)
  local folder = support.temp_dir() .. "/" .. (folder_name or "project")
  assert(lfs.mkdir(folder))
  for name, text in pairs(files) do support.write_file(folder .. "/" .. name, text) end
  return gpu.module_file(folder .. "/main.cu")
end

local function result_of(mod)
  local out = gpu.zeros(1)
  mod:kernel "k" {threads = 1, block = 1} (out)
  return out[1]
end

describe("an existing .cu file", function()
  it("loads with main, launches, host globals and host headers", function()
    local mod = load {["main.cu"] = [[
      #include <stdio.h>
      #include <chrono>
      #include <iostream>
      #include <vector>
      #include <cublas_v2.h>
      #include <cuda_runtime.h>
      #include <thrust/device_vector.h>
      using namespace std;
      using namespace std::chrono;
      using std::cout;

      #define SCALE 2
      const int BASE = 3, OFFSET = BASE + 1;
      enum { FIRST = 10, SECOND };
      typedef struct { float value; } Box;
      template <class T> __host__ __device__ T square(T x) { return x * x; }

      static cublasHandle_t handle;
      vector<float> out(10);
      void box(FILE *log) { fflush(log); }

      __global__ void k(float *out) {
        Box box = {square(3.0f)};
        *out = box.value * SCALE + OFFSET + SECOND;
      }
      void k(vector<float> &all) { k<<<1, 1>>>(all.data()); }

      int main() try {
        auto brace = [] { return '}'; };
        cout << brace() << endl;
      } catch (...) { return 1; }]]}
    assert.same({"k"}, mod.kernels)
    assert.equal(33, result_of(mod))
  end)

  it("keeps the layout of a struct with host-only members", function()
    assert.equal(39, result_of(load {["main.cu"] = [[
      #include <iostream>
      #include <vector>
      class Matrix {
       public:
        float *data;
        std::vector<float> mirror;
        explicit Matrix(int n) : data{nullptr} { allocate(n); }
        ~Matrix() { cudaFree(data); }
        void allocate(int n) { cudaMalloc(&data, n); }
        void print() const;
        static int rank() { return 7; }
        friend std::ostream &operator<<(std::ostream &to, const Matrix &) { return to; }
      };
      void Matrix::print() const { std::cout << data; }
      __global__ void k(float *out) { *out = sizeof(Matrix) + Matrix::rank(); }]]}))
  end)

  it("has host code skipped in its own headers too", function()
    assert.equal(16, result_of(load {
      ["main.cu"] = '#include "a.h"\n#include "b.h"\n__global__ void k(float *o) { *o = tile(); }',
      ["a.h"] = '#pragma once\n#include "b.h"\ninline int tile() { return TILE; }',
      ["b.h"] = [[
        #pragma once
        #include <iostream>
        #include "a.h"
        constexpr int TILE = 16;
        inline void report(const std::string &text) { std::cout << text; }]],
    }))
  end)

  it("leaves whole a library that was written for NVRTC", function()
    assert.equal(9, result_of(load {
      ["main.cu"] = "#include <lib.h>\n__global__ void k(float *out) { *out = CALL(nine); }",
      ["lib.h"] = [[
        #ifdef __CUDACC_RTC__
        #endif
        inline int lib_nine() { return 9; }
        #define CALL(name) lib_##name()]],
    }))
  end)

  it("may open a brace once in each branch of a conditional", function()
    assert.equal(5, result_of(load {["main.cu"] = [[
      #ifdef _WIN32
      int wmain() {
      #else
      int main() {
      #endif
        return system("true");
      }
      __global__ void k(float *out) { *out = 5; }]]}))
  end)

  it("may leave a brace open in a branch that is not taken", function()
    assert.equal(6, result_of(load {["main.cu"] = [[
      #ifdef UNFINISHED
      __device__ int twice(int x) { return 2 * x;
      #endif
      __global__ void k(float *out) { *out = std::pair<int, int>(6, 7).first; }
      int main() { k<<<1, 1>>>(nullptr); }]]}))
  end)

  it("may have a byte-order mark, CRLF, Latin-1 and an odd path", function()
    local text = "\xEF\xBB\xBF#define N \\\r\n 7\r\n// caf\xE9, caf\xC3\xA9\r\n"
      .. "__global__ void k(float *out) { *out = N; }\r\n"
    assert.equal(7, result_of(load({["main.cu"] = text}, "d\xC3\xA9j\xC3\xA0 vu")))
  end)

  it("keeps its line numbers past skipped code", function()
    support.raises(function()
      load {["main.cu"] = "int main() {\n  k<<<1, 1>>>();\n}\n__global__ void k() {\n  tpyo();\n}"}
    end, "main.cu:5:", "tpyo")
    support.raises(function()
      load {["main.cu"] = '#include "a.h"', ["a.h"] = "\n__device__ int f() { return tpyo; }"}
    end, "a.h:2:", "tpyo")
  end)

  it("is told when a kernel uses something of the host's", function()
    support.raises(function()
      load {["main.cu"] = "int counter;\n__global__ void k(int *out) { *out = counter; }"}
    end, "main.cu:2:", "main.cu:1: note: counter was skipped as host code", "__device__")
  end)

  it("is told what to do about a missing header", function()
    support.raises(function() result_of(load {["main.cu"] = '\n#include "absent.h"'}) end,
      "kernel 'k'", "main.cu:2:", "absent.h", "include=")
  end)

  it("is refused in UTF-16", function()
    support.raises(function() load {["main.cu"] = "\xFF\xFE/\0/\0"} end, "UTF-16", "UTF-8")
  end)
end)
