local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch

describe("a number param", function()
  it("is patched in place, and keeps its value until changed", function()
    local x, y = gpu.buffer {1, 2}, gpu.zeros(2)
    local g = gpu.graph(function() launch.saxpy(gpu.param("a", 2), x, y) end)
    assert.same({a = 2}, g.params)
    g:replay()
    g:replay {a = 10}
    g:replay()
    g:set {a = 0.5}
    g:replay({}, 2)
    holds(y, {23, 46})
    assert.same({a = 0.5}, g.params)
    assert.equal(1, g:stats().instantiations)
  end)

  it("does not reach replays that are already queued", function()
    local y, total = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function()
      launch.slow_set(y, gpu.param("a", 1))
      launch.saxpy(1, y, total)
    end)
    for _, a in ipairs {1, 10, 100} do g:replay {a = a} end
    holds(total, {111})
  end)

  it("may be a fill value of any width", function()
    for _, dtype in ipairs {"uint8", "float16", "int32", "float64", "int64"} do
      local y = gpu.zeros(2, dtype)
      local g = gpu.graph(function() y:fill(gpu.param("v", 0)) end)
      for _, v in ipairs {0, 3, 0} do
        g:replay {v = v}
        holds(y, {v, v})
      end
    end
  end)

  it("may be a launch size, also of zero", function()
    local total = gpu.zeros(1, "int32")
    local g = gpu.graph(function()
      local n = gpu.param("n", 3)
      kernels.count_threads {threads = n, block = 1} (total:fill(0))
      kernels.count_threads {grid = {2, n}, block = gpu.param("block", 10)} (total)
    end)
    for _, case in ipairs {{3, 10, 63}, {0, 10, 0}, {5, 100, 1005}} do
      g:replay {n = case[1], block = case[2]}
      assert.equal(case[3], total:item())
    end
    raises(function() g:set {block = 2000} end, "2000")
    raises(function() g:set {n = -1} end, "-1")
  end)

  it("gives params through arithmetic, with Lua's meaning", function()
    local formulas = {
      function(a, b) return a + b end,
      function(a, b) return 10 - a * b end,
      function(a, b) return a / b end,
      function(a, b) return a // b end,
      function(a) return -a // 2 end,
      function(a, b) return a ^ b end,
      function(a, b) return 0.9 ^ a + 2 ^ b end,
      function(a, b) return (a + 0.5) * (b - 1) / 4 end,
    }
    local out = gpu.zeros(#formulas, "float64")
    local g = gpu.graph(function()
      for i, formula in ipairs(formulas) do
        out:narrow(i, 1):fill(formula(gpu.param("a", 7), gpu.param("b", 2)))
      end
    end)
    for _, values in ipairs {{a = 7, b = 2}, {a = -7, b = 4}, {a = 2.5, b = -2}} do
      g:replay(values)
      for i, formula in ipairs(formulas) do assert.equal(formula(values.a, values.b), out[i]) end
      assert.same(values, g.params)
    end
    raises(function() g:set {a = 1, b = 0} end, "zero")
  end)

  it("moves a window through narrow and at, without a rebuild", function()
    local rows, y = gpu.arange(8):reshape {4, 2}, gpu.zeros(2)
    local g = gpu.graph(function()
      local i = gpu.param("i", 1)
      y:copy_from(rows:at(i))
      launch.saxpy(100, rows:reshape(8):narrow(2 * i - 1, 2), y)
    end)
    for i = 1, 4 do
      g:replay {i = i}
      holds(y, {101 * (2 * i - 2), 101 * (2 * i - 1)})
    end
    assert.equal(1, g:stats().instantiations)
    raises(function() g:set {i = 5} end)
    raises(function() g:set {i = 0} end)
    raises(function() g:set {i = 1.5} end, "1.5")
    assert.same({i = 4}, g.params)
  end)

  it("cannot be ordered, or be a shape", function()
    gpu.graph(function()
      local n = gpu.param("n", 2)
      raises(function() return n < 3 end, "param")
      raises(function() return 3 >= n end, "param")
      raises(function() gpu.zeros(n) end, "param")
      raises(function() gpu.zeros {n, 2} end, "param")
      raises(function() gpu.zeros(4):narrow(1, n) end, "param")
    end)
  end)

  it("acts as its first value outside a recording", function()
    local y = gpu.zeros(2)
    launch.add(gpu.param("y", y):narrow(gpu.param("i", 2), 1), gpu.param("a", 3) * 2)
    holds(y, {0, 6})
  end)

  it("has a separate value in each graph", function()
    local a, y = gpu.param("a", 1), gpu.zeros(1)
    local function body() launch.add(y, a) end
    local g, h = gpu.graph(body), gpu.graph(body)
    g:replay {a = 10}
    h:replay()
    holds(y, {11})
  end)
end)

-- The first new value prepares the node. Those after it go straight into the kernel's arguments.
describe("a param that is a kernel's number", function()
  local function warm(g, name)
    for value = 101, 103 do g:replay {[name] = value} end
    return g
  end

  it("reaches arguments of every width, through arithmetic too", function()
    local store = gpu.module [[
      __global__ void store(signed char a, double b, bool c, unsigned short d, long long e, float f,
                            double *out) {
        out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f;
      }]]:kernel "store" {grid = 1, block = 1}
    local out = gpu.zeros(6, "float64")
    local g = gpu.graph(function()
      local p, q = gpu.param("p", 1), gpu.param("q", 1)
      store(-p, p / q, q - 2, p, p * q * (1 << 33), q, out)
    end)
    for p = 1, 4 do
      for q = 1, 2 do
        g:replay(q == 1 and {p = p, q = q} or {q = q})
        holds(out, {-p, p / q, 2 - q, p, p * q << 33, q})
      end
    end
    raises(function() g:set {p = -1} end, "param 'p'", "parameter 4 'd'", "n & 0xffff")
    raises(function() g:set {p = 129} end, "parameter 1 'a'", "-129")
    raises(function() g:set {p = math.mininteger} end, "overflow")
    raises(function() g:set {q = {1, 2}} end, "param 'q'")
    g:replay()
    holds(out, {-4, 2, 0, 4, 8 << 33, 2})
    assert.equal(1, g:stats().instantiations)
  end)

  it("is set all or none", function()
    local y, count = gpu.zeros(1), gpu.zeros(1, "int32")
    local g = gpu.graph(function()
      launch.set(y, gpu.param("amount", 1))
      launch.add_int(count:fill(0), gpu.param("step", 1))
      launch.add(y, gpu.param("step", 1))
    end)
    warm(warm(g, "amount"), "step")
    raises(function() g:set {amount = 5, step = 2.5} end, "param 'step'", "add_int", "2.5")
    g:replay()
    assert.same({206, 103}, {y:item(), count:item()})
    g:replay {amount = 5}
    assert.same({108, 103}, {y:item(), count:item()})
  end)

  it("may also be a size or a position in the same launch", function()
    local y = gpu.zeros(8)
    local g = gpu.graph(function()
      local n, i = gpu.param("n", 1), gpu.param("i", 1)
      kernels.set {threads = n, block = 1} (4, n + i, y:fill(0):narrow(i, 4))
    end)
    for n = 1, 4 do g:replay {n = n} end
    holds(y, {5, 5, 5, 5, 0, 0, 0, 0})
    for i = 1, 4 do g:replay {i = i} end
    holds(y, {0, 0, 0, 8, 8, 8, 8, 0})
  end)

  it("goes along with other edits of its node, in either order", function()
    local y, z = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function() launch.set(gpu.param("y", y), gpu.param("v", 0)) end)
    local node = warm(g, "v").nodes[1]
    g:set {y = z}:set {v = 2}:replay()
    g:set {v = 3}:set {y = y}:replay()
    assert.same({3, 2}, {y:item(), z:item()})
    g:replay {v = 4}
    assert.same({4, 2}, {y:item(), z:item()})
    node.enabled = false
    warm(g, "v")
    holds(y, {4})
    node.enabled = true
    g:replay {v = 5}
    node.kernel = kernels.scale
    for v = 2, 4 do g:replay {v = v} end
    holds(y, {120})
    g:set {v = 7}
    node:set {value = 2}
    g:replay {v = 9}
    holds(y, {240})
  end)

  it("keeps only the last of several values", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function() launch.set(y, gpu.param("v", 0)) end)
    for round = 1, 3 do -- with no plan, with one, and with one that has been patched
      g:set {v = 1}:set {v = 2}:set {v = 10 + round}:replay()
      holds(y, {10 + round})
    end
  end)

  it("reaches each run of a nested graph, and its temporaries", function()
    local y = gpu.zeros(2)
    local inner = gpu.graph(function() launch.saxpy(gpu.param("a", 0), y * 0 + 1, y) end)
    local g = gpu.graph(function() inner:replay({a = gpu.param("b", 0) * 2}, 3) end)
    for b = 1, 4 do g:replay {b = b} end
    holds(y, {60, 60})
    assert.equal(1, g:stats().instantiations)
  end)

  it("reaches code that is reloaded, before or after it is set", function()
    local source = "__global__ void f(float v, float *y) { *y = v * %d; }"
    local module, y = gpu.module(source:format(1)), gpu.zeros(1)
    local f = module:kernel "f" {grid = 1, block = 1}
    local g = gpu.graph(function() f(gpu.param("v", 0), y) end)
    warm(g, "v"):set {v = 5}
    module:reload(source:format(2))
    g:replay()
    holds(y, {10})
    warm(g, "v")
    module:reload(source:format(3))
    for v = 1, 3 do
      g:replay {v = v}
      holds(y, {3 * v})
    end
  end)

  it("is found by its whole name, among few or many", function()
    for _, count in ipairs {3, 20} do
      local y = gpu.zeros(count)
      local g = gpu.graph(function()
        for i = count, 1, -1 do launch.set(y:narrow(i, 1), gpu.param(("a"):rep(i), 0)) end
      end)
      g:replay {aa = 2}
      holds(y:slice(1, 3), {0, 2, 0})
      raises(function() g:set {["a\0"] = 1} end, "NUL")
      raises(function() g:set {[""] = 1} end, "param")
      raises(function() g:set {1} end, "string")
      local all = {b = 1}
      for name in pairs(g.params) do all[name] = 1 end
      raises(function() g:set(all) end, "'b'")
    end
  end)
end)

describe("a buffer param", function()
  it("is rebound in every node and view, and the old buffer is left alone", function()
    local old, new = gpu.zeros(4), gpu.zeros(4)
    local g = gpu.graph(function()
      local y = gpu.param("y", old)
      assert.same({4, {4}, "float32"}, {#y, y.shape, y.dtype})
      launch.set(y:slice(1, 2), 1)
      launch.add(y:reshape {2, 2}:at(2), 2)
      y:view "uint32":narrow(1, 1):fill(0x40400000)
    end)
    g:replay {y = new}
    holds(new, {3, 1, 2, 2})
    holds(old, {0, 0, 0, 0})
    assert.equal(new.address, g.params.y.address)
  end)

  it("does not carry direct uses of its first buffer along", function()
    local old, new = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function()
      launch.add(gpu.param("y", old), 1)
      launch.add(old, 10)
    end)
    g:replay {y = new}
    assert.same({10, 1}, {old:item(), new:item()})
  end)

  it("is swapped with another without a rebuild", function()
    local a, b = gpu.full(1, 1), gpu.zeros(1)
    local g = gpu.graph(function()
      local from, to = gpu.param("from", a), gpu.param("to", b)
      to:copy_from(from)
      launch.scale(to, 2)
    end)
    for _ = 1, 10 do
      g:replay {from = a, to = b}
      a, b = b, a
    end
    assert.same({1024, 1}, {a:item(), g:stats().instantiations})
  end)

  it("may come to alias another", function()
    local a, b = gpu.zeros(2), gpu.zeros(2)
    local g = gpu.graph(function()
      launch.slow_set(gpu.param("first", a), 3)
      launch.add(gpu.param("second", b), 1)
    end)
    g:replay()
    g:replay {second = a}
    holds(a, {4, 4})
  end)

  it("follows into reads= and writes=", function()
    local a, b, y = gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function()
      b:fill(1)
      kernels.add {threads = 1, reads = {gpu.param("also", a)}} (1, 1, y)
    end)
    g:set {also = b}
    support.has_edges(g, {{}, {1}})
  end)

  it("needs the same dtype and shape, and a device that suits", function()
    local x = gpu.zeros {2, 3}
    local g = gpu.graph(function() launch.saxpy(1, x, gpu.param("frame", gpu.zeros {2, 3})) end)
    raises(function() g:set {frame = gpu.zeros({2, 3}, "int32")} end, "frame", "float32", "int32")
    raises(function() g:set {frame = gpu.zeros {3, 2}} end, "frame")
    raises(function() g:set {frame = 1} end, "frame", "number")
    raises(function() g:set {frame = gpu.zeros({2, 3}, {device = support.other_device})} end,
      support.other_device.name)
  end)

  it("cannot make a copy overlap itself", function()
    local x = gpu.arange(4)
    local g = gpu.graph(function() x:slice(1, 2):copy_from(gpu.param("from", x:slice(3, 4))) end)
    raises(function() g:set {from = x:slice(2, 3)} end, "overlap")
    g:replay()
    holds(x, {2, 3, 2, 3})
  end)

  it("has no address", function()
    gpu.graph(function()
      local y = gpu.param("y", gpu.zeros(2))
      raises(function() return y.address end, "address", "param")
      raises(function() return y:narrow(1, 1).address end, "address", "param")
    end)
  end)
end)

describe("params", function()
  it("are set all or none", function()
    local y, count = gpu.zeros(1), gpu.zeros(1, "int32")
    local g = gpu.graph(function()
      launch.add(y, gpu.param("amount", 1))
      launch.add_int(count, gpu.param("step", 1))
    end)
    g:replay()
    raises(function() g:set {amount = 5, step = 2.5} end, "step", "2.5")
    raises(function() g:set {amount = 5, step = 1 << 40} end, "step")
    raises(function() g:set {amount = y, step = 5} end, "amount")
    raises(function() g:replay {amount = 5, stpe = 5} end, "stpe", "step")
    raises(function() g:replay({amount = 5}, -1) end)
    assert.same({amount = 1, step = 1}, g.params)
    g:replay()
    assert.same({2, 2}, {y:item(), count:item()})
  end)

  it("are one to a name, across recordings", function()
    local y = gpu.zeros(1)
    local function body() launch.add(y, gpu.param("a", 1)) end
    local g = gpu.graph(body)
    g:set {a = 10}
    g:record(body)
    g:replay()
    holds(y, {20})
    raises(function() g:record(function() launch.add(y, gpu.param("a", 2)) end) end, "'a'")
    raises(function() g:record(function() launch.add(gpu.param("a", y), 1) end) end, "'a'")
  end)

  it("are numbers or buffers, with a name", function()
    raises(function() gpu.param("a", "text") end, "string")
    raises(function() gpu.param("a") end)
    raises(function() gpu.param({}, 1) end, "string")
  end)
end)

describe("one name for a param", function()
  it("takes NaN as its first value again, after it has been set", function()
    local y, nan = gpu.zeros(1), 0 / 0
    local function body() launch.add(y, gpu.param("v", nan)) end
    gpu.graph(body):set {v = 2}:record(body):replay()
    assert.equal(4, y:item())
  end)

  it("tells apart first values that differ however little", function()
    for _, pair in ipairs {{1 << 60, (1 << 60) + 1}, {{1, 2}, {1, 3}}} do
      raises(function()
        gpu.graph(function() return gpu.param("v", pair[1]), gpu.param("v", pair[2]) end)
      end, "one name is one param")
    end
  end)
end)
