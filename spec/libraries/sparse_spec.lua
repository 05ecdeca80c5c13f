local gpu = require "gpugraph"
local libraries = require "spec.libraries"
local support = require "spec.support"

local holds, noise, raises = support.holds, libraries.noise, support.raises

-- 1 0 2
-- 0 3 0
local function small(values)
  return gpu.sparse({0, 2, 3}, {2, 0, 1}, values or {2, 1, 3}, {2, 3})
end

-- Each row has a random share of `most` columns, in descending order.
local function scattered(rows, columns, most, dtype)
  local offsets, indices = {0}, {}
  for row = 1, rows do
    local share = math.random(0, most) / columns
    for column = columns - 1, 0, -1 do
      if math.random() < share then table.insert(indices, column) end
    end
    offsets[row + 1] = #indices
  end
  return gpu.sparse(offsets, indices, noise(#indices, dtype), {rows, columns})
end

-- One full row among short ones, which sends a product with a vector to the library.
local function arrow(n, dtype)
  local offsets, indices = {0}, {}
  for column = 1, n do indices[column] = column - 1 end
  for row = 1, n do offsets[row + 1], indices[n + row] = n + row - 1, row < n and row or nil end
  return gpu.sparse(offsets, indices, noise(#indices, dtype), {n, n})
end

describe("a sparse matrix", function()
  it("is made from lists, or from buffers of any integers", function()
    local a = gpu.sparse(gpu.buffer({0, 2, 3}, "uint8"), gpu.buffer({1, 0, 2}, "int64"):flip(),
      gpu.buffer({2, 1, 3}, "float64"), {2, 3})
    assert.same({{2, 3}, "float64", gpu.device()}, {a.shape, a.dtype, a.device})
    holds(a.offsets, {0, 2, 3})
    holds(a.columns, {2, 0, 1})
    holds(a.values, {2, 1, 3})
    assert.equal("sparse float32[2, 3] with 3 entries on " .. gpu.device().name, tostring(small()))
    assert.equal("int32", a.columns.dtype)
    assert.equal("int64", gpu.sparse({0, 1}, {1 << 31}, {1}, {1, 1 << 32}).columns.dtype)
  end)

  it("is checked when it is made", function()
    local function refuses(offsets, columns, shape, ...)
      raises(function() gpu.sparse(offsets, columns, gpu.zeros(#columns), shape) end, ...)
    end
    refuses({0, 1}, {0}, {2, 2}, "one offset more than the 2 rows, got 2")
    refuses({1, 2}, {0}, {1, 2}, "first offset must be 0")
    refuses({0, 9, 1}, {0}, {2, 2}, "offsets[3] is 1, after 9")
    refuses({0, 2}, {0}, {1, 2}, "the number of entries, 1, got 2")
    refuses({0, 1}, {2}, {1, 2}, "columns[1] is 2", "count from 0")
    refuses({0, 1}, {-1}, {1, 2}, "columns[1] is -1")
    refuses({0, 3}, {1, 0, 1}, {1, 2}, "row 0 has two entries in column 1")
    refuses({0, 1}, {0.5}, {1, 2}, "0.5")
    refuses({0}, {}, {0, -1}, "negative")
    refuses({0}, {}, 0, "{rows, columns}")
    refuses({0}, {}, nil, "{rows, columns}")
    refuses(gpu.zeros(1), {}, {0, 0}, "'offsets' must be integers", "float32[1]")
    refuses(gpu.param("p", gpu.zeros(1, "int32")), {}, {0, 0}, "cannot follow a param")
    raises(function() small {1, 2} end, "'values' must have one axis of 3 elements")
  end)

  it("shares its values, and has a pattern that nothing can change", function()
    local columns, values = gpu.buffer({1}, "int32"), gpu.buffer {5}
    local a = gpu.sparse({0, 1}, columns, values, {1, 2})
    columns[1], values[1] = 1000, 7
    holds(a.columns, {1})
    holds(a.values, {7})
    raises(function() a.columns[1] = 1000 end, "read-only")
    raises(function() a.offsets:fill(9) end, "read-only")
    a:close()
    support.collect()
    for _ = 1, 8 do gpu.empty(1, "int32")[1] = 1 end -- which have had its memory
  end)
end)

describe("a sparse product", function()
  before_each(function()
    math.randomseed(1)
    libraries.needs(function() arrow(100):matmul(gpu.zeros(100)) end)
  end)

  it("is SciPy's, for vectors, matrices, views and mixed dtypes", function()
    local cases = {}
    local function add(a, x, dtype)
      local python = "scipy.sparse.csr_matrix((v, c, o), (%d, %d)) @ x"
      table.insert(cases, {python:format(table.unpack(a.shape)), dtype or a.dtype,
        function(_, out) return a:matmul(x, {out = out}) end,
        x = x, v = a.values, c = a.columns, o = a.offsets})
    end
    for _, dtype in ipairs {"float32", "float64", "complex64", "complex128"} do
      local a = scattered(70, 90, 40, dtype)
      for _, shape in ipairs {{90}, {90, 1}, {90, 2}, {90, 5}} do add(a, noise(shape, dtype)) end
      add(arrow(1500, dtype), noise(1500, dtype))
    end
    local a = scattered(9, 8, 4, "float32")
    add(a, noise {3, 8}:transpose())
    add(a, noise {8, 70})
    add(scattered(5, 700, 700, "float32"), noise(700))
    add(gpu.sparse({0, 1, 1}, {0}, {2}, {2, 1}), noise(1))
    add(a, noise(9):narrow(2, 8))
    add(a, noise(8, "float64"), "float64")
    add(scattered(9, 8, 4, "int16"), noise(8, "int16"), "float64")
    add(a, gpu.zeros {8, 0})
    add(gpu.sparse({0, 0, 0}, {}, {}, {2, 8}), noise(8))
    libraries.agree(cases)
  end)

  it("gives the same bits on every run, with rows that many blocks share", function()
    local n, columns = 1 << 16, {}
    for i = 0, 2 * n - 1 do columns[i + 1] = i % n end
    local a = gpu.sparse({0, n, n, 2 * n}, columns, noise(2 * n), {3, n})
    for _, x in ipairs {noise(n), noise {n, 3}} do
      local first = a:matmul(x):bytes()
      for _ = 1, 20 do assert(a:matmul(x):bytes() == first, tostring(#x.shape) .. " axes") end
    end
  end)

  it("overwrites `out`, which may be its input", function()
    local a = gpu.sparse({0, 1, 1}, {1}, {2}, {2, 2})
    holds(a:matmul(gpu.buffer {3, 4}, {out = gpu.full(2, 0 / 0)}), {8, 0})
    holds(a:matmul(gpu.full({2, 2}, 1), {out = gpu.full({2, 2}, 0 / 0)}), {{2, 2}, {0, 0}})
    local x = gpu.buffer {3, 4}
    holds(a:matmul(x, {out = x}), {8, 0})
  end)

  it("refuses what does not fit", function()
    local a = small()
    raises(function() a:matmul(gpu.zeros(2)) end, "matrix[2, 3] by float32[2]", "inner sizes")
    raises(function() a:matmul(gpu.zeros {3, 1, 1}) end, "no vector or matrix")
    raises(function() a:matmul(gpu.zeros(3, {device = support.other_device})) end, "mixes devices")
    raises(function() a:matmul(gpu.zeros(3), {out = gpu.zeros(3)}) end, "'out' must be float32[2]")
    raises(function() gpu.solve(a, gpu.zeros(2)) end, "dense matrix")
    raises(function() gpu.matmul(a, gpu.zeros(3)) end, "a:matmul(x)")
    raises(function() gpu.zeros(2):matmul(a) end, "from the left")
  end)

  it("is a node that keeps its matrix, and follows params and edits", function()
    local y = gpu.zeros(2)
    local g = gpu.graph(function()
      local a <close> = small(gpu.param("values", gpu.buffer {2, 1, 3}))
      a:matmul(gpu.param("x", gpu.buffer {1, 10, 100}), {out = y, name = "product"})
    end)
    support.collect()
    g:replay()
    holds(y, {201, 30})
    g:replay {values = gpu.buffer {1, 1, 1}, x = gpu.buffer {1, 2, 3}}
    holds(y, {4, 2})
    assert.equal(1, g:stats().instantiations)

    local node, wide = g:node "product", gpu.zeros {2, 40}
    assert.equal("sparse", node.kind)
    raises(function() node:set {x = gpu.zeros(4)} end, "inner sizes")
    raises(function() node:set {values = gpu.zeros(2)} end, "'values' must be float32[3]")
    raises(function() node:set {out = node.args.x:narrow(1, 2)} end, "'out' overlaps 'x'")
    raises(function() node:set {[4] = gpu.zeros(3, "int32")} end, "no argument 4")
    node:set {x = gpu.full({3, 40}, 5), out = wide}
    g:replay()
    assert.same({10, 5}, {wide[1], wide[80]})
  end)

  it("takes a new vector without a rebuild, also where rows are long", function()
    local a, y, x = arrow(1500, "float32"), gpu.zeros(1500), noise(1500)
    local g = gpu.graph(function() a:matmul(gpu.param("x", gpu.zeros(1500)), {out = y}) end)
    g:replay()
    g:replay {x = x}
    assert(a:matmul(x):bytes() == y:bytes())
    assert.equal(1, g:stats().instantiations)
  end)

  it("waits for what writes its values, and not for another product", function()
    local a, x = small(), gpu.zeros(3)
    support.has_edges(gpu.graph(function()
      a.values:fill(1)
      a:matmul(x)
      a:matmul(x)
    end), {{}, {1}, {1}})
  end)
end)
