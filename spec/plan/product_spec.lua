-- Products with few rows, which are generated kernels.
local gpu = require "gpugraph"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local holds = support.holds

local NAN = 0 / 0

local rng
before_each(function() rng = gpu.random(1) end)

-- Holds numbers whose sums depend on their order.
local function noise(shape, dtype) return rng:normal(gpu.empty(shape, dtype)) end

-- Holds -1, 0 and 1, whose products are exact in every dtype.
local function small(shape, dtype)
  return (rng:uniform(gpu.empty(shape, "uint8")) % 3):astype(dtype or "float32") - 1
end

local function kernels(graph) return testing.lowered(graph, "fuse") end

local function kernels_of(a, b)
  return kernels(gpu.graph(function() (a:matmul(b) + 1):clone() end))
end

-- The product by its definition, for matrices or batches of them.
local function reference(a, b)
  local function widened(x, place)
    local shape = x.shape
    table.insert(shape, #shape + place, 1)
    return x:contiguous():reshape(shape)
  end
  return gpu.reduce("sum", "a * b", {a = widened(a, 1), b = widened(b, -1)}, {axis = -2})
end

-- Asserts the same bits at once, recorded and with optimize = false, and gives the kernels.
local function compare(expression)
  local expected = expression()
  local out, graph = gpu.empty(expected.shape, expected.dtype), nil
  for _, optimize in ipairs {false, true} do
    out:fill(NAN)
    graph = gpu.graph(function() out:assign(expression()) end, {optimize = optimize})
    graph:replay(2)
    assert(expected:bytes() == out:bytes(), "the bits differ")
  end
  return kernels(graph)
end

describe("a product with few rows", function()
  local function check(a, b)
    assert.matches("^matmul%+add", kernels_of(a, b))
    local expected = reference(a, b)
    holds(a:matmul(b, {dtype = expected.dtype}), expected:totable())
  end

  -- Between them these have each width of pack, one chunk and several, and rows that are split.
  for _, sizes in ipairs {{1, 16, 1}, {1, 17, 3}, {1, 768, 1028}, {3, 50, 22}, {8, 100, 64},
    {1, 3072, 24}, {2, 7001, 8}, {1, 70000, 4}, {1, 40, 9001}} do
    local m, k, n = table.unpack(sizes)
    it(("agrees with the definition for %d x %d x %d"):format(m, k, n), function()
      check(small {m, k}, small {k, n})
      check(small {m, k}, small {n, k}:transpose())
    end)
  end

  for _, dtype in ipairs {"float16", "bfloat16", "float64"} do
    it("agrees with the definition in " .. dtype, function()
      check(small({2, 264}, dtype), small({264, 12}, dtype))
      check(small({12, 264}, dtype), small({264, 1}, dtype))
    end)
  end

  it("takes batches, few columns, and views that are not aligned", function()
    local heads = small {40, 3, 16}:transpose(1, 2)
    check(small {3, 1, 16}, heads:transpose())
    check(small {3, 1, 40}, heads)
    check(small {50, 32}, small {32, 3})
    check(small {32, 50}:transpose(), small {32, 1})
    check(small {1, 33}[{{}, {2, -1}}], small {32, 23}[{{}, {2, 21}}])
  end)

  it("leaves short sums and many rows to the library", function()
    assert.matches("^matmul add", kernels_of(small {1, 15}, small {15, 64}))
    assert.matches("^matmul add", kernels_of(small {9, 64}, small {64, 64}))
    assert.matches("^matmul add", kernels_of(small {9, 1, 64}, small {64, 64}))
  end)

  it("scales by alpha and beta, and reads no more than they ask", function()
    local a, b, out = gpu.full({1, 32}, 1), gpu.full({32, 2}, 1), gpu.full({1, 2}, NAN)
    holds(gpu.matmul(a, b, out, {alpha = 0.5}), {{16, 16}})
    holds(gpu.matmul(a, b, out, {alpha = -1, beta = 3}), {{16, 16}})
    holds(gpu.matmul(a:fill(NAN), b, out, {alpha = 0, beta = 2}), {{32, 32}})
  end)

  it("loads no library", function()
    support.only_on "cuda"
    local result = support.run("print(gpu.matmul(gpu.full(16, 1), gpu.full(16, 2)):item())",
      {env = {GPUGRAPH_CUBLAS = support.temp_dir() .. "/libcublas.so"}})
    support.contains(support.output_of(result), "32")
  end)
end)

describe("the kernel of a product with few rows", function()
  for _, dtype in ipairs {"float32", "float16"} do
    it("takes in the maps before and after it, in " .. dtype, function()
      local x, gain, bias = noise({2, 48}, dtype), noise(48, dtype), noise(64, dtype)
      for _, w in ipairs {noise({48, 64}, dtype), noise({64, 48}, dtype):transpose()} do
        assert.equal("multiply+tanh+matmul+add+tanh+assign",
          compare(function() return ((x * gain):tanh():matmul(w) + bias):tanh() end))
      end
    end)
  end

  it("takes in the maps of a vector on the right, and of each in a batch", function()
    local w, x, batch, xs = noise {30, 30}, noise(30), noise {3, 20, 64}, noise {20, 3}
    assert.equal("exp+matmul+assign", compare(function() return w:matmul(x:exp()) end))
    assert.equal("exp+matmul+assign", compare(function()
      return xs:transpose():exp():reshape {3, 1, 20}:matmul(batch)
    end))
  end)

  local function norm(x)
    local centred = x - x:mean {axis = -1, keepdims = true}
    return centred / (centred * centred):mean {axis = -1, keepdims = true}:sqrt()
  end

  for _, sizes in ipairs {{1, 768, 20}, {3, 50, 64}, {1, 3500, 7}} do
    local m, k, n = table.unpack(sizes)
    it(("takes in the reduces that make its vectors, for %d x %d x %d"):format(m, k, n), function()
      local x = noise {m, k}
      for _, w in ipairs {noise {k, n}, noise {n, k}:transpose()} do
        assert.matches("^mean%S+matmul%+assign$", compare(function() return norm(x):matmul(w) end))
      end
    end)
  end

  it("takes in a softmax for each matrix of a batch", function()
    local scores, values = noise {3, 1, 40}, noise {40, 3, 64}:transpose(1, 2)
    assert.matches("^softmax%S+matmul%+assign$",
      compare(function() return scores:softmax():matmul(values) end))
  end)

  it("leaves out the making of vectors that share a block, or that are too long", function()
    local x, narrow = noise {2, 64}, noise {64, 6}
    assert.equal("exp matmul+assign", compare(function() return x:exp():matmul(narrow) end))
    local long, tall = noise(5000), noise {20, 5000}
    assert.equal("exp matmul+assign", compare(function() return tall:matmul(long:exp()) end))
  end)

  it("leaves out a map whose result is stored, or is the matrix", function()
    local w, x = noise {32, 32}, noise(32)
    assert.equal("exp matmul+add+assign", compare(function()
      local y = x:exp()
      return y:matmul(w) + y
    end))
    assert.equal("exp matmul+assign", compare(function() return x:matmul(w:exp()) end))
  end)

  it("leaves out a map that writes a factor", function()
    local w, x = small {32, 32}, small(32)
    local expected = x:matmul(w):totable()
    local g = gpu.graph(function() x:assign(x:matmul(w)) end)
    g:replay()
    holds(x, expected)
    assert.equal("matmul assign", kernels(g))
  end)

  it("gives the same bits in a loop, which may be resident", function()
    local w, start = noise {64, 64}, noise(64)
    local results = {}
    for i, optimize in ipairs {false, true} do
      local x, y = start:clone(), gpu.empty(64)
      gpu.graph(function()
        gpu.while_(gpu.full(1, 1), function()
          y:assign(norm(x):matmul(w):tanh())
          gpu.matmul(w, y, x, {beta = 0.5})
        end, {max = 20})
      end, {optimize = optimize}):replay()
      results[i] = x:bytes()
    end
    assert(results[1] == results[2], "the bits differ")
  end)

  it("follows edits and params by patches", function()
    local w, x, out, twice = small {32, 8}, small(32), gpu.zeros(8), gpu.zeros(8)
    local g = gpu.graph(function()
      gpu.matmul(gpu.param("x", x), w, out, {alpha = gpu.param("alpha", 1)})
      gpu.map("twice = 2 * out", {twice = twice, out = out})
    end)
    g:replay()
    local other_w, other_x = small {32, 8}, small(32)
    local product = other_x:matmul(other_w)
    g.nodes[1]:set {b = other_w}
    g:replay {x = other_x, alpha = 3}
    holds(twice, (6 * product):totable())
    g.nodes[1]:set {beta = -1}
    g:replay {alpha = 4}
    holds(twice, (2 * product):totable())
    g.nodes[1].enabled = false
    out:fill(5)
    g:replay()
    holds(twice, gpu.full(8, 10):totable())
    local stats = g:stats()
    assert.same({"matmul", 1}, {g.nodes[1].kind, stats.instantiations})
  end)

  it("takes in no later map if it has an `out`, so that edits are still patches", function()
    local w, x, both, z = gpu.full({32, 32}, 1), gpu.full(32, 1), gpu.zeros(48), gpu.zeros(32)
    local y = both:slice(1, 32)
    local g = gpu.graph(function()
      gpu.matmul(x, w, gpu.param("out", y))
      gpu.map("z = 2 * y", {z = z, y = y})
    end)
    assert.equal("matmul map", kernels(g))
    g:replay()
    both:fill(0)
    g:replay {out = both:slice(17, 48)}
    assert.same({0, 64}, {z[16], z[17]})
    g.nodes[2]:set {z = z:slice(1, 5), y = y:slice(1, 5)}
    g:replay {out = y}
    assert.same({64, 1}, {z[5], g:stats().instantiations})
  end)

  it("still takes in the making of its vector then", function()
    local w, x, y = gpu.full({32, 32}, 1), gpu.full(32, 1), gpu.zeros(32)
    assert.equal("multiply+matmul", kernels(gpu.graph(function() gpu.matmul(x * 2, w, y) end)))
  end)

  it("gives way to the library after an edit, and comes back", function()
    local x, w, out = small {1, 32}, small {32, 32}, gpu.zeros {1, 32}
    local g = gpu.graph(function() gpu.matmul(x, w, out) end)
    for _, rows in ipairs {1, 20, 2} do
      local a = small {rows, 32}
      out = gpu.empty {rows, 32}
      g.nodes[1]:set {a = a, out = out}
      g:replay()
      holds(out, reference(a, w):totable())
    end
    g.nodes[1]:set {alpha = 0}
    g:replay()
    holds(out, gpu.zeros {2, 32}:totable())
  end)
end)

describe("loading before the wait", function()
  local function settled(body, options)
    local g = gpu.graph(body, options)
    g:replay()
    return testing.settled_uses(g)
  end

  it("is for what no earlier node writes, in an optimised graph", function()
    local w, x, y, z = small {32, 32}, small(32), gpu.zeros(32), gpu.zeros(32)
    local function body()
      gpu.matmul(x, w, y)
      gpu.matmul(y, w, z)
      w:at(1):fill(1)
      gpu.matmul(z, w, x)
    end
    assert.same({2, 1, 0, 0}, settled(body))
    assert.same({0, 0, 0, 0}, settled(body, {optimize = false}))
  end)

  it("stops at an edge placed by hand, which may stand for a hidden write", function()
    local w, x, y, z = small {32, 32}, small(32), gpu.zeros(32), gpu.zeros(32)
    local g = gpu.graph(function()
      z:fill(1)
      gpu.matmul(x, w, y)
    end)
    g.nodes[2]:after(g.nodes[1])
    g:replay()
    assert.same({0, 0}, testing.settled_uses(g))
  end)

  -- The writer is slow, so that on a GPU a load before the wait would see the old matrix.
  local slow = [[
    __global__ void slow_fill(int n, float value, float *to) {
    #if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 900
      asm volatile("griddepcontrol.launch_dependents;");
      for (long long end = clock64() + 200000; clock64() < end;) continue;
    #endif
      for (int i = threadIdx.x; i < n; i += blockDim.x) to[i] = value;
    }]]

  it("stops when a patch has an earlier node write the matrix", function()
    local w, x, y = gpu.full({32, 32}, 1), gpu.full(32, 1), gpu.zeros(32)
    local fill = gpu.kernel(slow) {grid = 1, block = 32}
    local g = gpu.graph(function()
      fill(32, 2, x)
      gpu.matmul(x, w, y)
    end)
    g:replay()
    assert.same({64, {0, 1}}, {y[1], testing.settled_uses(g)})
    g.nodes[1]:set {n = #w, value = 3, to = w}
    g:replay()
    assert.same({192, {0, 0}}, {y[32], testing.settled_uses(g)})
    assert.equal(1, g:stats().instantiations)
  end)

  it("stops when a patch gives the product a matrix that an earlier node writes", function()
    local both, y = gpu.full({33, 32}, 1), gpu.zeros(32)
    local fill = gpu.kernel(slow) {grid = 1, block = 32}
    local g = gpu.graph(function()
      fill(#both, gpu.param("value", 2), both)
      gpu.matmul(both:at(33), gpu.param("w", gpu.full({32, 32}, 1)), y)
    end)
    g:replay()
    assert.same({64, {0, 1}}, {y[1], testing.settled_uses(g)})
    g:replay {value = 3, w = both:slice(1, 32)}
    assert.same({288, {0, 0}}, {y[32], testing.settled_uses(g)})
    assert.equal(1, g:stats().instantiations)
  end)

  it("keeps a loop's test from starting early", function()
    local w, x, y = small {32, 32}, small(32), gpu.zeros(32)
    local g = gpu.graph(function()
      gpu.while_(gpu.full(1, 1), function()
        gpu.matmul(x, w, y)
        gpu.matmul(y, w, x)
      end, {max = 2})
    end)
    assert.matches("repeat<%d+}", testing.lowered(g, "pdl"))
  end)

  it("keeps the edges programmatic, and a long chain right", function()
    local w, x = noise {128, 128} / 11, noise {1, 128}
    local function chain()
      local h = x
      for _ = 1, 40 do h = (h:softmax() * 100):matmul(w) + 0.5 end
      return h
    end
    compare(chain)
    local g = gpu.graph(function() chain():clone() end)
    g:replay()
    local plain = gpu.graph(function() x:exp():clone():flip():clone() end)
    plain:replay()
    for i = 2, 40 do assert.equal(testing.early_steps(plain)[2], testing.early_steps(g)[i]) end
  end)
end)
