local gpu = require "gpugraph"
local libraries = require "spec.libraries"
local support = require "spec.support"

local near, noise, raises = libraries.near, libraries.noise, support.raises

local function singular() return gpu.buffer {{1, 2}, {2, 4}} end

describe("a solve", function()
  before_each(function()
    math.randomseed(1)
    libraries.needs(function() gpu.solve(gpu.buffer {{1}}, gpu.zeros(1)) end)
  end)

  local function case(python, dtype, a, b, positive)
    return {python, dtype, function(_, out)
      return gpu.solve(a, b, {positive = positive, out = out})
    end, a = a, b = b}
  end
  local plain = "scipy.linalg.solve(a, b)"

  it("is SciPy's, by LU and by Cholesky from the upper triangle", function()
    local cases = {}
    local upper = "scipy.linalg.solve(np.triu(a, 1) + np.triu(a, 1).conj().T"
      .. " + np.diag(a.diagonal().real), b)"
    for _, dtype in ipairs {"float32", "float64", "complex64", "complex128"} do
      for _, n in ipairs {1, 5, 150} do
        local a, b = noise({n, n}, dtype, n + 1), noise(n, dtype)
        table.insert(cases, case(plain, dtype, a, b))
        table.insert(cases, case(upper, dtype, a, b, true))
      end
    end
    local a, b = noise({150, 150}, "float32", 150), noise {150, 70}
    table.insert(cases, case(plain, "float32", a, b))
    table.insert(cases, case(upper, "float32", a, b, true))
    local rolled = gpu.concat {a:slice(8, -1), a:slice(1, 7)} -- the order of its swaps matters
    table.insert(cases, case(plain, "float32", rolled, b))
    libraries.agree(cases)
  end)

  it("is NumPy's, for batches, views and mixed dtypes", function()
    local batch, batched = noise({2, 3, 4, 4}, "float32", 5), "np.linalg.solve(a, b)"
    libraries.agree {
      case(batched, "float32", batch, noise {2, 3, 4, 2}),
      case(batched, "float32", batch:at(1, 1):reshape {1, 4, 4}, noise {3, 4, 1}),
      case("np.linalg.solve(a, b.reshape(1, 1, 4, 1))[..., 0]", "float32", batch, noise(4)),
      case(plain, "float32", batch:at(2, 2):transpose(), noise(5):narrow(2, 4)),
      case(plain, "float64", gpu.buffer({{0, 2}, {3, 1}}, "int16"), noise(2, "float64")),
      case(batched, "float32", gpu.zeros {0, 3, 3}, gpu.zeros {0, 3, 2}),
    }
  end)

  it("raises at the next wait if the matrix is singular, gives NaNs, and goes on", function()
    local x = gpu.solve(singular(), gpu.buffer {1, 1})
    raises(gpu.sync, "solve: the matrix is singular, as pivot 2 of matrix 1 shows")
    assert.is_true(x[1] ~= x[1] and x[2] ~= x[2])
    x = gpu.solve(gpu.buffer {{{2}}, {{-1}}, {{4}}}, gpu.buffer {{{8}}, {{8}}, {{8}}},
      {positive = true})
    raises(gpu.sync, "not positive definite, as pivot 1 of matrix 2 shows")
    assert.same({true, true, 2}, {math.abs(x[1] - 4) < 1e-5, x[2] ~= x[2], x[3]})
  end)

  it("names its node, even if a later pass of the loop succeeds", function()
    local a, good, x = singular(), gpu.buffer {{1, 0}, {0, 2}}, gpu.empty(2)
    local g = gpu.graph(function()
      gpu.while_(gpu.full(1, 1), function()
        gpu.solve(a, gpu.buffer {1, 1}, {out = x, name = "step"})
        a:copy_from(good)
      end, {max = 2})
    end)
    g:replay()
    raises(gpu.sync, "node 'step' from", "singular")
    near(x, {1, 0.5})
  end)

  it("refuses what does not fit", function()
    local a = gpu.zeros {2, 2}
    raises(function() gpu.solve(gpu.zeros {2, 3}, a) end, "[2, 3] for float32[2, 2]", "square")
    raises(function() gpu.solve(a, gpu.zeros(3)) end, "as many rows")
    raises(function() gpu.solve(a, gpu.zeros {}) end, "a vector or a matrix")
    raises(function() gpu.solve(gpu.zeros {2, 2, 2}, gpu.zeros {3, 2, 2}) end, "do not broadcast")
    raises(function() gpu.solve(a:broadcast {4097, 2, 2}, a) end, "at most 4096 matrices")
    local huge = gpu.zeros(1):broadcast {50000, 50000}
    raises(function() gpu.solve(huge, huge) end, "fewer than 2^31 elements")
    raises(function() gpu.solve(a, a:to(support.other_device)) end, "mixes devices")
    raises(function() gpu.solve(a, a, {positive = 1}) end, "'positive'")
  end)

  it("follows params and edits, and may solve in place", function()
    local x = gpu.buffer {8, 8}
    local g = gpu.graph(function()
      gpu.solve(gpu.param("a", gpu.buffer {{2, 0}, {0, 4}}), x, {out = x})
    end)
    g:replay()
    near(x, {4, 2})
    g:replay {a = gpu.buffer {{0, 1}, {1, 0}}}
    near(x, {2, 4})
    assert.same({"solve", "solution"}, {g.nodes[1].kind, g.nodes[2].kind})
    g.nodes[1]:set {b = gpu.buffer {5, 6}}
    g:replay()
    near(x, {6, 5})
    raises(function() g.nodes[1]:set {a = gpu.zeros {3, 3}} end, "'a' must be float32[2, 2]")
    raises(function() g.nodes[2]:set {out = gpu.zeros(1)} end, "'out' must be float32[2]")
  end)

  it("runs at once and then in a loop, at sizes where the libraries work in blocks", function()
    local function check(a, positive)
      local b, options = a:slice(1, 300, {axis = 2}), {positive = positive}
      local x = gpu.solve(a, b, options)
      assert.is_true((x - gpu.eye(a.shape[1]):slice(1, 300, {axis = 2})):abs():max():item() < 1e-3)
      options.out = gpu.zeros(x.shape, x.dtype)
      gpu.graph(function()
        gpu.while_(gpu.full(1, 1), function() gpu.solve(a, b, options) end, {max = 2})
      end):replay()
      assert.is_true((options.out - x):abs():max():item() < 1e-3)
    end
    for _, n in ipairs(support.backend == "cpu" and {310} or {600, 2500}) do
      local a = gpu.random(1):uniform(gpu.empty {n, n})
      a = a + a:transpose() + gpu.eye(n) * n
      for _, dtype in ipairs {"float32", "float64", "complex128"} do
        check(a:astype(dtype), true)
        check(gpu.concat {a:slice(8, -1), a:slice(1, 7)}:astype(dtype), false)
      end
    end
  end)

  it("takes turns with other solves", function()
    local a, b = singular(), gpu.zeros(2)
    support.has_edges(gpu.graph(function()
      gpu.solve(a, b)
      gpu.solve(a, b)
    end), {{}, {1}, {1}, {3}})
  end)
end)

describe("a library that is missing", function()
  it("costs a GPU only what needs it", function()
    support.only_on "cuda"
    local nowhere = support.temp_dir() .. "/none.so"
    support.contains(support.output_of(support.run([[
      local a = gpu.buffer {{2}}
      print(pcall(a.fft, a))
      print(pcall(gpu.solve, a, a))
      print(gpu.sparse({0, 1}, {0}, {21}, {1, 1}):matmul(a)[1])]],
      {env = {GPUGRAPH_CUFFT = nowhere, GPUGRAPH_CUSOLVER = nowhere}})),
      "needs cuFFT", "GPUGRAPH_CUFFT", "needs cuSOLVER", "GPUGRAPH_CUSOLVER", "42")
  end)

  it("costs the CPU its solves, and not its products", function()
    support.only_on "cpu"
    support.contains(support.output_of(support.run [[
      require "gpugraph.testing".without "OpenBLAS"
      for _, dtype in ipairs {"float32", "float64"} do
        local a = gpu.buffer({{1, 2}, {3, 4}}, dtype)
        print(a:matmul(a:transpose())[4], pcall(gpu.solve, a, a))
      end]]), "25.0\tfalse", "needs OpenBLAS", "libopenblas-dev")
  end)

  it("is not loaded by a program that does not use it", function()
    local maps = support.output_of(support.run [[
      gpu.zeros(1):item()
      print(io.open "/proc/self/maps":read "a")]])
    for _, name in ipairs {"cublas", "cufft", "cusparse", "cusolver", "openblas"} do
      assert.is_nil(maps:find("lib" .. name))
    end
    support.contains(maps, "libgpugraph")
  end)
end)
