local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local NAN = 0 / 0

local function count_of(shape)
  local count = 1
  for _, size in ipairs(shape) do count = count * size end
  return count
end

local function filled(shape, dtype, element)
  local values = {}
  for i = 1, count_of(shape) do values[i] = element() end
  return gpu.buffer(values, dtype or "float32"):reshape(shape)
end

-- Holds -1, 0 and 1, whose products are exact in every dtype.
local function small(shape, dtype)
  return filled(shape, dtype, function() return math.random(-1, 1) end)
end

-- Holds numbers whose sums depend on their order.
local function noise(shape, dtype) return filled(shape, dtype, math.random) end

local function rank_of(x) return type(x) == "table" and 1 + rank_of(x[1]) or 0 end

-- NumPy's matmul, on nested tables.
local function product(a, b)
  local rank_a, rank_b, out = rank_of(a), rank_of(b), {}
  if rank_a > 2 or rank_b > 2 then
    local xs, ys = rank_a >= rank_b and a or {a}, rank_b >= rank_a and b or {b}
    for i = 1, math.max(#xs, #ys) do out[i] = product(xs[i] or xs[1], ys[i] or ys[1]) end
  elseif rank_a == 2 then
    for i, row in ipairs(a) do out[i] = product(row, b) end
  elseif rank_b == 2 then
    for j = 1, #b[1] do
      out[j] = 0
      for p, x in ipairs(a) do out[j] = out[j] + x * b[p][j] end
    end
  else
    out = 0
    for p, x in ipairs(a) do out = out + x * b[p] end
  end
  return out
end

local function kinds_of(graph)
  local kinds = {}
  for i, node in ipairs(graph.nodes) do kinds[i] = node.kind end
  return table.concat(kinds, " ")
end

-- Checks a product both at once and recorded, and gives the kinds of the nodes that it took.
local function checked(a, b, out)
  local expected = product(a:totable(), b:totable())
  out = out or a:matmul(b)
  holds(a:matmul(b, {out = out}), expected)
  out:fill(NAN)
  local g = gpu.graph(function() a:matmul(b, {out = out}) end)
  g:replay()
  holds(out, expected)
  return kinds_of(g)
end

local function square() return gpu.buffer {{1, 2}, {3, 4}} end

before_each(function() math.randomseed(1) end)

describe("a:matmul(b)", function()
  it("gives a new buffer, or the 'out' of its options", function()
    local a, out = square(), gpu.full({2, 2}, 1)
    holds(a:matmul(a), {{7, 10}, {15, 22}})
    assert.equal(out, a:matmul(a, {out = out, alpha = 2, beta = 1, transpose_b = true}))
    holds(out, {{11, 23}, {23, 51}})
    assert.equal(out, gpu.matmul(a, a:transpose(), {out = out, transpose_b = true}))
    holds(out, {{7, 10}, {15, 22}})
  end)

  it("broadcasts batch axes", function()
    checked(small {2, 1, 3, 4}, small {5, 4, 2})
    checked(small {3, 1, 2, 1, 4}, small {2, 1, 4, 2})
    checked(small {4}, small {2, 3, 4, 2})
    assert.same({0, 3, 2, 2}, gpu.zeros {0, 1, 2, 4}:matmul(gpu.zeros {3, 4, 2}).shape)
    holds(gpu.zeros {2, 1, 1, 0}:matmul(gpu.zeros {2, 0, 1}), {{{{0}}, {{0}}}, {{{0}}, {{0}}}})
  end)

  for _, dtype in ipairs {"float16", "bfloat16"} do
    it("gives float32 from " .. dtype .. ", with no rounding between", function()
      local ones = gpu.full({2, 8, 4099}, 1, dtype)
      local out = ones:matmul(ones:transpose(), {dtype = "float32"})
      assert.same({"float32", 4099}, {out.dtype, out[128]})
      gpu.matmul(ones:at(1), ones:at(2):transpose(), out:at(2), {beta = 1})
      assert.same({4099, 8198}, {out[64], out[128]})
      ones:matmul(ones:transpose(), {out = out, alpha = 0, beta = 2})
      assert.same({8198, 16396}, {out[64], out[128]})
    end)
  end

  it("refuses a mistake by name", function()
    local a, out = square(), square()
    local function refuses(b, options, ...) raises(function() a:matmul(b, options) end, ...) end
    refuses(gpu.zeros {2, 3}:transpose(), nil, "float32[2, 2] by float32[3, 2]", "inner sizes")
    refuses(a, {dtype = "float16"}, "float32 cannot be float16", "'dtype'")
    refuses(a, {dtype = "float64", out = out}, "'dtype' is float64", "'out' is float32[2, 2]")
    refuses(a, {out = 1}, "'out' must be a buffer")
    refuses(a, {out = a:flip()}, "'out' overlaps 'a'")
    refuses(a, {out = out:at(1):broadcast {2, 2}}, "matmul: 'out'", "repeat")
    refuses(a, {out = out:flip(), alpha = true}, "'alpha'")
    raises(function() gpu.matmul(a, a, out, {out = out}) end, "'out' is given twice")
    holds(out, {{1, 2}, {3, 4}})
  end)
end)

describe("matmul of views", function()
  for _, dtype in ipairs {"float16", "float32"} do
    it("copies no transposed or sliced matrix of " .. dtype, function()
      local function view(rows, columns, transposed)
        if transposed then return view(columns, rows):transpose() end
        return small({6, 2 * rows + 1, columns + 3}, dtype)[{{2, -1, 2}, {2, -1, 2}, {2, -3}}]
      end
      for flags = 0, 7 do
        local a, b = view(3, 7, flags & 1 ~= 0), view(7, 5, flags & 2 ~= 0)
        local out = view(3, 5, flags & 4 ~= 0)
        assert.equal("matmul", checked(a, b, out))
        assert.equal("matmul", checked(a:at(2), b:at(3), out:at(1)))
      end
    end)
  end

  it("copies no vector with a step, and no matrix that a batch repeats", function()
    local column = small {4, 3}[{{}, 2}]
    assert.equal("matmul", checked(column, column))
    assert.equal("matmul", checked(small {5, 4}, column, small {5, 2}[{{}, 1}]))
    assert.equal("matmul", checked(column, small {4, 5}, small {5, 2}[{{}, 1}]))
    assert.equal("matmul", checked(small {2, 4}:broadcast {3, 2, 4}, small {3, 4, 5}))
  end)

  it("folds a batch axis that one factor lacks into the rows or the columns", function()
    assert.equal("matmul", checked(small {2, 3, 5, 4}, small {2, 1, 4, 6}))
    assert.equal("matmul", checked(small {2, 1, 5, 4}, small {2, 3, 4, 1}))
  end)

  it("copies nothing for attention over one buffer of queries, keys and values", function()
    local tokens, heads, size = 5, 12, 64
    for _, count in ipairs {tokens, 1} do
      local qkv, merged = small {tokens, 3 * heads * size}, gpu.empty {count, heads * size}
      local function split(x) return x:reshape {-1, heads, size}:transpose(1, 2) end
      local function part(i) return split(qkv:reshape {tokens, 3, -1}[{{}, i}]) end
      local q, k, v = part(1)[{{}, {-count, -1}}], part(2), part(3)
      assert.equal("matmul", checked(q, k:transpose()))
      assert.equal("matmul", checked(q:matmul(k:transpose()), v, split(merged)))
      assert.equal("matmul", checked(merged, small {9, heads * size}:transpose()))
    end
  end)

  it("packs only the operand that a library cannot take", function()
    local a, b = small {3, 4}, small {4, 5}
    assert.equal("map matmul", checked(a:flip(1), b))
    assert.equal("map matmul", checked(a, small {4, 10}[{{}, {1, -1, 2}}]))
    assert.equal("map matmul", checked(small {6}:windows(4), b))
    assert.equal("map matmul", checked(a, small {1}:broadcast {4}))
    assert.equal("map matmul", checked(small {2, 3, 4}:flip(1), b))
    assert.equal("matmul map", checked(a, b, small {3, 5}:flip(2)))
  end)

  it("scales an 'out' with gaps, and leaves the gaps alone", function()
    local function scaled(subscripts, options)
      local whole = gpu.buffer {{1, 2, 3}, {4, 5, 6}}
      gpu.matmul(square(), square(), whole[subscripts], options)
      return whole
    end
    holds(scaled({{}, {1, 2}}, {beta = 10}), {{17, 30, 3}, {55, 72, 6}})
    holds(scaled({{}, {1, 3, 2}}, {beta = 10}), {{17, 2, 40}, {55, 5, 82}})
    holds(scaled({{}, {2, 3}}, {alpha = 0, beta = 2}), {{1, 4, 6}, {4, 10, 12}})
    local whole = gpu.full({2, 3, 3}, NAN)
    local out = whole[{{}, {2, 3}, {1, 2}}]:transpose()
    gpu.zeros {2, 2, 0}:matmul(gpu.zeros {2, 0, 2}, {out = out})
    holds(out, {{{0, 0}, {0, 0}}, {{0, 0}, {0, 0}}})
    local untouched = 0
    for i = 1, #whole do untouched = untouched + (whole[i] ~= whole[i] and 1 or 0) end
    assert.equal(10, untouched)
  end)

  it("writes between the rows that it reads", function()
    local both = gpu.buffer {{1, 2, 0, 0}, {3, 4, 0, 0}}
    local a = both[{{}, {1, 2}}]
    a:matmul(a, {out = both[{{}, {3, 4}}]})
    holds(both, {{1, 2, 7, 10}, {3, 4, 15, 22}})
  end)

  it("agrees with the definition, whatever the strides", function()
    -- Stores the axes in any order, and gives some of them gaps, a step or the other direction.
    local function scrambled(shape)
      local order, stored, slices = {}, {}, {}
      for i = 1, #shape do table.insert(order, math.random(4) == 1 and math.random(i) or i, i) end
      local back = {}
      for place, axis in ipairs(order) do
        local size, how = shape[axis], math.random(10)
        back[axis], stored[place] = place, how <= 2 and 2 * size or size
        slices[place] = ({{1, size}, {1, -1, 2}, {-1, 1, -1}})[how] or {}
      end
      return small(stored)[slices]:permute(back)
    end
    local function factor(batch, ...)
      local shape = {}
      for i = math.random(#batch + 1), #batch do
        shape[#shape + 1] = math.random(3) == 1 and 1 or batch[i]
      end
      return scrambled(table.move({...}, 1, 2, #shape + 1, shape))
    end
    for _ = 1, 300 do
      local batch = {math.random(3), math.random(3), math.random(2)}
      local m, n, k = math.random(3), math.random(3), math.random(3)
      local a = math.random(8) == 1 and scrambled {k} or factor(batch, m, k)
      local b = math.random(8) == 1 and scrambled {k} or factor(batch, k, n)
      local shape = a:matmul(b).shape
      checked(a, b, #shape > 0 and scrambled(shape) or nil)
    end
  end)
end)

describe("a recorded matmul", function()
  it("gives a temporary from the method, and from gpu.matmul only of a temporary", function()
    local a = square()
    local method, plain, chained
    gpu.graph(function()
      method, plain = a:matmul(a), gpu.matmul(a:flip(1), a)
      chained = gpu.matmul(method, a)
    end):replay()
    holds(plain, {{15, 22}, {7, 10}})
    raises(function() method:totable() end, "temporary")
    raises(function() chained:totable() end, "temporary")
    raises(function() a:matmul(method) end, "temporary")
  end)

  local function workspace_of(a, b, out)
    return gpu.graph(function() gpu.matmul(a, b, out) end):stats().temporary_bytes
  end

  it("is dropped if nothing reads its temporary", function()
    local a, out = square(), square()
    local g = gpu.graph(function()
      a:matmul(a):matmul(a)
      gpu.matmul(a, a, out)
    end)
    g:replay()
    assert.same({1, workspace_of(a, a, out)}, {g:stats().launched_nodes, g:stats().temporary_bytes})
  end)

  for _, dtype in ipairs {"float16", "float32"} do
    it("gives the same bits of " .. dtype .. " through temporaries as at once", function()
      local x, w = noise({33, 96}, dtype), noise({96, 96}, dtype)
      local function layer()
        local heads = x:matmul(w, {alpha = 1 / 32}):reshape {33, 3, 32}:transpose(1, 2)
        local scores = heads:matmul(heads:transpose(), {alpha = 1 / 32})
        return scores[{{}, {2, -1}}]:matmul(heads:flip(2)):clone()
      end
      local out
      gpu.graph(function() out = layer() end):replay(2)
      holds(out, layer():totable())
    end)
  end

  it("shares memory along a chain", function()
    local step, out = gpu.buffer {{1, 1}, {1, 0}}, gpu.empty {512, 2}
    local start = gpu.full({512, 2}, 1)
    local g = gpu.graph(function()
      local x = start
      for _ = 1, 10 do x = x:matmul(step) end
      x:matmul(step, {out = out})
    end)
    g:replay(2)
    holds(out:at(512), {233, 144})
    -- Two results are alive at a time, and their slabs may take turns with the workspace.
    local most = 2 * 512 * 2 * 4 + 2 * workspace_of(start, step, out)
    assert.is_true(g:stats().temporary_bytes <= most)
  end)

  it("follows params into temporaries, by patches", function()
    local out, stack = gpu.empty {2, 2}, gpu.buffer {{{1, 0}, {0, 1}}, {{0, 1}, {1, 0}}}
    local g = gpu.graph(function()
      local a, b = gpu.param("a", square()), stack:at(gpu.param("i", 1))
      a:transpose():matmul(b, {alpha = gpu.param("alpha", 1)}):matmul(a:flip(1), {out = out})
    end)
    g:replay()
    holds(out, {{6, 10}, {10, 16}})
    g:replay {a = gpu.buffer {{1, 0}, {2, 1}}, i = 2, alpha = 2}
    holds(out, {{10, 4}, {4, 2}})
    assert.equal(1, g:stats().instantiations)
    g:replay {alpha = 0}
    holds(out, {{0, 0}, {0, 0}})
  end)

  it("reads and makes temporaries in a loop's body", function()
    local step, x = gpu.buffer {{1, 1}, {1, 0}}, gpu.buffer {1, 0}
    local g = gpu.graph(function()
      local twice = step:matmul(step)
      gpu.while_(gpu.full(1, 1), function()
        step:matmul(twice:flip(1):matmul(x):flip(1), {out = x})
      end, {max = 3})
    end)
    g:replay()
    holds(x, {55, 34})
  end)

  it("takes a view by an edit, unless that would need a copy", function()
    local a, out = square(), square()
    local g = gpu.graph(function() gpu.matmul(a, a, out) end)
    g:replay()
    g.nodes[1]:set {b = a:transpose()}
    raises(function() g.nodes[1]:set {a = a:flip(1)} end, "'a'", "strides [-2, 1]", "contiguous")
    g:replay()
    holds(out, {{5, 11}, {11, 25}})
  end)
end)
