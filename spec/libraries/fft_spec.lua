local gpu = require "gpugraph"
local libraries = require "spec.libraries"
local support = require "spec.support"

local near, noise, raises = libraries.near, libraries.noise, support.raises

-- A case of `x:method(options)`, which SciPy has as `python`.
local function case(method, options, python, dtype, x)
  return {"scipy.fft." .. python, dtype, function(_, out)
    options.out = out
    return x[method](x, options)
  end, x = x}
end

describe("a Fourier transform", function()
  before_each(function()
    math.randomseed(1)
    libraries.needs(function() gpu.zeros(2):rfft() end)
  end)

  it("is SciPy's at any length, in both precisions", function()
    local cases = {}
    for _, n in ipairs {1, 2, 7, 12, 77, 400, 512, 10007} do
      for real, complex in pairs {float32 = "complex64", float64 = "complex128"} do
        local rows = n > 1000 and 1 or 3
        table.insert(cases, case("fft", {}, "fft(x)", complex, noise({rows, n}, complex)))
        table.insert(cases, case("ifft", {}, "ifft(x)", complex, noise({rows, n}, complex)))
        table.insert(cases, case("rfft", {}, "rfft(x)", complex, noise({rows, n}, real)))
        table.insert(cases, case("irfft", {n = n}, ("irfft(x, %d)"):format(n), real,
          noise({rows, n // 2 + 1}, complex)))
      end
    end
    libraries.agree(cases)
  end)

  it("is SciPy's along any axes, cropped, padded and scaled", function()
    local z, x = noise({3, 4, 5, 6}, "complex64"), noise {4, 5, 6}
    local matrix = noise({6, 5}, "complex64")
    libraries.agree {
      case("fft", {axis = {-2, -1}}, "fft2(x)", "complex64", z),
      case("ifft", {axis = {2, 3, 4}}, "ifftn(x, axes=(1, 2, 3))", "complex64", z),
      case("fft", {axis = {1, 2, 3, 4}}, "fftn(x)", "complex64", z),
      case("rfft", {axis = {1, 2, 3}}, "rfftn(x)", "complex64", x),
      case("rfft", {axis = {2, 1}}, "rfftn(x, axes=(1, 0))", "complex64", noise {5, 6}),
      case("irfft", {axis = {1, 2}}, "irfft2(x)", "float32", matrix),
      case("fft", {axis = 1}, "fft(x, axis=0)", "complex64", matrix),
      case("fft", {axis = {1, 2}, n = {4, 8}}, "fft2(x, (4, 8))", "complex64", matrix),
      case("irfft", {n = 5}, "irfft(x, 5)", "float32", matrix),
      case("irfft", {n = 14, norm = "ortho"}, "irfft(x, 14, norm='ortho')", "float32", matrix),
      case("fft", {norm = "forward"}, "fft(x, norm='forward')", "complex64", matrix),
      case("ifft", {norm = "forward"}, "ifft(x, norm='forward')", "complex64", matrix),
    }
  end)

  it("is SciPy's for views and other dtypes", function()
    local signal = noise(41)
    libraries.agree {
      case("rfft", {}, "rfft(x)", "complex64", signal:narrow(2, 16)),
      case("rfft", {}, "rfft(x)", "complex64", signal:windows(8, {step = 3})),
      case("fft", {}, "fft(x)", "complex64", signal),
      case("rfft", {}, "rfft(x)", "complex128", noise(9, "int16")),
      case("rfft", {}, "rfft(x)", "complex64", noise(8, "float16")),
      case("rfft", {}, "rfft(x)", "complex64", gpu.zeros {0, 8}),
    }
  end)

  it("writes an `out` that is unaligned, has gaps, or is its input", function()
    local half, room = gpu.buffer({10, {-2, 2}, -2}, "complex64"), gpu.zeros(9)
    local out = room:narrow(2, 4)
    assert.equal(out, half:irfft {out = out})
    near(room, {0, 1, 2, 3, 4, 0, 0, 0, 0})
    half:irfft {out = room:slice(3, -1, 2)}
    near(room, {0, 1, 1, 3, 2, 0, 3, 0, 4})
    local z = gpu.buffer({1, 2}, "complex64")
    near(z:fft {out = z}, {{3, 0}, {-1, 0}})
  end)

  it("refuses what it cannot do, and says why", function()
    local x, z = gpu.zeros {2, 4}, gpu.zeros(1, "complex64")
    raises(function() z:rfft() end, "rfft: it takes real numbers", "use fft")
    raises(function() z:irfft() end, "axis 1 of complex64[1] would give 0", "give 'n'")
    raises(function() x:fft {n = 0} end, "from 1 to 2^40 points")
    raises(function() x:fft {n = math.maxinteger} end, "from 1 to 2^40 points")
    raises(function() x:fft {axis = 3} end, "axis 3")
    raises(function() x:fft {axis = {2, -1}} end, "listed twice")
    raises(function() x:fft {axis = {1, 2}, n = 4} end, "one length for each axis")
    raises(function() x:fft {norm = "none"} end, '"ortho"')
    raises(function() x:fft(4) end, "{n = 512}")
    raises(function() x:rfft {out = x} end, "'out' must be complex64[2, 3]")
    raises(function() x:rfft {out = 1} end, "'out' must be a buffer")
  end)

  it("is one node, which gives a temporary and follows params and edits", function()
    local signal, out, made = gpu.buffer {1, 2, 3, 4, 5, 6}, gpu.empty(2, "complex64"), nil
    local g = gpu.graph(function()
      made = signal:narrow(gpu.param("first", 1), 2):rfft {name = "spectrum"}
      out:assign(made)
    end)
    raises(function() return made[1] end, "temporary")
    assert.same({"fft", "spectrum", 2}, {g.nodes[1].kind, g.nodes[1].name, #g.nodes})
    for _, first in ipairs {1, 5, 2, 3} do
      g:replay {first = first}
      near(out, {{2 * first + 1, 0}, {-1, 0}})
    end
    g.nodes[1]:set {x = gpu.buffer {7, 1}}
    g:replay()
    near(out, {{8, 0}, {6, 0}})
    raises(function() g.nodes[1]:set {x = gpu.zeros(3)} end, "'x' must be float32[2]")
    raises(function() g.nodes[1]:set {x = 1} end, "'x' must be float32[2]")
    raises(function() g.nodes[1]:set {x = signal:slice(1, 3, 2)} end, "not contiguous")
  end)

  it("takes a new buffer without a rebuild", function()
    local out = gpu.empty(2, "complex64")
    local g = gpu.graph(function() gpu.param("x", gpu.buffer {1, 2}):rfft {out = out} end)
    g:replay()
    g:replay {x = gpu.buffer {5, 3}}
    near(out, {{8, 0}, {2, 0}})
    assert.equal(1, g:stats().instantiations)
  end)

  it("keeps a graph's plans, however many others come and go", function()
    local ones, outs = gpu.full(80, 1), {}
    local g = gpu.graph(function()
      for n = 1, 40 do
        outs[n] = gpu.empty(n // 2 + 1, "complex64")
        ones:narrow(gpu.param("first", 1), n):rfft {out = outs[n]}
      end
    end)
    g:replay()
    for n = 41, 80 do assert.near(n, ones:narrow(1, n):rfft()[1][1], 1e-3) end
    ones:fill(2)
    g:replay {first = 5}
    for n = 1, 40 do assert.near(2 * n, outs[n][1][1], 1e-3) end
    assert.equal(1, g:stats().instantiations)
  end)

  it("keeps a bounded number of plans that nothing uses", function()
    support.only_on "cpu"
    local function blocks_after(first)
      for rows = first, first + 39 do gpu.zeros {rows, 2}:rfft() end
      support.collect()
      gpu.device():trim()
      return require "gpugraph.testing".counts().blocks
    end
    local before = blocks_after(100)
    assert.is_true(blocks_after(140) - before < 40)
  end)
end)
