-- What the specs of merging share. They need PTX, and so a GPU or a CPU pass that cross-compiles.
local assert = require "luassert"
local gpu = require "gpugraph"
local support = require "spec.support"

local merge = {N = 256, BLOCK = 64}

local merges = support.backend == "cuda" or os.getenv "GPUGRAPH_CROSS_COMPILE" ~= nil

function merge.need() if not merges then support.skip "merging needs NVRTC" end end

-- The first two parameters of each kernel are `y` and `x`, which are never declared const, so that
-- only the PTX tells a read from a write.
function merge.module(kernels, options)
  local source = {"#define I (blockIdx.x * blockDim.x + threadIdx.x)\n#define T threadIdx.x"}
  for name, body in pairs(kernels) do
    source[#source + 1] = name:find "^_" and body
      or ("__global__ void %s(int *y, int *x, int k) { %s }"):format(name, body)
  end
  table.sort(source)
  local module = gpu.module(table.concat(source, "\n"), options)
  -- Gives launch(name, y, x, k, options), over N threads unless the options say otherwise.
  return function(name, y, x, k, sizes)
    return module:kernel(name)(sizes or {threads = merge.N, block = merge.BLOCK})(y, x or y, k or 0)
  end, module
end

local function buffers(length)
  local v = {left = gpu.zeros(1, "int32"), count = gpu.zeros(1, "int32")}
  for i, name in ipairs {"a", "b", "c"} do
    local values = {}
    for j = 1, length do values[j] = (j * j * i + 7 * j) % 101 end
    v[name] = gpu.buffer(values, "int32")
  end
  return v
end

local function contents(v)
  local all = {}
  for name, buffer in pairs(v) do all[name] = buffer:totable() end
  return all
end

-- Records `body` with and without optimising, on buffers of their own, to which `setup` may add.
-- Gives the first graph, a function that replays both and gives what each left, and one that edits
-- both.
function merge.twins(body, length, setup)
  merge.need()
  local graphs, sets = {}, {}
  for i, optimize in ipairs {true, false} do
    sets[i] = buffers(length or 4 * merge.N)
    if setup then setup(sets[i]) end
    graphs[i] = gpu.graph(function() body(sets[i]) end, {optimize = optimize})
  end
  local function results(times)
    for _, g in ipairs(graphs) do g:replay(times or 1) end
    return contents(sets[2]), contents(sets[1])
  end
  local function edit(change)
    for i, g in ipairs(graphs) do change(g, sets[i]) end
  end
  return graphs[1], results, edit
end

-- Asserts that the twins agree, in a few orders, and that the first takes so many launches.
function merge.agree(g, results, launches)
  for _ = 1, 3 do assert.same(results()) end
  assert.equal(launches, g:stats().launched_nodes, tostring(g))
end

-- The same for a new body, whose graph must also say these words of itself.
function merge.takes(launches, body, ...)
  local g, results = merge.twins(body)
  merge.agree(g, results, launches)
  support.contains(tostring(g), ...)
  return g
end

return merge
