-- Everything that a graph is survives a save and a load.
local files = require "spec.support.files"
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local lfs = require "lfs"
local saved = require "spec.saved"
local support = require "spec.support"

local holds, launch = support.holds, kernels.launch
local reloaded, replayed = saved.reloaded, saved.replayed

describe("a saved graph", function()
  it("has buffers of its own, with what they held", function()
    local x, y = gpu.buffer {1, 2}, gpu.buffer {10, 20}
    local original = gpu.graph(function() launch.saxpy(2, x, y) end)
    original:replay()
    local path = saved.file(original, {buffers = {y = y, unused = gpu.buffer({{7}}, "int8")}})
    local g, other = gpu.load(path), gpu.load(path)
    holds(replayed(g, 2).buffers.y, {16, 32})
    holds(other.buffers.y, {12, 24})
    holds(y, {12, 24})
    holds(g.buffers.unused, {{7}})
    assert.same({"int8", gpu.device()}, {g.buffers.unused.dtype, g.buffers.unused.device})
    assert.same({}, original.buffers)
  end)

  it("keeps every dtype's bits, and buffers with no elements or no axes", function()
    local buffers = {none = gpu.zeros {0, 3}, scalar = gpu.buffer(5)}
    for dtype in ([[bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32
        float64 complex64 complex128]]):gmatch "%S+" do
      buffers[dtype] = gpu.buffer((dtype == "bool" and "\1\0" or "\255\127"):rep(16), dtype)
    end
    local loaded = reloaded(gpu.graph(), buffers).buffers
    for name, b in pairs(buffers) do
      local same = loaded[name]
      assert.same({b.dtype, b.shape, b:bytes()}, {same.dtype, same.shape, same:bytes()})
    end
  end)

  it("keeps large contents, and pinned ones", function()
    local pattern = {}
    for i = 1, 4099 do pattern[i] = string.pack("i4", i) end
    local large = gpu.buffer(table.concat(pattern):rep(1100))
    local pinned = gpu.full(2, 3, {pinned = true})
    local loaded = reloaded(gpu.graph(), {large = large, pinned = pinned}).buffers
    assert.is_true(large:bytes() == loaded.large:bytes())
    assert.same({true, {3, 3}}, {loaded.pinned.pinned, loaded.pinned:totable()})
  end)

  it("keeps views, which still alias", function()
    local m = gpu.buffer {{1, 2, 3}, {4, 5, 6}}
    local g = reloaded(gpu.graph(function() launch.scale(m:at(2), 10) end),
      {column = m:at(3, {axis = 2}):flip(), rows = m:at(2):broadcast {2, 3}, bits = m:view "int32"})
    local b = replayed(g).buffers
    holds(b.column, {60, 3})
    b.column[1] = 0
    holds(b.rows, {{40, 50, 0}, {40, 50, 0}})
    assert.same({0, {-3}}, {b.bits[6], b.column.strides})
  end)

  it("keeps params, their present values and their arithmetic", function()
    local y = gpu.zeros(4)
    local original = gpu.graph(function()
      local n, x = gpu.param("n", 1), gpu.param("x", gpu.buffer {1, 2, 3, 4})
      local a = (-gpu.param("a", 0.5) * 4 + 2 ^ n) / 2 - n % 2 + n // 2
      kernels.saxpy {threads = n} (n, a, x:narrow(5 - n, 1), y:slice(n, n + 1))
    end)
    local g = reloaded(original:set {a = -0.25}, {y = y})
    assert.same({-0.25, 1, {1, 2, 3, 4}}, {g.params.a, g.params.n, g.params.x:totable()})
    for _, values in ipairs {{}, {n = 2, a = 3}, {x = gpu.buffer {5, 6, 7, 8}}, {n = 1}} do
      original:replay(values)
      assert.equal(y:bytes(), replayed(g, values).buffers.y:bytes())
    end
    assert.is_not.equal(0, y[1])
    support.raises(function() g:set {x = gpu.zeros(3)} end, "param 'x'")
    support.raises(function() g:set {n = 9} end, "out of range")
  end)

  it("keeps each number's kind and bits", function()
    local numbers = {tiny = 5e-324, zero = -0.0, infinite = math.huge, whole = 3.0,
      least = math.mininteger}
    local y = gpu.zeros(1, "float64")
    local g = reloaded(gpu.graph(function()
      for name, n in pairs(numbers) do y:fill(gpu.param(name, n)) end
      y:fill(gpu.param("nan", 0 / 0))
    end))
    for name, n in pairs(numbers) do
      assert.equal(("%q"):format(n), ("%q"):format(g.params[name]))
    end
    assert.equal(string.pack("d", 0 / 0), string.pack("d", g.params.nan))
  end)

  it("keeps loops, branches and nested graphs", function()
    local y, left, passes = gpu.zeros(1), gpu.full(1, 3, "int32"), gpu.zeros(1, "int32")
    local inner = gpu.graph(function() launch.add(gpu.param("to", y), gpu.param("by", 1)) end)
    local function add(amount) return function() inner:replay {by = amount} end end
    local g = reloaded(gpu.graph(function()
      gpu.while_(left, function()
        launch.add_int(left, -1)
        gpu.switch(left, {add(10), add(gpu.param("b", 50) * 2)})
        gpu.if_(left, add(1000), add(10000))
      end, {max = gpu.param("max", 9), count = passes})
      inner:replay(5000)
    end), {y = y, passes = passes, left = left})
    g:replay {b = 100}
    assert.same({17210, 3}, {g.buffers.y:item(), g.buffers.passes:item()})
    g.buffers.left:fill(5)
    assert.equal(2, replayed(g, {max = 2}).buffers.passes:item())
  end)

  it("keeps names, lines, disabled nodes, placed edges and optimize = false", function()
    local x, y = gpu.zeros(1, {name = "x"}), gpu.zeros(1, {name = "naïve \"y\"\n\xff"})
    local original = gpu.graph(function()
      local first = kernels.add {threads = 1, name = "first"} (1, 1, x)
      launch.add(y, 2):after(first)
      launch.add(y, 4).enabled = false
      y:copy_from(x, {name = "\xc0"})
    end, {name = "step", optimize = false})
    local g = reloaded(original, {y = y})
    assert.equal(tostring(original), tostring(g))
    assert.equal(original:dot(), g:dot())
    support.has_edges(g, {{}, {1}, {2}, {3}})
    assert.equal(original:stats().launched_nodes, g:stats().launched_nodes)
    g.nodes[4]:remove()
    holds(replayed(g).buffers.y, {2})
    g.nodes[3].enabled = true
    holds(replayed(g).buffers.y, {8})
  end)

  it("restores the buffers that were made while recording", function()
    local y = gpu.zeros(2)
    local original = gpu.graph(function()
      local table, ones = gpu.buffer {1, 2}, gpu.full(2, 1)
      launch.add(ones, 1)
      launch.saxpy(5, ones, table)
      launch.saxpy(1, table, y)
    end)
    holds(replayed(reloaded(original, {y = y}), 2).buffers.y, {22, 24})
    holds(replayed(reloaded(replayed(original), {y = y}), 2).buffers.y, {33, 36})
  end)

  it("goes on drawing from where its generator was", function()
    local rng, x = gpu.random(7), gpu.zeros(5)
    local original = gpu.graph(function() rng:uniform(x) end)
    original:replay()
    local before, g = x:bytes(), reloaded(original, {x = x})
    original:replay()
    assert.equal(x:bytes(), replayed(g).buffers.x:bytes())
    assert.is_not.equal(before, x:bytes())
  end)

  it("has only the sizes of temporaries, and of scratch made while recording", function()
    local n, y = 1 << 18, gpu.zeros(1)
    local scratch
    local original = gpu.graph(function()
      scratch = gpu.empty(n)
      launch.set(scratch, 2)
      launch.copy(y, scratch + scratch)
    end)
    original:replay()
    local function contents()
      return tonumber(gpu.info(saved.file(original)):match "(%d+) bytes")
    end
    assert.equal(4, contents())
    assert.is_true(lfs.attributes(files.path "graph.gpugraph", "size") < 4 * n)
    holds(replayed(reloaded(original, {y = y:fill(0)})).buffers.y, {4})
    assert.equal(2, reloaded(original, {named = scratch:narrow(n, 1)}).buffers.named:item())
    scratch[1] = 5
    assert.equal(4 + 4 * n, contents())
  end)

  it("keeps the other devices that it copies to", function()
    local y, far = gpu.full(1, 1), gpu.zeros(1, {device = support.other_device})
    local g = reloaded(gpu.graph(function()
      launch.add(y, 1)
      far:copy_from(y)
    end), {far = far})
    assert.same({support.other_device, 2}, {g.buffers.far.device, replayed(g).buffers.far:item()})
  end)

  it("keeps a loop that the host drives", function()
    local left, far = gpu.full(1, 3, "int32"), gpu.zeros(1, {device = support.other_device})
    local g = reloaded(gpu.graph(function()
      gpu.while_(left, function()
        launch.add(far, 2)
        launch.add_int(left, -1)
      end)
    end), {far = far})
    holds(replayed(g).buffers.far, {6})
  end)

  it("can be edited, nested and saved again, and outlives its file", function()
    local y = gpu.zeros(1)
    local g = reloaded(gpu.graph(function() launch.add(y, gpu.param("a", 1)) end), {y = y})
    os.remove(files.path "graph.gpugraph")
    g:record(function() launch.add(g.buffers.y, 3) end)
    g.nodes[2].kernel = g.nodes[1].kernel.module:kernel "scale"
    local again = reloaded(replayed(g, {a = 2}))
    holds(replayed(again).buffers.y, {24})
    local outer = reloaded(gpu.graph(function() again:replay({a = 1}, 2) end), again.buffers)
    holds(replayed(outer).buffers.y, {228})
  end)

  it("keeps a name that it shares with a param, when that has been set", function()
    local y = gpu.zeros(1)
    local g = reloaded(gpu.graph(function() gpu.param("y", y):fill(1) end), {y = y})
    holds(reloaded(g:set {y = gpu.full(1, 5)}).buffers.y, {5})
  end)

  it("leaves its buffers to outlive it, and will not have them replaced", function()
    local g = reloaded(gpu.graph(), {y = gpu.full(1, 4)})
    local y = g.buffers.y
    support.raises(function() g.buffers.y = y end, "cannot be replaced")
    g:close()
    holds(y, {4})
  end)

  it("is a safetensors file, with the buffers under their names", function()
    local bias = gpu.buffer {3}
    local g = gpu.graph(function() bias:fill(0) end)
    local tensors = gpu.load(saved.file(g, {buffers = {w = gpu.buffer {{1, 2}}}}),
      {format = "safetensors"})
    holds(tensors.w, {{1, 2}})
    holds(tensors.bias, {3})
  end)
end)

describe("a saved module", function()
  it("keeps its headers, defines, variables and attributes", function()
    local header = support.write_file(files.path "gain.h", "__constant__ float gain[2] = {1, 2};")
    local module = gpu.module_file(support.write_file(files.path "main.cu", [[
      #include "gain.h"
      __device__ float offset = OFFSET;
      __device__ const float *where = &offset;
      template <int N> __global__ void tick(float *y) {
        static int calls;
        *y = gain[N] * ++calls + *where;
      }]]), {defines = {OFFSET = 0.5}})
    local tick, y = module:kernel "tick<1>", gpu.zeros(1)
    tick.preferred_shared_memory_carveout = 50
    module:global "gain":fill(10)
    local original = gpu.graph(function() tick {grid = 1, block = 1} (y) end)
    original:replay(2)
    os.remove(header)
    local g = reloaded(original, {y = y})
    holds(replayed(g).buffers.y, {30.5})
    local loaded = g.nodes[1].kernel
    assert.equal(50, loaded.preferred_shared_memory_carveout)
    loaded.module:global "gain":fill(100)
    holds(replayed(g).buffers.y, {400.5})
    holds(module:global "gain", {10, 10})
  end)
end)

describe("a loaded module", function()
  it("can be reloaded, and its graph follows", function()
    local y = gpu.zeros(1)
    local original = gpu.graph(function() kernels.add {grid = 1, block = 1} (1, 2, y) end)
    local g = reloaded(original, {y = y})
    local module = g.nodes[1].kernel.module
    support.write_file(files.path "step.h", "#define STEP 5")
    module:reload(('#include "%s"\n'):format(files.path "step.h")
      .. "__global__ void add(int n, float value, float *y) { y[0] += STEP * value; }")
    holds(replayed(g).buffers.y, {10})
    holds(replayed(reloaded(g)).buffers.y, {20})
  end)
end)
