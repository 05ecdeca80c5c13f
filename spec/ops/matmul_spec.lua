local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local dtypes = {"float16", "bfloat16", "float32", "float64"}
local NAN = 0 / 0

-- Holds -1, 0 and 1, whose products are exact in every dtype. `skip` elements come before it.
local function matrix(shape, dtype, skip)
  local count, values = 1, {}
  for _, size in ipairs(shape) do count = count * size end
  for i = 1, count + (skip or 0) do values[i] = math.random(-1, 1) end
  return gpu.buffer(values, dtype):narrow(1 + (skip or 0), count):reshape(shape)
end

local function flat(b) return b:reshape(#b):totable() end

-- The product by its definition, as a flat list. The smaller batch repeats.
local function reference(a, b, m, n, k, options)
  local x, y, out = flat(a), flat(b), {}
  for batch = 0, math.max(#x // (m * k), #y // (k * n)) - 1 do
    local x0, y0 = batch * m * k % #x + 1, batch * k * n % #y + 1
    for i = 0, m - 1 do
      for j = 0, n - 1 do
        local sum = 0
        for p = 0, k - 1 do
          sum = sum + x[x0 + (options.transpose_a and p * m + i or i * k + p)]
            * y[y0 + (options.transpose_b and j * k + p or p * n + j)]
        end
        out[#out + 1] = sum
      end
    end
  end
  return out
end

local function stored(batch, rows, columns, transposed)
  local shape = {table.unpack(batch)}
  if transposed then rows, columns = columns, rows end
  return table.move({rows, columns}, 1, 2, #shape + 1, shape)
end

local function check_transpositions(dtype, batch_a, batch_b, m, n, k, skip)
  for flags = 0, 3 do
    local options = {transpose_a = flags & 1 ~= 0, transpose_b = flags & 2 ~= 0}
    local a = matrix(stored(batch_a, m, k, options.transpose_a), dtype, skip)
    local b = matrix(stored(batch_b, k, n, options.transpose_b), dtype, skip)
    local out = matrix(stored(#batch_a > #batch_b and batch_a or batch_b, m, n), dtype, skip)
    assert.same(reference(a, b, m, n, k, options), flat(gpu.matmul(a, b, out:fill(NAN), options)))
  end
end

local function square() return gpu.buffer {{1, 2}, {3, 4}} end

describe("matmul", function()
  before_each(function() math.randomseed(1) end)

  it("multiplies rows by columns, into a new buffer", function()
    local a, b = gpu.buffer {{1, 2, 3}, {4, 5, 6}}, gpu.buffer {{1, 0}, {0, 10}, {100, 0}}
    holds(gpu.matmul(a, b), {{301, 20}, {604, 50}})
    holds(gpu.matmul(a, a, {transpose_b = true}), {{14, 32}, {32, 77}})
  end)

  for _, dtype in ipairs(dtypes) do
    it("agrees with the definition in " .. dtype, function()
      check_transpositions(dtype, {}, {}, 3, 5, 7)
      check_transpositions(dtype, {}, {}, 65, 72, 80)
      check_transpositions(dtype, {}, {}, 8, 16, 24, 1)
    end)

    it("takes batches of " .. dtype .. ", and shares a single matrix", function()
      check_transpositions(dtype, {2, 3}, {2, 3}, 3, 5, 7)
      check_transpositions(dtype, {4}, {}, 3, 5, 7)
      check_transpositions(dtype, {}, {4}, 3, 5, 7, 1)
    end)

    it("scales by alpha and beta in " .. dtype, function()
      local a, out = gpu.buffer({{1, 2}, {3, 4}}, dtype), gpu.full({2, 2}, 4, dtype)
      assert.equal(out, gpu.matmul(a, a, out, {alpha = 2, beta = 0.5}))
      holds(out, {{16, 22}, {32, 46}})
      holds(gpu.matmul(a:fill(NAN), a, out, {alpha = 0, beta = -1}), {{-16, -22}, {-32, -46}})
    end)

    it("takes an inner size of 0 as a sum of nothing in " .. dtype, function()
      local a, b = gpu.empty({1, 0}, dtype), gpu.empty({0, 3}, dtype)
      holds(gpu.matmul(a, b, gpu.full({1, 3}, NAN, dtype)), {{0, 0, 0}})
      holds(gpu.matmul(a, b, gpu.full({1, 3}, 3, dtype), {beta = 2}), {{6, 6, 6}})
    end)
  end

  it("takes a vector as a row on the left, and as a column on the right", function()
    local v, batch = gpu.buffer {1, 10}, gpu.buffer {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}
    holds(gpu.matmul(square(), v), {21, 43})
    holds(gpu.matmul(v, square(), {transpose_a = true}), {31, 42})
    holds(gpu.matmul(batch, v), {{21, 43}, {65, 87}})
    holds(gpu.matmul(v, batch), {{31, 42}, {75, 86}})
    assert.same({}, gpu.matmul(v, v).shape)
    holds(gpu.matmul(v, v, gpu.empty(1)), {101})
  end)

  it("gives NumPy's shapes to empty products and to batches of one", function()
    local function shape(a, b) return gpu.matmul(gpu.zeros(a), gpu.zeros(b)).shape end
    assert.same({0, 3}, shape({0, 2}, {2, 3}))
    assert.same({0, 4, 3}, shape({4, 2}, {0, 2, 3}))
    assert.same({1, 5, 4, 3}, shape({1, 1, 4, 2}, {5, 2, 3}))
  end)

  it("adds halves up in float32", function()
    for _, dtype in ipairs {"float16", "bfloat16"} do
      local ones = gpu.full({8, 8192}, 1, dtype)
      assert.equal(8192, gpu.matmul(ones, ones, {transpose_b = true})[64])
    end
  end)

  it("keeps all of a float32's digits, unless tf32 lets it drop some", function()
    local x = 1 + 2 ^ -14
    local a, b = gpu.full({256, 256}, x), gpu.full({256, 256}, 1)
    assert.equal(256 * x, gpu.matmul(a, b)[1])
    assert.near(256 * x, gpu.matmul(a, b, {tf32 = true})[1], 256 * 2 ^ -10)
  end)

  it("reaches past 2^31 elements", function()
    support.only_on "cuda"
    local rows = (1 << 16) + 8
    local a = gpu.full({rows, 8}, 1, "float16")
    a:at(rows):fill(2)
    local out = gpu.matmul(a, gpu.full({8, 1 << 15}, 1, "float16"))
    assert.same({8, 16}, {out[1 << 31], out[#out]})
  end)

  it("runs on several streams at once", function()
    local a, outs = matrix {70, 70}, {}
    for i = 1, 8 do outs[i] = gpu.use(gpu.stream(), function() return gpu.matmul(a, a) end) end
    local expected = reference(a, a, 70, 70, 70, {})
    for _, out in ipairs(outs) do assert.same(expected, flat(out)) end
  end)

  it("refuses a mistake by name, and writes nothing", function()
    local a, out, wide = square(), square(), gpu.zeros {2, 3}
    local function refuses(arguments, ...)
      raises(function() gpu.matmul(table.unpack(arguments)) end, ...)
    end
    refuses({wide, a, out}, "float32[2, 3] by float32[2, 2]", "inner sizes")
    refuses({a, wide, {transpose_b = true}}, "float32[2, 3] transposed")
    refuses({a, wide, out}, "'out' must be float32[2, 3]", "float32[2, 2]")
    refuses({a, a, gpu.zeros({2, 2}, "float64")}, "'out'", "float64")
    refuses({a, gpu.zeros({2, 2}, "float64"), out}, "dtypes differ")
    refuses({a:view "int32", a:view "int32"}, "'a'", "int32")
    refuses({a, gpu.zeros(2, "complex64")}, "'b'", "complex64")
    refuses({gpu.zeros {}, a}, "'a'", "a vector or a matrix")
    refuses({gpu.zeros {3, 2, 2}, gpu.zeros {2, 2, 2}}, "2] by float32[2, 2, 2]", "batch axes")
    refuses({a, out, out}, "'out' overlaps 'b'")
    refuses({out, a:at(1), out:at(2)}, "'out' overlaps 'a'")
    refuses({a, a:to(support.other_device), out}, "mixes devices", "'b'")
    refuses({a, a, {beta = 1}}, "'beta'", "'out'")
    refuses({a, a, out, {alpha = a}}, "'alpha'", "number")
    refuses({a, a, out, {transpose = true}}, "transpose_a")
    refuses({a, a, out, {tf32 = 1}}, "'tf32'", "boolean")
    refuses({a, 2}, "Buffer")
    holds(out, {{1, 2}, {3, 4}})
  end)

  it("says so if cuBLAS is missing", function()
    support.only_on "cuda"
    local result = support.run("print(pcall(gpu.matmul, gpu.zeros(1), gpu.zeros(1)))",
      {env = {GPUGRAPH_CUBLAS = support.temp_dir() .. "/libcublas.so"}})
    support.contains(support.output_of(result), "false", "needs cuBLAS", "GPUGRAPH_CUBLAS")
  end)
end)

describe("a matmul node", function()
  it("runs at replay, keeps its operands, and makes its own result", function()
    local out
    local g = gpu.graph(function() out = gpu.matmul(square(), square()) end)
    support.collect()
    g:replay(2)
    holds(out, {{7, 10}, {15, 22}})
    assert.same({1, "matmul"}, {#g.nodes, g.nodes[1].kind})
  end)

  it("follows params", function()
    local out = gpu.zeros {2, 2}
    local g = gpu.graph(function()
      gpu.matmul(gpu.param("a", square()), square(), out,
        {alpha = gpu.param("alpha", 1), beta = gpu.param("beta", 0)})
    end)
    g:replay()
    g:replay {alpha = 2, a = gpu.buffer {{1, 0}, {0, 1}}}
    holds(out, {{2, 4}, {6, 8}})
    assert.equal(1, g:stats().instantiations)
    g:replay {beta = -2}
    holds(out, {{-2, -4}, {-6, -8}})
    g:replay {alpha = 0}
    holds(out, {{4, 8}, {12, 16}})
    raises(function() g:set {a = out} end, "'out' overlaps 'a'")
  end)

  it("is edited by name, with its shapes checked again", function()
    local g = gpu.graph(function() gpu.matmul(square(), square()) end)
    local node, big, out = g.nodes[1], gpu.full({256, 256}, 1, "float16"), gpu.zeros {2, 2}
    g:replay()
    raises(function() node:set {a = gpu.zeros {2, 3}} end, "inner sizes")
    raises(function() node:set {out = 1} end, "'out'")
    raises(function() node:set {workspace = out} end, "workspace")
    node:set {out = out, alpha = -1}
    g:replay()
    holds(out, {{-7, -10}, {-15, -22}})
    node:set {a = big, b = big, out = big:clone(), beta = 6}
    g:replay()
    assert.same({-250, -1, 6}, {node.args.out[256 * 256], node.args.alpha, node.args.beta})
    node.enabled = false
    g:replay()
    assert.equal(-250, node.args.out[1])
  end)

  it("runs inside a loop", function()
    local step, x, y = gpu.buffer {{1, 1}, {1, 0}}, gpu.buffer {1, 0}, gpu.empty(2)
    local deep, gram = gpu.full({4, 1 << 16}, 1), gpu.zeros {4, 4} -- cuBLAS splits such sums
    gpu.while_(gpu.full(1, 1), function()
      x:copy_from(gpu.matmul(step, x, y))
      gpu.matmul(deep, deep, gram, {transpose_b = true, beta = 1})
    end, {max = 10})
    holds(x, {89, 55})
    assert.equal(10 << 16, gram[16])
  end)

  it("is independent of other products", function()
    local a = square()
    support.has_edges(gpu.graph(function()
      gpu.matmul(gpu.matmul(a, a), gpu.matmul(a, a))
    end), {{}, {}, {1, 2}})
  end)

  it("shares a bounded number of workspaces with a thousand others", function()
    local a, yes = gpu.buffer({{1, 2}, {3, 4}}, "float16"), gpu.full(1, 1)
    local outs = gpu.zeros {1000, 2, 2}
    local before = support.live_bytes()
    local g = gpu.graph(function()
      for i = 1, 1000 do
        local function multiply() gpu.matmul(a, a, outs:at(i), {alpha = i}) end
        if i % 100 == 0 then gpu.if_(yes, multiply) else multiply() end
      end
    end)
    g:replay()
    for i, out in ipairs(outs:totable()) do assert.equal(22 * i, out[2][2]) end
    assert.is_true(support.live_bytes() - before <= 8 << 20)
    support.contains(require "gpugraph.testing".lowered(g, "edges"), " 63:matmul 64:matmul<0 ")
  end)

  it("needs only one workspace for a chain", function()
    local a, b = gpu.zeros({2, 2}, "float16"), gpu.zeros({2, 2}, "float16")
    local function bytes(rounds)
      return gpu.graph(function()
        for _ = 1, rounds do gpu.matmul(gpu.matmul(a, a, b), b, a) end
      end):stats().temporary_bytes
    end
    assert.is_true(bytes(1) > 0 and bytes(1) <= 128 << 10)
    assert.equal(bytes(1), bytes(20))
  end)
end)
