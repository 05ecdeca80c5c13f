-- Memory that a module has of its own, however the source declares it.
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises
local once = {grid = 1, block = 1}

---Records `count` launches, each with an element of its own.
---@param module table
---@param count integer
---@return table graph
---@return table out
local function record(module, count)
  local out, launch = gpu.zeros(count, "int32"), module:kernel "k"(once)
  return gpu.graph(function()
    for i = 1, count do launch(out:slice(i, i)) end
  end), out
end

local counters = {
  ["a kernel's static"] = "__global__ void k(int *o) { static __device__ int n; *o = ++n; }",
  ["a function's static"] = [[
    __device__ __noinline__ int next() { static int n = 10; return ++n - 10; }
    __global__ void k(int *o) { *o = next(); }]],
  ["a variable template"] = [[
    template <class T> __device__ T n;
    __global__ void k(int *o) { *o = atomicAdd(&n<int>, 1) + 1; }]],
  ["a name in parentheses"] = "__device__ int (n)[2]; __global__ void k(int *o) { *o = ++n[1]; }",
  ["a static that a callee writes"] = [[
    __device__ __noinline__ int bump(int *p) { return ++*p; }
    __global__ void k(int *o) { static int n[4]; *o = bump(n + *o); }]],
  ["a mutable member of a const"] = [[
    struct C { mutable int n; };
    __device__ const C c = {0};
    __global__ void k(int *o) { *o = ++c.n; }]],
  ["a mutable member that a callee writes"] = [[
    struct C { int step; mutable int n; };
    __device__ const C c[2] = {{1, 0}, {1, 0}};
    __device__ __noinline__ int bump(const C *p) { return p->n += p->step; }
    __global__ void k(int *o) { *o = bump(c + *o); }]],
  ["a variable that is __constant__ in another branch"] = [[
    #ifndef FROZEN
    __device__ int n;
    #else
    __constant__ int n;
    #endif
    __global__ void k(int *o) { *o = ++n; }]],
}

local READER = [[
  __device__ const int named[4] = {3, 1, 4, 1};
  struct Pair { int a, b; };
  __device__ const Pair pairs[2] = {{0, 1}, {2, 3}};
  __global__ void k(int *o) {
    static const int table[4] = {2, 7, 1, 8};
    if (*o < 0) printf("%s %d\n", "negative", *o);
    assert(*o < 4);
    *o = table[*o] + named[*o] + pairs[*o].a + (int)sinf(*o);
  }]]

describe("launches", function()
  for name, source in pairs(counters) do
    it("are ordered by " .. name, function()
      local g, out = record(gpu.module(source), 4)
      support.has_edges(g, {{}, {1}, {2}, {3}})
      g:replay()
      holds(out, {1, 2, 3, 4})
    end)
  end

  it("are not ordered by tables and strings", function()
    local g, out = record(gpu.module(READER), 3)
    support.has_edges(g, {{}, {}, {}})
    g:replay()
    holds(out, {5, 5, 5})
  end)

  it("are ordered alike in check mode", function()
    local script = ([[
      for _, source in ipairs {%q, %q} do
        local k = gpu.kernel(source) {grid = 1, block = 1}
        local a, b = gpu.zeros(1, "int32"), gpu.zeros(1, "int32")
        local g = gpu.graph(function() k(a) k(b) end)
        g:replay()
        print(#g.nodes[2]:dependencies(), a[1], b[1])
      end]]):format(counters["a kernel's static"], READER)
    assert.equal("1\t1\t2\n0\t5\t5\n",
      support.output_of(support.gpugraph({"--check", "-e", script},
        {env = {GPUGRAPH_DEVICE = "cpu"}})))
  end)

  local SIGNATURE = {signature = "__global__ void k(int *o);"}

  it("of PTX are ordered by state that is not declared, and not by tables", function()
    support.only_on "cuda"
    local g, out = record(gpu.module(gpu.module(counters["a function's static"]).ptx, SIGNATURE), 3)
    support.has_edges(g, {{}, {1}, {2}})
    g:replay()
    holds(out, {1, 2, 3})
    support.has_edges(record(gpu.module(gpu.module(READER).ptx, SIGNATURE), 2), {{}, {}})
  end)

  it("of a cubin are ordered by state that is not declared, and not by strings", function()
    support.only_on "cuda"
    local function load(source)
      local folder, device = support.temp_dir(), gpu.device().attributes
      local result = support.execute {"nvcc", "-cubin", "-o", folder .. "/k.cubin",
        ("-arch=sm_%d%d"):format(device.compute_capability_major, device.compute_capability_minor),
        support.write_file(folder .. "/k.cu", "#include <stdio.h>\n" .. source)}
      if result.status == 127 then support.skip "there is no nvcc" end
      assert(result.status == 0, result.stderr)
      return gpu.module_file(folder .. "/k.cubin", SIGNATURE)
    end
    local g, out = record(load(counters["a kernel's static"]), 3)
    support.has_edges(g, {{}, {1}, {2}})
    g:replay()
    holds(out, {1, 2, 3})
    local printing = load [[__global__ void k(int *o) { if (*o) printf("%d\n", *o); }]]
    support.has_edges(record(printing, 2), {{}, {}})
  end)
end)

---The variables that NVRTC's program lets kernels write, read from its entry in the cache.
---@param source string
---@return string[] names
local function writable_under_nvrtc(source)
  if not os.getenv "GPUGRAPH_CROSS_COMPILE" then support.skip "only when cross-compiling" end
  local folder, names = support.temp_dir(), {}
  local env = {GPUGRAPH_CACHE = folder}
  support.output_of(support.run(("gpu.module(%q)"):format(source), {env = env}))
  for file in require "lfs".dir(folder) do
    if file:find "%.program$" then
      local entry, at = support.read_file(folder .. "/" .. file), 25
      local function read(format)
        local values = {string.unpack(format, entry, at)}
        at = table.remove(values)
        return table.unpack(values)
      end
      local _, ptx = read "s8 s8 s8"
      local function skip_parameters()
        for _ = 1, read "I8" do
          read "s8 s8 c80 s8 I8"
          skip_parameters() -- its members
        end
      end
      for _ = 1, read "I8" do
        read "s8 s8 I8 I8 I8"
        skip_parameters()
      end
      for _ = 1, ptx == "" and 0 or read "I8" do
        local name, _, _, constant = read "s8 s8 c16 I8 c24 s8"
        if constant == 0 then table.insert(names, name) end
      end
    end
  end
  table.sort(names)
  return names
end

describe("NVRTC's code", function()
  for name, source in pairs(counters) do
    it("shows " .. name, function() assert.equal(1, #writable_under_nvrtc(source)) end)
  end

  it("shows no state in tables and strings", function()
    assert.same({}, writable_under_nvrtc(READER))
  end)

  it("shows a static whose address leaves, and managed variables in namespaces", function()
    assert.same({"k(int**)::n", "s::hits", "s::own"}, writable_under_nvrtc [[
      namespace s { __managed__ int hits = 5; static __managed__ int own; }
      __global__ void k(int **o) { static int n; *o = &n; s::hits += s::own++; }]])
  end)
end)

describe("a static", function()
  it("keeps its value when a template is instantiated, and on reload", function()
    local source = [[
      static __device__ int next() { static int n; return ++n; }
      template <int N> __global__ void k(int *o) { *o = %d * N * next(); }]]
    local module, out = gpu.module(source:format(1)), gpu.zeros(1, "int32")
    module:kernel "k<1>"(once)(out)
    module:kernel "k<10>"(once)(out)
    holds(out, {20})
    module:reload(source:format(100))
    module:kernel "k<1>"(once)(out)
    holds(out, {300})
  end)
end)

describe("a managed variable", function()
  it("is found in any namespace", function()
    local module = gpu.module [[
      namespace s { __managed__ int hits = 5; namespace t { static __managed__ float x = 2; } }
      namespace { __managed__ int unnamed = 7; }
      __global__ void k() { s::hits += unnamed++ + s::t::x++; }]]
    module:kernel "k"(once)()
    holds(module:global "s::hits", {14})
    holds(module:global "s::t::x", {3})
    holds(module:global "unnamed", {8})
  end)
end)

describe("a pointer to pointers", function()
  it("takes addresses, and no other data", function()
    local module = gpu.module [[
      __global__ void a(float **p) {}
      __global__ void b(const float *const *__restrict__ p) {}
      __global__ void c(void *__restrict__ *p) {}
      __global__ void d(long *p[2]) {}]]
    for _, name in ipairs(module.kernels) do
      local launch = module:kernel(name)(once)
      raises(function() launch(gpu.zeros {2, 2}) end, "'p'", "addresses", "float32")
      raises(function() launch(gpu.zeros(2, "float64")) end, "addresses")
      launch(gpu.zeros(2, "int64"))
      launch(gpu.zeros(2, "uint64"))
    end
  end)
end)

describe("a source that does not compile with the wait for PDL", function()
  it("runs, and its log says what was lost", function()
    support.only_on "cuda"
    local module = gpu.module "#define volatile oops\n__global__ void k(int *o) { *o = 4; }"
    support.contains(module.log, "PDL")
    local g, out = record(module, 1)
    g:replay()
    holds(out, {4})
  end)
end)
