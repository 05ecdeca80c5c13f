---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.CompileOptions
---@field defines? table<string, number|string|boolean> Macros, such as {N = 4}.
---@field include? string[] Folders to search for headers.
---@field options? string[] For the compiler, such as "--use_fast_math".
---@field signature? string|string[] For PTX or a cubin: its kernels, declared in CUDA C.

---@alias gpugraph.Size integer|gpugraph.Param|(integer|gpugraph.Param)[]

---@class gpugraph.LaunchConfig
---@field threads? gpugraph.Size How many in all, rounded up to whole blocks.
---@field grid? gpugraph.Size How many blocks, in place of `threads`.
---@field block? gpugraph.Size Threads in a block: 256, 16x16 or 8x8x4 by default.
---@field shared? integer|gpugraph.Param Bytes of dynamic shared memory.
---@field cluster? integer|integer[] Blocks in a cluster.
---@field cooperative? boolean Whether the whole grid can synchronise.
---@field name? string What its nodes are called.
---@field reads? (gpugraph.Buffer|string)[] Other buffers it reads, or parameters it only reads.
---@field writes? (gpugraph.Buffer|string)[] Other buffers it writes, or parameters it writes.

---A compiled `__global__` function. `k {config}` gives a launcher, and calling that launches it.
---```lua
---local k = gpu.kernel "__global__ void count(int *out) { out[threadIdx.x] = threadIdx.x; }"
---local out = gpu.zeros(4, "int32")
---k {grid = 1, block = 4} (out)
---print(out)
---```
---@class gpugraph.Kernel: gpugraph.Closable
---@field name string As in the source.
---@field params {name: string, type: string, access: "read"|"write"|nil}[] Its parameters.
---@field module gpugraph.Module The module that it is part of.
---@field attributes table<string, integer> All the attributes below, at once.
---@field max_threads_per_block integer The largest block that it can be launched with.
---@field shared_size_bytes integer Static shared memory for each block.
---@field const_size_bytes integer Constant memory.
---@field local_size_bytes integer Local memory for each thread.
---@field num_regs integer Registers for each thread.
---@field ptx_version integer The virtual architecture that it was compiled for, such as 90.
---@field binary_version integer The real architecture that it was compiled for.
---@field cache_mode_ca integer 1 if it was compiled to cache global loads in L1.
---@field max_dynamic_shared_size_bytes integer The most `shared` it may have. It can be set.
---@field preferred_shared_memory_carveout integer Percent of L1 to use as shared. It can be set.
---@field cluster_size_must_be_set integer 1 if it must be launched with a cluster size.
---@field required_cluster_width integer In blocks, or 0 for any.
---@field required_cluster_height integer In blocks, or 0 for any.
---@field required_cluster_depth integer In blocks, or 0 for any.
---@field non_portable_cluster_size_allowed integer Set it to 1 for clusters of over 8 blocks.
---@field cluster_scheduling_policy_preference integer A CUclusterSchedulingPolicy. It can be set.
---@overload fun(config: gpugraph.LaunchConfig): gpugraph.Launcher
local Kernel = {}

---A kernel with its launch configuration. Call it, as often as you like, with the kernel's
---arguments. A struct is a table by field name, and a `T **` a list of buffers. While a graph
---records, the call returns the new node.
---@class gpugraph.Launcher: gpugraph.Closable
---@field kernel gpugraph.Kernel The kernel that it launches.
---@overload fun(...: any): gpugraph.Node?

---Compiles CUDA C, and gives its only kernel, or the named one.
---```lua
---local scale = gpu.kernel [=[
---  __global__ void scale(int n, float a, float *x) {
---    int i = blockIdx.x * blockDim.x + threadIdx.x;
---    if (i < n) x[i] *= a;
---  }]=]
---local x = gpu.arange(4)
---scale {threads = #x} (#x, 10, x)
---print(x)
---```
---@param source string
---@param name? string such as "ns::blur" or "scale<float, 4>"
---@param options? gpugraph.CompileOptions
---@return gpugraph.Kernel
---@overload fun(source: string, options: gpugraph.CompileOptions): gpugraph.Kernel
function gpu.kernel(source, name, options) end

---How much of a multiprocessor this kernel can fill. With no `block`, it suggests the best.
---```lua
---print(gpu.kernel "__global__ void idle() {}":occupancy().block)
---```
---@param block? integer|integer[]
---@param shared? integer bytes of dynamic shared memory
---@return {block: integer, blocks_per_sm: integer, occupancy: number}
function Kernel:occupancy(block, shared) end

---Compiled CUDA C, with any number of kernels and variables.
---@class gpugraph.Module: gpugraph.Closable
---@field kernels string[] The names of its kernels.
---@field ptx string Its PTX.
---@field log string The compiler's warnings.
local Module = {}

---Compiles CUDA C that has several kernels, or variables.
---```lua
---local m = gpu.module "__global__ void first() {} __global__ void second() {}"
---print(m:kernel "second")
---```
---@param source string
---@param options? gpugraph.CompileOptions
---@return gpugraph.Module
function gpu.module(source, options) end

---Compiles a file. Host functions are skipped, and its folder is on the include path.
---On a GPU it also loads a .ptx or .cubin file, given `signature`.
---```lua
---assert(io.open("idle.cu", "w")):write "__global__ void idle() {}":close()
---print(gpu.module_file "idle.cu")
---```
---@param path string
---@param options? gpugraph.CompileOptions
---@return gpugraph.Module
function gpu.module_file(path, options) end

---The named kernel, or the only one.
---```lua
---print(gpu.module "__global__ void idle() {}":kernel "idle")
---```
---@param name? string
---@return gpugraph.Kernel
function Module:kernel(name) end

---A buffer over a `__constant__` or `__device__` variable.
---```lua
---local m = gpu.module "__constant__ float weights[3];"
---m:global "weights":copy_from {0.25, 0.5, 0.25}
---```
---@param name string
---@return gpugraph.Buffer
function Module:global(name) end

---Compiles again. Every kernel, launcher and graph that uses the module follows, and its variables
---keep their values. A compile error or a changed signature changes nothing.
---```lua
---local m = gpu.module "__global__ void put(int *x) { *x = 1; }"
---m:reload "__global__ void put(int *x) { *x = 2; }"
---```
---@param source? string by default, its file is read again
---@return gpugraph.Module self
function Module:reload(source) end
