-- Compiling, arguments, launch options, variables and reloading.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises, has = common.same, common.raises, common.has
local ONE = {grid = 1, block = 1}

local mod = gpu.module [[
  #include <cuda_fp16.h>
  struct Pair { int a; float b; };
  enum Mode { OFF, ON };
  __global__ void scalars(double *out, signed char a, unsigned b, long long c, double d, bool e,
                          __half f, Mode g, float2 h, Pair p) {
    double all[] = {(double)a, (double)b, (double)c, d, (double)e, (double)__half2float(f),
                    (double)(int)g, h.y, (double)p.a, p.b};
    for (int i = 0; i < 10; i++) out[i] = all[i];
  }
  __global__ void pointers(float *out, const float *none, const float4 *v, const void *any,
                           const Pair *p, const char *text) {
    out[0] = !none, out[1] = v->w, out[2] = *(const int *)any, out[3] = p->b, out[4] = text[1];
  }
  __global__ void sizes(int *out) {
    if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
    out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
    out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
  }
  __global__ void reverse(float *x) {
    extern __shared__ float tile[];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
  }
  __global__ void total(int *out) {
    int sum = threadIdx.x;
    for (int by = 16; by; by /= 2) sum += __shfl_down_sync(0xffffffff, sum, by);
    if (threadIdx.x == 0) atomicAdd(out, sum);
  }
  namespace far { __global__ void poke(long long address) { *(float *)address = 7; } }
  __global__ void peek(float *from, float *to) { *to = *from; }]]
local listed = {table.unpack(mod.kernels)}
table.sort(listed)
same(listed, {"far::poke", "peek", "pointers", "reverse", "scalars", "sizes", "total"})
same(type(mod.log), "string")
raises(mod.kernel, mod, "absent")
raises(mod.kernel, mod)

local out, pair = gpu.zeros(10, "float64"), string.pack("<i4f", 3, 0.25)
local scalars = mod:kernel "scalars" (ONE)
scalars(out, -5, 4e9, 1 << 40, 0.1, true, 1.5, 1, {1, 2}, pair)
same(out, {-5, 4e9, 1 << 40, 0.1, 1, 1.5, 1, 2, 3, 0.25})
raises(scalars, out, 128, 0, 0, 0, true, 0, 0, {1, 2}, pair)
raises(scalars, out, 2.5, 0, 0, 0, true, 0, 0, {1, 2}, pair)
raises(scalars, out, 0, -1, 0, 0, true, 0, 0, {1, 2}, pair)
raises(scalars, out, 0, 0, 0, 0, true, 0, 0, {1, 2}, "short")
raises(scalars, gpu.zeros(10), 0, 0, 0, 0, true, 0, 0, {1, 2}, pair)
raises(scalars, out)

local pointers, five = mod:kernel "pointers", gpu.zeros(5)
for _, text in ipairs {"AB", gpu.buffer "AB"} do
  pointers(ONE)(five:fill(0), gpu.null, gpu.buffer {1, 2, 3, 4}, gpu.buffer({9}, "int32"),
    gpu.buffer(pair), text)
  same(five, {1, 4, 9, 0.25, 66})
end
assert(pointers.name == "pointers" and pointers.module == mod and pointers(ONE).kernel == pointers)
local params = pointers.params
same({#params, params[1].name, params[1].type, params[1].access}, {6, "out", "float *", "write"})
same({params[2].type, params[2].access}, {"const float *", "read"})
same(scalars.kernel.params[2].access, nil)
has(tostring(pointers), "pointers")

local sizes = mod:kernel "sizes"
local function sizes_of(config)
  local six = gpu.zeros(6, "int32")
  sizes(config)(six)
  return six
end
same(sizes_of {threads = 1000}, {4, 1, 1, 256, 1, 1})
same(sizes_of {threads = {17, 33}}, {2, 3, 1, 16, 16, 1})
same(sizes_of {threads = {9, 8, 9}}, {2, 1, 3, 8, 8, 4})
same(sizes_of {threads = 65, block = 32}, {3, 1, 1, 32, 1, 1})
same(sizes_of {grid = {2, 3, 4}, block = {4, 3, 2}}, {2, 3, 4, 4, 3, 2})
same(sizes_of {threads = 0}, {0, 0, 0, 0, 0, 0})
same(sizes_of {grid = 1, block = 1, cooperative = false}, {1, 1, 1, 1, 1, 1})
raises(sizes_of, {grid = 1, block = 2048})
raises(sizes_of, {grid = 1, no_such_option = 1})
local attributes = gpu.device().attributes
if common.on_gpu and attributes.cooperative_launch == 1 then
  same(sizes_of {grid = 2, block = 32, cooperative = true}, {2, 1, 1, 32, 1, 1})
end
if common.on_gpu and attributes.cluster_launch == 1 then
  same(sizes_of {grid = 4, block = 32, cluster = 2}, {4, 1, 1, 32, 1, 1})
end

local x, count = gpu.buffer {1, 2, 3, 4}, gpu.zeros(1, "int32")
mod:kernel "reverse" {grid = 1, block = 4, shared = 16} (x)
same(x, {4, 3, 2, 1})
mod:kernel "reverse" {grid = 1, block = 4, shared = 60 << 10} (x)
same(x, {1, 2, 3, 4})
mod:kernel "total" {grid = 3, block = 32} (count)
same(count[1], 3 * 496)

-- The lists say what the signatures cannot.
local a, b = gpu.zeros(1), gpu.zeros(1)
local g = gpu.graph(function()
  mod:kernel "far::poke" {grid = 1, block = 1, writes = {x}, name = "seven"} (x.address)
  mod:kernel "peek" {grid = 1, block = 1, reads = {"from"}} (x, a)
  mod:kernel "peek" {grid = 1, block = 1, reads = {"from"}, writes = {"to"}} (x, b)
end)
g:replay()
same({a[1], b[1], #g.nodes[3]:dependencies()}, {7, 7, 1})
same(g.nodes[3]:dependencies()[1].node, g:node "seven")

local snapshot = sizes.attributes
for name in ([[num_regs max_threads_per_block shared_size_bytes const_size_bytes local_size_bytes
  ptx_version binary_version cache_mode_ca max_dynamic_shared_size_bytes
  preferred_shared_memory_carveout]]):gmatch "%S+" do
  assert(math.type(snapshot[name]) == "integer" and sizes[name] == snapshot[name], name)
end
for name in ([[cluster_size_must_be_set required_cluster_width required_cluster_height
  required_cluster_depth non_portable_cluster_size_allowed
  cluster_scheduling_policy_preference]]):gmatch "%S+" do
  if not common.on_gpu or attributes.cluster_launch == 1 then assert(sizes[name] >= 0, name) end
end
sizes.max_dynamic_shared_size_bytes = 60 << 10
sizes.preferred_shared_memory_carveout = 50
same({sizes.max_dynamic_shared_size_bytes, sizes.preferred_shared_memory_carveout}, {60 << 10, 50})
gpu.use("cpu", function()
  local idle = gpu.kernel "__global__ void idle() {}"
  idle.required_cluster_width, idle.required_cluster_height, idle.required_cluster_depth = 0, 0, 0
  idle.non_portable_cluster_size_allowed, idle.cluster_scheduling_policy_preference = 1, 2
  same({idle.non_portable_cluster_size_allowed, idle.cluster_scheduling_policy_preference}, {1, 2})
end)
raises(function() sizes.num_regs = 1 end)
local occupancy = sizes:occupancy(128, 1024)
assert(occupancy.block == 128 and occupancy.blocks_per_sm >= 1)
assert(occupancy.occupancy > 0 and occupancy.occupancy <= 1 and sizes:occupancy().block >= 1)

gpu.kernel("template <class T, int N> __global__ void put(T *x) { *x = N + MORE; }",
  "put<int, 4>", {defines = {MORE = 10}}) (ONE) (count)
same(count[1], 14)
raises(gpu.kernel, "__global__ void broken() { absent(); }")

-- A reload reaches launchers and graphs, and a variable keeps the value that it was given.
assert(os.execute "mkdir headers")
common.write("headers/step.cuh", "#define STEP 1\n")
local SOURCE = [[
  #include <step.cuh>
  __constant__ int scale;
  __device__ int calls;
  __global__ void tick(int *out) { calls += STEP; *out = calls * scale + BASE + EXTRA + %d; }
  int main() { tick<<<1, 1>>>(0); return cudaDeviceSynchronize(); }]]
local file = gpu.module_file(common.write("tick.cu", SOURCE:format(0)),
  {defines = {BASE = 100}, include = {"headers"}, options = {"-DEXTRA=1000"}})
local tick = file:kernel() (ONE)
local ticks = gpu.graph(function() tick(count) end)
file:global "scale":fill(10)
ticks:replay()
same({count[1], file:global "calls":item()}, {1110, 1})
common.write("tick.cu", SOURCE:format(5))
assert(file:reload() == file)
ticks:replay()
same(count[1], 1125)
raises(file.reload, file, "__global__ void tick(float *out, int more) {}")
tick(count)
same(count[1], 1135)

if common.on_gpu then
  local ptx = gpu.module "__global__ void put(int *x) { *x = 6; }".ptx
  has(ptx, ".entry")
  gpu.module_file(common.write("put.ptx", ptx), {signature = "__global__ void put(int *x);"})
    :kernel "put" (ONE) (count)
  same(count[1], 6)
end
