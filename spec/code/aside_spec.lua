-- Trouble in what nobody asked for does not stop the rest of a source.
local gpu = require "gpugraph"
local support = require "spec.support"

--- What a kernel that takes one `float *` leaves there.
---@param mod gpugraph.Module
---@param name string
---@return number
local function result_of(mod, name)
  local out = gpu.zeros(1)
  mod:kernel(name) {grid = 1, block = 1} (out)
  return out[1]
end

describe("a source with trouble", function()
  local MIXED = [=[
    #include "mesh_library.h"
    __global__ void child(float *out) { *out = 1; }
    __global__ void parent(float *out) { child
      <<<1, 1>>>(out); }
    __device__ float pick(float) { return 2; }
    __device__ float pick(double) { return mesh_count; }
    __global__ void slips(float *out) { *out = pick(1.0); }
    struct Holder { Mesh mesh; int n; };
    __global__ void measures(float *out) { *out = sizeof(Holder); }
    __global__ void points(Holder *holder) { holder->n = 1; }
    template <class T> __device__ float width(T) { return 3; }
    template <> __device__ float width(char) { return mesh_width; }
    __global__ void special(float *out) { *out = width('a'); }
    template <class T> __device__ float lane(T v) { return v.x; }
    namespace a { __global__ void scalar(float *out) { *out = lane(1); } }
    __global__ void vector(float *out) { *out = lane(make_float2(4, 0)); }
    float scale(Mesh *m) { return m->scale; }
    __global__ void shadows(float *out) { float scale = 5; *out = scale; }
    __global__ void allocates(void **out) { cudaMalloc(out, 4); }
    __device__ float unused() { return misspelt; }]=]

  it("gives its sound kernels, and the errors of the others when they are asked for", function()
    local mod = gpu.module(MIXED)
    assert.same({1, 4, 5},
      {result_of(mod, "child"), result_of(mod, "vector"), result_of(mod, "shadows")})
    for name, words in pairs {
      parent = {"dynamic parallelism"},
      allocates = {"cudaMalloc", "dynamic parallelism"},
      slips = {"source:6:", "mesh_count", 'source:1: note: "mesh_library.h" was not found'},
      measures = {"source:8:", "Mesh", "mesh_library.h"},
      points = {"source:8:", "Mesh"},
      special = {"source:12:", "mesh_width"},
      ["a::scalar"] = {"source:14:"},
    } do
      local message = support.raises(function() mod:kernel(name) end, table.unpack(words))
      assert.is_nil(message:find("misspelt", 1, true))
    end
    assert.equal(10, #mod.kernels)
    support.contains(mod.log, "mesh_library.h", "left out", "mesh_count")
  end)

  it("lets nothing slip to another declaration of a name that was left out", function()
    local mod = gpu.module [=[
      const int N = 1;
      namespace inner { const int N = mesh_size;
        __global__ void product(float *out) { *out = *out * N; } }
      template <class T> struct Trait { static const int value = 1; };
      #define TRAIT(T, v) template <> struct Trait<T> { static const int value = v; };
      TRAIT(char, mesh_trait)
      __global__ void trait(float *out) { *out = Trait<char>::value; }
      #define DEFINE(T, name, v) __device__ float name(T) { return v; }
      DEFINE(float, pick, 1)
      DEFINE(double, pick, mesh_pick)
      __global__ void overload(float *out) { *out = pick(1.0); }
      template <class T> struct Box { __device__ float size() { return 1; } };
      template <> float Box<char>::size() { return mesh_box; }
      __global__ void method(float *out) { *out = Box<char>().size(); }
      struct Turn { float by; };
      __device__ float operator*(Turn, double) { return 1; }
      __device__ float operator*(Turn, mesh_real) { return 2; }
      __global__ void operand(float *out) { *out = Turn() * 1.0f; }
      __device__ float half_of(double) { return 1; }
      float half_of(mesh_wide) { return 2; }
      __global__ void unmarked(float *out) { *out = half_of(1.0f); }
      struct Lost { Mesh mesh; };
      __device__ float two(Lost) { return 1; }
      __device__ float two(int) { return 2; }
      __global__ void sound(float *out) { *out = two(0); }]=]
    assert.equal(2, result_of(mod, "sound"))
    for name, word in pairs {
      ["inner::product"] = "mesh_size", trait = "mesh_trait", overload = "mesh_pick",
      method = "mesh_box", operand = "mesh_real", unmarked = "mesh_wide",
    } do
      support.raises(function() mod:kernel(name) end, word)
    end
  end)

  it("keeps a kernel that only shares words with a library of the host's", function()
    local mod = gpu.module [=[
      #include <string>
      #include <nccl.h>
      #define QUIET(x)
      #define OPEN namespace text {
      #define CLOSE }
      QUIET(push) OPEN
      template <class C> struct Buffer { std::basic_string<C> all; };
      inline bool operator==(Buffer<char>, Buffer<char>) { return true; }
      QUIET(pop) CLOSE
      struct Point { __device__ float x() { return mesh_x; } typedef Mesh iterator; };
      typedef void (Mesh::*Visit)();
      struct Range {
        struct iterator { int at; };
        __device__ iterator first() { return {3}; }
        ncclComm_t team;
      };
      struct Owner {
        float value;
        __host__ __device__ ~Owner() { mesh_free(this); }
      };
      struct Versioned { int format$version; };
      __global__ void lost(Point *p, Visit visit) { p->x(); }
      __global__ void takes(Range range, Owner *owner) { owner->value = range.first().at; }
      __global__ void sound(float *out) {
        *out = Range().first().at + sizeof(Owner) + (threadIdx.x < 1);
      }]=]
    assert.equal(8, result_of(mod, "sound"))
    support.raises(function() mod:kernel "lost" end, "Mesh")
  end)

  it("lets no call slip past a helper with no __device__, though it has host code", function()
    local mod = gpu.module [=[
      #include <vector>
      __device__ float pick(float) { return 1; }
      float pick(double) { return mesh_pick; }
      __global__ void slips(float *out) { *out = pick(1.0); }
      static float three() { return 3; }
      __global__ void sound(float *out) { *out = three(); }]=]
    assert.equal(3, result_of(mod, "sound"))
    support.raises(function() mod:kernel "slips" end, "mesh_pick")
  end)

  it("is told of each #if that may have needed a header", function()
    local mod = gpu.module [=[
      #include "settings.h"
      #ifndef TILE
      #define TILE 4
      #endif
      #ifdef VERBOSE
      void report() { puts("host"); }
      #endif
      __global__ void k(float *out) {
      #if PRECISION == 2 && __CUDA_ARCH__ >= 700
        *out = 1;
      #endif
        *out += TILE;
      }]=]
    assert.equal(4, result_of(mod, "k"))
    support.contains(mod.log, "source:2: note: TILE was taken", "source:9: note: PRECISION was")
    assert.is_nil(mod.log:find "VERBOSE")
  end)

  it("has a kernel refused for what only the linker or the assembler finds", function()
    local mod = gpu.module [=[
      __device__ float elsewhere(float);
      __global__ void links(float *out) { *out = elsewhere(1); }
      __global__ void hoards(float *out) {
        __shared__ float all[20000];
        all[threadIdx.x] = *out; __syncthreads(); *out = all[blockDim.x];
      }
      __global__ void exotic() { asm volatile("wgmma.fence.sync.aligned;"); }
      __global__ void sound(float *out) { *out = 6; }]=]
    assert.equal(6, result_of(mod, "sound"))
    support.raises(function() mod:kernel "links" end, "elsewhere")
    support.raises(function() mod:kernel "exotic" end, "wgmma.fence")
    support.raises(function() mod:kernel "hoards" end, "hoards", "shared")
  end)

  local SOUND = "__global__ void one(float *out) { *out = 7; }\n__global__ void two() {}"

  it("is not taken by a reload that would lose a kernel", function()
    local mod = gpu.module(SOUND)
    local edited = SOUND:gsub("7", "8"):gsub("{}", "{ typo; }")
    support.raises(function() mod:reload(edited) end, "typo")
    assert.equal(7, result_of(mod, "one"))
  end)

  it("is refused whole if it says so itself", function()
    local assertion = 'static_assert(sizeof(int) == 2, "narrow");\n'
    support.raises(function() gpu.module(assertion .. SOUND) end, "narrow")
    local by_macro = '#define NEED(x) static_assert(x, "wide")\nNEED(sizeof(int) == 8);\n'
    support.raises(function() gpu.module(by_macro .. SOUND) end, "wide")
    support.raises(function() gpu.module("#error unfinished\n" .. SOUND) end, "unfinished")
  end)
end)
