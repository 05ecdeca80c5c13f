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
