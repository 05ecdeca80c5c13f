-- Kernels that were compiled elsewhere: .ptx and .cubin files.
local gpu = require "gpugraph"
local support = require "spec.support"

local SOURCE = [[
  __constant__ float bias[1];
  __global__ void saxpy(int n, float a, const float *x, float *y) {
    if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x] + bias[0];
  }
  extern "C" __global__ void put(long *out, long value) { *out = value * FACTOR; }
  namespace wide { __global__ void put(long *out) { *out = 1l << 40; } }
  template <class T> __global__ void twice(T *x) { *x *= 2; }
  template __global__ void twice(double *);]]
local SAXPY = "__global__ void saxpy(int n, float a, const float *x, float *y);"
local PUT = "__global__ void put(int64_t *out, int64_t value)"
local ONE = {grid = 1, block = 1}

local made = {}

local makers = {
  ptx = function(factor) return gpu.module(SOURCE, {defines = {FACTOR = factor}}).ptx end,
  cubin = function(factor)
    local folder, device = support.temp_dir(), gpu.device().attributes
    local result = support.execute {"nvcc", "-cubin", "-DFACTOR=" .. factor, "-o", folder .. "/k",
      ("-arch=sm_%d%d"):format(device.compute_capability_major, device.compute_capability_minor),
      support.write_file(folder .. "/k.cu", SOURCE)}
    if result.status == 127 then support.skip "there is no nvcc" end
    assert(result.status == 0, result.stderr)
    return support.read_file(folder .. "/k")
  end,
}

for kind, make in pairs(makers) do
  -- Without a GPU, cross-compiling still matches the signatures with the file.
  local function code(factor)
    if support.backend ~= "cuda" and not os.getenv "GPUGRAPH_CROSS_COMPILE" then
      support.skip "needs NVRTC"
    end
    made[kind .. factor] = made[kind .. factor] or make(factor)
    return made[kind .. factor]
  end

  local function file(contents)
    return support.write_file(support.temp_dir() .. "/k." .. kind, contents or code(1))
  end

  local function load(signature, path)
    return gpu.module_file(path or file(), {signature = signature})
  end

  describe("a ." .. kind .. " file", function()
    local every_form = {"#include <stdint.h>", "__constant__ float bias[1];", SAXPY, PUT,
      "namespace wide { __global__ void put(int64_t *out); }",
      "template <class T> __global__ void twice(T *x);"}

    it("runs mangled, extern \"C\" and template kernels, and has the declared globals", function()
      support.only_on "cuda"
      local mod = load(every_form)
      assert.same({"saxpy", "put", "wide::put"}, mod.kernels)
      local y, number, real = gpu.full(2, 1), gpu.zeros(1, "int64"), gpu.full(1, 3, "float64")
      mod:global "bias":fill(100)
      mod:kernel "saxpy" {threads = 2} (2, 10, gpu.buffer {1, 2}, y)
      support.holds(y, {111, 121})
      mod:kernel "put" (ONE) (number, 7)
      assert.equal(7, number[1])
      mod:kernel "wide::put" (ONE) (number)
      assert.equal(1 << 40, number[1])
      mod:kernel "twice<double>" (ONE) (real)
      assert.equal(6, real[1])
    end)

    it("has its arguments checked, and its edges worked out", function()
      support.only_on "cuda"
      local saxpy = load(SAXPY):kernel() {threads = 1}
      local x, y, z = gpu.full(1, 1), gpu.zeros(1), gpu.zeros(1)
      support.raises(function() saxpy(1, 1, gpu.zeros(1, "int32"), y) end, "'x'", "float32")
      local g = gpu.graph(function()
        saxpy(1, 2, x, y)
        saxpy(1, 3, x, z)
        saxpy(1, 10, y, z)
      end)
      support.has_edges(g, {{}, {}, {1, 2}})
      g:replay()
      assert.equal(23, z[1])
    end)

    it("is held to the sizes that the driver gives", function()
      support.only_on "cuda"
      local path = file()
      support.raises(function() load("__global__ void put(long *out, int value)", path) end,
        "'value'", "4 bytes", "8 bytes")
      support.raises(function() load("__global__ void put(long *out)", path) end,
        "1 parameter", "takes 2")
    end)

    it("reloads, and keeps its code if the new file is bad", function()
      support.only_on "cuda"
      local path, out = file(), gpu.zeros(1, "int64")
      local mod = load({"#include <stdint.h>", PUT}, path)
      local g = gpu.graph(function() mod:kernel "put" (ONE) (out, 7) end)
      g:replay()
      assert.equal(7, out[1])
      support.write_file(path, code(3))
      mod:reload()
      support.write_file(path, "nonsense")
      support.raises(function() mod:reload() end, "neither PTX nor a cubin")
      g:replay()
      assert.equal(21, out[1])
    end)

    it("lists its kernels when the signature is missing, or is none of them", function()
      local path, saxpy = file(), "saxpy(int, float, float const*, float*)"
      support.raises(function() load(nil, path) end,
        "k." .. kind, "{signature = ", saxpy, "\n  put")
      support.raises(function() load("void put(long *out, long value);", path) end, "__global__")
      support.raises(function() load((SAXPY:gsub("int n", "float n")), path) end,
        "no kernel saxpy(float, float, float const*, float*)", saxpy)
      support.raises(function() load("__global__ void saxpy(flaot a);", path) end,
        "signature:1", "flaot")
    end)

    it("is refused when it is empty or cut short", function()
      local half = kind == "cubin" and code(1):sub(1, #code(1) // 2) or code(1):sub(1, 20)
      support.raises(function() load(SAXPY, file(half)) end,
        kind == "cubin" and "cut short" or "neither PTX nor a cubin")
      support.raises(function() load(SAXPY, file "") end, "neither PTX nor a cubin")
    end)

    it("is refused on the CPU", function()
      local path = file()
      gpu.use("cpu", function()
        support.raises(function() load(every_form, path) end, "needs a GPU", "cpu:0", ".cu")
      end)
    end)
  end)
end

it("refuses a signature that is no text", function()
  support.raises(function() gpu.module("", {signature = 3}) end, "'signature'")
  support.raises(function() gpu.module("", {signature = {SAXPY, true}}) end, "'signature'")
end)
