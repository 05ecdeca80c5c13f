-- Sorts, running sums, selections and histograms. The sizes are on both sides of each change of
-- method: a piece of 2,048 for a merge, a tile of a radix sort, and a chunk of a cumsum.
local Expression = require "spec.stress.expressions.expression"
local draw = require "spec.stress.expressions.draw"
local gpu = require "gpugraph"
local hosts = require "spec.support.hosts"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

-- Optimised graphs have kernels of their own, which are slow to compile for the CPU. There,
-- spec/stress checks those.
local OPTIMIZE = support.backend == "cuda"

local function in_a_loop(body, options)
  local flag = gpu.full(1, 1, "int32")
  return gpu.graph(function() gpu.while_(flag, body, {max = 2}) end, options)
end

-- Runs the steps that `grow` adds at once, where NumPy checks them, and then inside a while_.
local function check(grow)
  math.randomseed(18)
  local e <close> = Expression.new()
  grow(e)
  local python = assert(hosts.python_with "numpy", "no python3 has NumPy")
  assert.equal("1 ok\n", support.output_of(support.execute(
    {python, "spec/stress/expressions/oracle.py"}, {stdin = "1\n" .. table.concat(e.transcript)})))
  local kept = {}
  for _, value in ipairs(e.values) do kept[value] = value.root == value end
  e:check_recorded(kept, OPTIMIZE, in_a_loop)
end

local SPECIAL = {0.0, -0.0, math.huge, -math.huge, 0 / 0, -(0 / 0), 1e-40, -1e-40, 1.0, -1.0}

-- Elements with many ties, and with every byte in use.
local function awkward(e, dtype, shape)
  local kind, bits = draw.kind_of(dtype), tonumber(dtype:match "%d+")
  local function element()
    if kind == "b" then return draw.chance(0.5) end
    if kind == "f" then
      return draw.chance(0.2) and draw.one_of(SPECIAL)
        or (math.random() - 0.5) * 2 ^ math.random(-20, 20)
    end
    local least = kind == "i" and -1 << bits - 1 or 0
    return least + ((draw.chance(0.2) and draw.one_of {0, -1} or math.random(0)) >> 64 - bits)
  end
  return e:input(dtype, shape, draw.bytes_from(element, dtype, draw.count_of(shape)))
end

local function plain(e, dtype, shape)
  if ("biu"):find(draw.kind_of(dtype)) then return awkward(e, dtype, shape) end
  local real = ({complex64 = "float32", complex128 = "float64"})[dtype]
  return e:input(dtype, shape, draw.bytes_from(function() return math.random() * 8 - 3 end,
    real or dtype, draw.count_of(shape) * (real and 2 or 1)))
end

local function backwards(e, x)
  return e:step(x.name .. ":flip(1)", ("view(%s, lambda x: x[::-1])"):format(x.name), x)
end

local function sort(e, x, axis, descending, names)
  for _, name in ipairs(names or {"sort", "argsort"}) do
    e:step(("%s:%s(%d, {descending = %s})"):format(x.name, name, axis, descending),
      ("%s(%s, %d, %s)"):format(name, x.name, axis - 1, descending and "True" or "False"))
  end
end

local function topk(e, x, k, axis)
  for part, name in ipairs {"sort", "argsort"} do
    e:step(("({%s:topk(%d, {axis = %d})})[%d]"):format(x.name, k, axis, part),
      ("%s(%s, %d, True, %d)"):format(name, x.name, axis - 1, k))
  end
end

local function cumsum(e, x, axis, dtype)
  e:step(("%s:cumsum(%d, {dtype = %q})"):format(x.name, axis, dtype),
    ("cumsum(%s, %d, %q)"):format(x.name, axis - 1, dtype or ""))
end

describe("a sort", function()
  it("matches NumPy for rows of every length", function()
    check(function(e)
      for i, shape in ipairs {{1, 1}, {3000, 1}, {1500, 3}, {700, 33}, {3, 1000}, {2, 2048},
        {3, 2049}, {2, 8192}, {1, 8193}, {1, 140001}} do
        sort(e, awkward(e, "float32", shape), 2, i % 3 == 0)
      end
    end)
  end)

  it("matches NumPy for every real dtype, both ways", function()
    check(function(e)
      for dtype in ([[bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16
        float64]]):gmatch "%S+" do
        for _, length in ipairs {100, 8500} do
          local x = awkward(e, dtype, {length})
          sort(e, x, 1, false, {"argsort"})
          sort(e, x, 1, true, {dtype:find "float" and "sort" or "argsort"})
        end
      end
    end)
  end)

  it("matches NumPy along any axis of a view, and for empty axes", function()
    check(function(e)
      local x = backwards(e, awkward(e, "float32", {3, 2100, 2}))
      for axis = 1, 3 do sort(e, x, axis, false) end
      topk(e, x, 2, 1)
      local empty = awkward(e, "float32", {3, 0})
      for axis = 1, 2 do sort(e, empty, axis, false) end
      topk(e, empty, 2, 1)
      topk(e, x, 0, 2)
    end)
  end)

  it("gives NumPy's top k, by pieces or whole", function()
    check(function(e)
      for _, case in ipairs {{500, 9, 1}, {40, 257, 8}, {1, 257, 257}, {2, 2050, 40},
        {3, 50257, 40}, {1, 9000, 1024}, {2, 9000, 1025}} do
        topk(e, awkward(e, "float32", {case[1], case[2]}), case[3], 2)
      end
    end)
  end)

  it("keeps the bits of each NaN and zero, in their order", function()
    for _, copies in ipairs {1, 3000} do
      local function floats(...)
        local parts = {}
        for i, words in ipairs {...} do
          parts[i] = ("I4"):rep(#words):pack(table.unpack(words)):rep(copies)
        end
        return gpu.buffer(table.concat(parts), "float32")
      end
      local x = floats {0xffc00001, 0, 0x7fc00002, 0x80000000, 0xbf800000}
      assert(floats({0xbf800000}, {0, 0x80000000}, {0xffc00001, 0x7fc00002}):bytes()
        == x:sort():bytes())
    end
  end)

  it("sorts a row of millions, and one of over 2^32 #huge", function()
    support.only_on "cuda"
    local x <close> = gpu.random(1):uniform(gpu.empty(3 << 20, "int32"))
    local sorted, order = x:sort(), x:argsort()
    assert(sorted:slice(2):ge(sorted:slice(1, -2)):all():item())
    assert(x:take(order):eq(sorted):all():item())
    assert(order:sort():eq(gpu.arange(#x, "int64")):all():item())
    local length = (1 << 32) + 5000
    local long <close> = gpu.full(length, 7, "uint8")
    long[3], long[length] = 9, 1
    local whole <close> = long:sort()
    assert.same({1, 7, 7, 9}, {whole[1], whole[2], whole[length - 1], whole[length]})
    long[length - 1] = 200
    holds(select(2, long:topk(3)), {length - 2, 2, 0})
    local sums <close> = long:cumsum {dtype = "uint8"}
    assert.equal((7 * length + 2 + 193 - 6) % 256, sums[length])
  end)
end)

describe("a cumsum", function()
  it("matches NumPy for lines of every length, along any axis", function()
    check(function(e)
      for _, dtype in ipairs {"float32", "int32"} do
        for _, shape in ipairs {{1, 1, 1}, {999, 3, 1}, {300, 13, 1}, {70, 64, 1}, {3, 4096, 1},
          {3, 4099, 1}, {2, 5000, 3}, {2, 129, 8}, {1, 8300, 9}, {2, 0, 3}, {0, 2, 3}} do
          cumsum(e, plain(e, dtype, shape), 2)
        end
      end
      cumsum(e, backwards(e, plain(e, "float32", {200, 7})), 1)
      cumsum(e, awkward(e, "float32", {300, 6}), 2)
    end)
  end)

  it("matches NumPy for each kind of dtype, and converts first to one that is given", function()
    check(function(e)
      for _, dtype in ipairs {"bool", "int64", "float16", "float64", "complex64"} do
        cumsum(e, plain(e, dtype, {4500}), 1)
      end
      cumsum(e, plain(e, "uint8", {4500}), 1, "uint8")
      cumsum(e, plain(e, "float32", {4500}), 1, "int64")
    end)
  end)

  it("keeps the sign of a zero, and adds halves as floats", function()
    assert.equal(-math.huge, 1 / gpu.buffer {-0.0, -0.0}:cumsum()[2])
    assert.equal(4096, gpu.full(4096, 1, "float16"):cumsum()[4096])
  end)

  it("gives the same bits on every run, wherever a huge row lies #huge", function()
    support.only_on "cuda"
    local length = 9 << 20
    local whole <close> = gpu.random(1):uniform(gpu.empty(length + 1))
    local x, y = whole:slice(2):clone(), gpu.empty(length)
    local first <close> = x:cumsum()
    assert.near(x:sum():item(), first[length], length * 1e-6)
    local g <close> = gpu.graph(function() y:assign(whole:slice(2):cumsum()) end)
    for _ = 1, 3 do
      g:replay()
      assert(y:eq(first):all():item())
    end
  end)
end)

describe("a select", function()
  it("matches NumPy", function()
    check(function(e)
      for _, case in ipairs {{"float32", {9000}, "bool", {9000}}, {"float32", {}, "bool", {}},
        {"uint8", {30, 7}, "float32", {30, 1}}, {"complex128", {50}, "bool", {1}},
        {"float32", {2, 0}, "bool", {0}}} do
        local x, mask = plain(e, case[1], case[2]), awkward(e, case[3], case[4])
        if #x.shape == 2 then x = backwards(e, x) end
        for part = 1, 2 do
          e:step(("({%s:select(%s)})[%d]"):format(x.name, mask.name, part),
            ("select(%s, %s, %d)"):format(x.name, mask.name, part))
        end
      end
    end)
  end)

  it("counts each true byte of a mask once, whatever its value", function()
    local mask = gpu.buffer({255, 0, 2, 1, 255}, "uint8"):view "bool"
    local kept, count = gpu.buffer {1, 2, 3, 4, 5}:select(mask)
    holds(kept, {1, 3, 4, 5, 0})
    holds(count, {4})
  end)
end)

describe("a histogram", function()
  local function histogram(e, x, bins, range)
    e:step(("%s:histogram(%s, {range = %s})"):format(x.name, bins, range and "{" .. range .. "}"),
      ("histogram(%s, %s, %s)"):format(x.name, bins, range and "(" .. range .. ")" or "None"))
  end

  it("matches NumPy, on the edges too", function()
    check(function(e)
      local tenths = e:input("float32", {100, 90},
        draw.bytes_from(function() return math.random(-20, 120) / 10 end, "float32", 9000))
      for _, bins in ipairs {1, 100, 8192, 10000} do histogram(e, tenths, bins, "0, 10") end
      histogram(e, backwards(e, tenths), 14)
      histogram(e, tenths, 3, "2, 2")
      histogram(e, tenths, e:input("float32", {5}, ("fffff"):pack(-1, 0.1, 0.1, 7, 1 / 0)).name)
      histogram(e, awkward(e, "float32", {3000}), 9)
      histogram(e, awkward(e, "uint8", {3000}), 256, "0, 256")
      histogram(e, e:input("float32", {2}, ("ff"):pack(0 / 0, 1 / 0)), 2)
      histogram(e, e:input("float32", {2}, ("ff"):pack(5, 5)), 3)
      histogram(e, awkward(e, "float32", {0}), 2)
    end)
  end)

  it("leaves infinities out of a range that is too wide for float32", function()
    local x = gpu.buffer {-1 / 0, -3e38, 1, 2, 1 / 0}
    holds(x:histogram(2, {range = {-1e300, 1e300}}), {1, 2})
    holds(x:histogram(gpu.buffer {-1 / 0, 0, 1 / 0}), {2, 3})
  end)

  it("raises at the next wait if its edges fall or have a NaN", function()
    local x = gpu.buffer {1, 2}
    for _, bad in ipairs {0.5, 0 / 0} do
      raises(function() x:histogram(gpu.buffer {0, 1, bad}):totable() end,
        "histogram", "the edges must not fall", "bin 2")
    end
    holds(x:histogram(gpu.buffer {0, 2, 2}), {1, 1})
  end)

  it("follows a range of params, and checks their values", function()
    local x, y = gpu.buffer {1, 2, 7}, gpu.empty(2, "int64")
    local g = gpu.graph(function() y:assign(x:histogram(2, {range = {0, gpu.param("top", 4)}})) end)
    g:replay()
    holds(y, {1, 1})
    g:replay {top = 14.5}
    holds(y, {3, 0})
    raises(function() g:replay {top = -1} end, "'range'", "{0, -1}")
  end)
end)

describe("each of these", function()
  local mask, edges = gpu.buffer(("\1\0"):rep(2500), "bool"), gpu.buffer {-9, 0, 1, 9}
  local calls = {
    sort = function(x, options) return x:sort(options) end,
    argsort = function(x, options) return x:argsort(options) end,
    topk = function(x, options) return (select(2, x:topk(3, options))) end,
    cumsum = function(x, options) return x:cumsum(options) end,
    select = function(x, options) return (x:select(mask, options)) end,
    histogram = function(x, options) return x:histogram(edges, options) end,
  }

  local function noise(seed) return gpu.random(seed):normal(gpu.empty(5000)) end

  for name, call in pairs(calls) do
    it(name .. " follows a param, gives a temporary, and takes a name", function()
      local first, second = noise(1), noise(2)
      local y, made = call(first), nil
      local g = gpu.graph(function()
        made = call(gpu.param("x", first), {name = "mine"})
        y:copy_from(made)
      end, {optimize = OPTIMIZE})
      raises(function() return made[1] end, "temporary")
      assert.equal("mine", g.nodes[#g.nodes - 1].name)
      g:replay()
      g:replay {x = second}
      assert(call(second):bytes() == y:bytes())
      assert(noise(2):bytes() == second:bytes())
    end)
  end

  it("is saved, and gives the same results when loaded", function()
    local x, rng, path = noise(1), gpu.random(1), support.temp_dir() .. "/all.gpugraph"
    local outs = {integers = gpu.zeros(9, "int64")}
    for name, call in pairs(calls) do outs[name] = call(x):fill(0) end
    local g = in_a_loop(function()
      for name, call in pairs(calls) do outs[name]:copy_from(call(x)) end
      rng:integers(outs.integers, 1, gpu.param("high", 6))
    end, {optimize = OPTIMIZE})
    g:save(path, {buffers = outs})
    local loaded = gpu.load(path)
    loaded:replay {high = 1000}
    for name, call in pairs(calls) do
      assert(call(x):bytes() == loaded.buffers[name]:bytes(), name)
    end
    holds(loaded.buffers.integers,
      gpu.random(1, {offset = 5}):integers(gpu.empty(9, "int64"), 1, 1000):totable())
  end)

  it("stays within its buffers if a node that counts is disabled", function()
    local x, y = noise(1), gpu.empty(5000)
    local g = gpu.graph(function() y:assign(x:sort()) end)
    for i = 4, #g.nodes - 1, 3 do
      g.nodes[i].enabled = false
      g:replay()
      g.nodes[i].enabled = true
    end
    g:replay()
    assert(x:sort():bytes() == y:bytes())
  end)

  it("gives the same results with a GPU's blocks, in which check mode finds no fault", function()
    if support.backend ~= "cpu" or support.shuffled then support.skip "one pass is enough" end
    local code = [[
      local x = gpu.buffer(io.read "a", "float32")
      local rows = x:slice(1, 600):reshape {-1, 12}
      for _, y in ipairs {x:sort(), x:argsort(), rows:sort(), (x:topk(5)), x:cumsum(),
        rows:cumsum(), x:histogram(gpu.buffer {-99, 0, 9, 99})} do io.write(y:bytes()) end]]
    local input = draw.bytes_from(function() return math.random(-999, 999) end, "float32", 8300)
    local function run(env)
      return support.output_of(support.run(code, {stdin = input, env = env}))
    end
    assert(run {} == run {GPUGRAPH_CHECK = "1", GPUGRAPH_CROSS_COMPILE = false})
  end)

  it("refuses what makes no sense, and says why", function()
    local x, z = gpu.zeros {2, 3}, gpu.zeros(2, "complex64")
    local far = gpu.zeros(3):to(support.other_device)
    raises(function() z:argsort() end, "argsort: complex numbers have no order")
    raises(function() x:sort(3) end, "sort", "axis", "float32[2, 3]")
    raises(function() x:sort(1, {axis = 2}) end, "'axis' is given twice")
    raises(function() x:sort {descending = 1} end, "'descending'")
    raises(function() x:at(1, 1):cumsum() end, "cumsum", "axis")
    raises(function() z:cumsum {dtype = "float32"} end, "cumsum", "complex")
    raises(function() x:topk(4) end, "topk: k must be from 0 to 3", "got 4")
    raises(function() x:topk(-1) end, "got -1")
    raises(function() x:topk(1.5) end, "'k'")
    raises(function() x:select(gpu.zeros(2)) end, "select", "float32[2]", "float32[2, 3]")
    raises(function() x:select(far) end, "select mixes devices")
    raises(function() z:histogram(2) end, "histogram", "complex64")
    for _, bins in ipairs {0, 2.5, (1 << 30) + 1, "auto", true} do
      raises(function() x:histogram(bins) end, "'bins'", "1 to 2^30")
    end
    for _, range in ipairs {{1, 0}, {0, 1 / 0}, {0 / 0, 1}, {1}, {0, x}, 1} do
      raises(function() x:histogram(2, {range = range}) end, "'range'")
    end
    raises(function() x:histogram(x) end, "edges", "float32[2, 3]")
    raises(function() x:histogram(far) end, "histogram mixes devices")
    raises(function() x:histogram(x:at(1), {range = {0, 1}}) end, "'range' cannot go with")
    raises(function() gpu.graph(function() x:histogram(gpu.param("n", 2)) end) end, "param")
  end)
end)
