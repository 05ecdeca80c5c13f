local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local floats = {float16 = 11, bfloat16 = 8, float32 = 24, float64 = 53} -- with their digits
local integers = {"int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"}

local function draw(distribution, count, dtype, seed, options)
  local rng = gpu.random(seed or 1, options)
  return rng[distribution](rng, gpu.empty(count, {dtype = dtype, device = rng.device}))
end

local function words(rng, count) return rng:uniform(gpu.empty(count, "uint32")):totable() end

local function each_distribution(fn)
  for _, dtype in ipairs {"bool", table.unpack(integers)} do fn("uniform", dtype) end
  for dtype in pairs(floats) do
    fn("uniform", dtype)
    fn("normal", dtype)
  end
end

local function moment(values, power)
  local sum = 0
  for _, x in ipairs(values) do sum = sum + x ^ power end
  return sum / #values
end

describe("Philox4x32-10", function()
  -- The known answers that its authors publish with Random123.
  local answers = {
    {0, 0, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
    {-1, -1, -1, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
    {0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e,
      {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
  }

  it("gives the known answers, from a new generator and from a reseeded one", function()
    local used = gpu.random(7)
    for _, answer in ipairs(answers) do
      local seed, offset, sequence, expected = table.unpack(answer)
      local position = {offset = offset, sequence = sequence}
      assert.same(expected, words(gpu.random(seed, position), 4))
      assert.same(expected, words(used:seed(seed, position), 4))
    end
  end)

  it("carries from the offset into the sequence, within a draw and between two", function()
    local expected = words(gpu.random(3, {sequence = 6}), 4)
    local rng = gpu.random(3, {offset = -1, sequence = 5})
    assert.same(expected, {table.unpack(words(rng, 8), 5)})
    words(rng:seed(3, {offset = -1, sequence = 5}), 4)
    assert.same(expected, words(rng, 4))
  end)
end)

describe("a generator", function()
  it("gives the same numbers in one large draw as in several", function()
    local whole = draw("uniform", 3e6, "uint32")
    local rng, parts = gpu.random(1), gpu.empty(3e6, "uint32")
    for _, range in ipairs {{1, 4}, {5, 1028}, {1029, 2e6}, {2e6 + 1, 3e6}} do
      rng:uniform(parts:slice(table.unpack(range)))
    end
    assert.is_true(whole:bytes() == parts:bytes())
  end)

  it("moves on by whole groups of 128 bits, and not at all for an empty buffer", function()
    local rng = gpu.random(1)
    words(rng, 5)
    rng:normal(gpu.empty(5, "float16"))
    rng:uniform(gpu.empty(17, "bool"))
    rng:normal(gpu.empty {3, 0})
    assert.same(words(gpu.random(1, {offset = 6}), 4), words(rng, 4))
  end)

  it("fills an unaligned view with the same numbers, and nothing beside it", function()
    each_distribution(function(distribution, dtype)
      local b, rng = gpu.zeros(72, dtype), gpu.random(1)
      local zero = b:narrow(1, 1):bytes()
      rng[distribution](rng, b:narrow(2, 69))
      assert.equal(zero .. draw(distribution, 69, dtype):bytes() .. zero:rep(2), b:bytes())
    end)
  end)

  it("gives the same numbers on every device", function()
    each_distribution(function(distribution, dtype)
      local here = draw(distribution, 1001, dtype)
      local there = draw(distribution, 1001, dtype, 1, {device = support.other_device})
      if distribution == "uniform" then return assert.equal(there:bytes(), here:bytes()) end
      local expected, tolerance = there:totable(), dtype == "float64" and 1e-13
        or math.max(1e-5, 8 * 2.0 ^ -floats[dtype])
      for i, x in ipairs(here:totable()) do assert.near(expected[i], x, tolerance) end
    end)
  end)

  it("is ordered across streams", function()
    local rng, b = gpu.random(1), gpu.empty({8, 64}, "uint32")
    for row = 1, 8 do gpu.use(gpu.stream(), function() rng:uniform(b:at(row)) end) end
    assert.equal(draw("uniform", 512, "uint32"):bytes(), b:bytes())
  end)

  it("takes its seed from the system if given none", function()
    assert.are_not.same(words(gpu.random(), 4), words(gpu.random(), 4))
  end)

  it("reaches past 2^32 elements #huge", function()
    support.only_on "cuda"
    local b = draw("uniform", (1 << 32) + 21, "uint8")
    for _, first in ipairs {1 << 31, 1 << 32} do
      local expected = draw("uniform", 21, "uint8", 1, {offset = first // 16})
      assert.equal(expected:bytes(), b:narrow(first + 1, 21):bytes())
    end
  end)

  it("refuses what it cannot do, and stays where it was", function()
    local rng = gpu.random(1)
    raises(function() rng:normal(gpu.empty(4, "int32")) end, "floats", "int32")
    raises(function() rng:uniform(gpu.empty(4, "complex64")) end, "complex64", "float32")
    raises(function() rng:uniform(4) end, "Buffer")
    raises(function() rng:uniform(gpu.empty(4), 0, 10) end, "only a buffer")
    raises(function() rng:uniform(gpu.empty(4, {device = support.other_device})) end,
      "generator", support.other_device.name)
    raises(function() rng:seed(1.5) end, "seed", "1.5")
    raises(function() rng:seed() end, "seed")
    raises(function() rng:seed(2, {ofset = 1}) end, "offset")
    raises(function() gpu.random "1" end, "seed", "string")
    raises(function() gpu.random(gpu.param("seed", 1)) end, "rng:seed")
    assert.same(words(gpu.random(1), 4), words(rng, 4))
  end)
end)

describe("uniform", function()
  it("gives integers of every width the generator's bits", function()
    local bits = draw("uniform", 64, "uint32"):bytes()
    for _, dtype in ipairs(integers) do
      assert.equal(bits, draw("uniform", 2048 // dtype:match "%d+", dtype):bytes())
    end
    local low_bits = bits:gsub(".", function(byte) return string.char(byte:byte() & 1) end)
    assert.equal(low_bits, draw("uniform", 256, "bool"):bytes())
  end)

  for dtype, digits in pairs(floats) do
    it("gives " .. dtype .. " the leading bits, exactly, and so stays below 1", function()
      local width = tonumber(dtype:match "%d+")
      local bits = draw("uniform", 20000, "int" .. width):totable()
      local values = draw("uniform", 20000, dtype):totable()
      for i, x in ipairs(values) do
        assert(x == (bits[i] << 64 - width >> 64 - digits) / 2 ^ digits and x < 1)
      end
      assert.near(1 / 2, moment(values, 1), 0.01)
      assert.near(1 / 3, moment(values, 2), 0.01)
    end)
  end
end)

describe("normal", function()
  for dtype in pairs(floats) do
    it("has the moments of a standard normal in " .. dtype, function()
      local values, neighbours = draw("normal", 1e5, dtype):totable(), {}
      for power, expected in ipairs {0, 1, 0, 3} do
        assert.near(expected, moment(values, power), 0.01 * power ^ 2)
      end
      for i = 2, #values do neighbours[i - 1] = values[i - 1] * values[i] end
      assert.near(0, moment(neighbours, 1), 0.015)
    end)
  end
end)

describe("a graph that draws", function()
  it("draws anew on each replay, and the same again after reseeding", function()
    local rng, b = gpu.random(5), gpu.zeros(4, "uint32")
    local g = gpu.graph(function() rng:uniform(b) end)
    local function replay()
      g:replay()
      return b:totable()
    end
    local first, second = replay(), replay()
    assert.are_not.same(first, second)
    rng:seed(5)
    assert.same({first, second}, {replay(), replay()})
    assert.same({1, 1}, {#g.nodes, g:stats().launched_nodes})
  end)

  it("neither restores nor loses a generator made while it records", function()
    local b = gpu.zeros(4, "uint32")
    local g = gpu.graph(function()
      local rng <close> = gpu.random(5)
      rng:uniform(b)
    end)
    support.collect()
    g:replay(3)
    holds(b, words(gpu.random(5, {offset = 2}), 4))
    assert.equal(1, #g.nodes)
  end)

  it("draws anew on each pass of a loop", function()
    local rng, b = gpu.random(5), gpu.zeros(1e5, "uint32")
    gpu.while_(gpu.full(1, 1), function() rng:uniform(b) end, {max = 10})
    holds(b:narrow(1, 4), words(gpu.random(5, {offset = 9 * 25000}), 4))
  end)

  it("records a seed as a node, which takes a param", function()
    local rng, b = gpu.random(0), gpu.zeros(4, "uint32")
    local g = gpu.graph(function() rng:seed(gpu.param("seed", 1) + 10):uniform(b) end)
    g:replay(2)
    holds(b, words(gpu.random(11), 4))
    raises(function() g:set {seed = 0.5} end, "seed", "whole number")
    g:replay {seed = 2}
    holds(b, words(gpu.random(12), 4))
    assert.same({"seed", "uniform"}, {g.nodes[1].kind, g.nodes[2].kind})
    assert.equal(1, g:stats().instantiations)
  end)

  it("follows a buffer param, and edits", function()
    local rng, first, second = gpu.random(1), gpu.zeros(4), gpu.zeros(4)
    local g = gpu.graph(function() rng:seed(1):normal(gpu.param("b", first)) end)
    g:replay {b = second}
    holds(first, {0, 0, 0, 0})
    holds(second, draw("normal", 4):totable())
    local wide = gpu.zeros(9, "float64")
    raises(function() g.nodes[2]:set {buffer = gpu.zeros(1, "int8")} end, "floats")
    g.nodes[2]:set {buffer = wide}
    g:replay()
    holds(wide, draw("normal", 9, "float64"):totable())
  end)

  it("orders the draws of one generator, and leaves two generators apart", function()
    local one, other = gpu.random(1), gpu.random(2)
    support.has_edges(gpu.graph(function()
      one:uniform(gpu.empty(4))
      other:uniform(gpu.empty(4))
      one:normal(gpu.empty(4))
    end), {{}, {}, {1}})
  end)
end)

-- Asserts that counts are within 5 standard deviations of what their odds make likely.
local function fits_odds(counts, odds, total)
  assert.equal(#odds, #counts)
  for i, p in ipairs(odds) do
    assert.near(total * p, counts[i], 5 * math.sqrt(total * p * (1 - p)))
  end
end

local function tally(b, bin_of, bins)
  local counts = {}
  for i = 1, bins do counts[i] = 0 end
  for _, x in ipairs(b:totable()) do counts[bin_of(x)] = counts[bin_of(x)] + 1 end
  return counts
end

describe("rng:integers", function()
  it("includes both ends, and gives the same numbers in each dtype", function()
    local dice = gpu.random(1):integers(gpu.empty(30001, "int64"), 1, 5)
    fits_odds(tally(dice, math.abs, 5), {0.2, 0.2, 0.2, 0.2, 0.2}, #dice)
    for _, dtype in ipairs(integers) do
      holds(gpu.random(1):integers(gpu.empty(9, dtype), 1, 5), dice:slice(1, 9):totable())
    end
    holds(gpu.random(1):integers(gpu.empty(2, "int8"), -128, -128), {-128, -128})
  end)

  -- With 3 * 2^62 values, a remainder would favour the first third, and a product every third one.
  it("has no bias where the range nearly fills 64 bits", function()
    local b = gpu.random(2):integers(gpu.empty(30000, "int64"), math.mininteger, (1 << 62) - 1)
    local thirds = {1 / 3, 1 / 3, 1 / 3}
    fits_odds(tally(b, function(x) return x // (1 << 62) + 3 end, 3), thirds, #b)
    fits_odds(tally(b, function(x) return x % 3 + 1 end, 3), thirds, #b)
    assert.same(draw("uniform", 5, "uint64"):totable(),
      gpu.random(1):integers(gpu.empty(5, "uint64"), 0, -1):totable())
  end)

  it("moves the counter by one for each two elements, in a loop too, and follows params", function()
    local rng, b, flag = gpu.random(3), gpu.zeros(10, "int32"), gpu.full(1, 1, "int32")
    local g = gpu.graph(function()
      gpu.while_(flag, function()
        rng:integers(b[{{1, -1, 2}}], gpu.param("low", 0), gpu.param("high", 9))
      end, {max = 2})
    end)
    g:replay()
    g:replay {low = -1000, high = 1000}
    holds(b[{{1, -1, 2}}],
      gpu.random(3, {offset = 9}):integers(gpu.empty(5, "int32"), -1000, 1000):totable())
    raises(function() g:replay {high = -1001} end, "'low', -1000, is above 'high', -1001")
  end)

  it("refuses ends that the dtype cannot hold, and a buffer of floats", function()
    local rng, b = gpu.random(1), gpu.empty(2, "uint8")
    raises(function() rng:integers(b, 0, 256) end, "'high'", "256", "uint8")
    raises(function() rng:integers(b, -1, 5) end, "'low'", "-1")
    raises(function() rng:integers(b, 0.5, 5) end, "'low'", "0.5")
    raises(function() rng:integers(b, 0, b) end, "'high' must be a number")
    raises(function() rng:integers(gpu.empty(2), 0, 1) end, "integers", "float32")
  end)
end)

describe("rng:categorical", function()
  it("draws each index as often as its softmax says, and never one of -inf", function()
    local logits = gpu.buffer {1000 + math.log(6), -math.huge, 1000, 1000 + math.log(3)}
    local drawn = gpu.random(1):categorical(logits:broadcast {20000, 4})
    assert.same({"int64", {20000}}, {drawn.dtype, drawn.shape})
    fits_odds(tally(drawn, function(i) return i + 1 end, 4), {0.6, 0, 0.1, 0.3}, #drawn)
  end)

  it("draws in a loop what it does at once, and moves on even if nothing reads it", function()
    local logits, rng = gpu.zeros {3, 1000}, gpu.random(4)
    for _ = 1, 3 do rng:categorical(logits) end
    local expected = rng:categorical(logits):totable()
    local y, flag = gpu.empty(3, "int64"), gpu.full(1, 1, "int32")
    rng:seed(4)
    gpu.while_(flag, function()
      rng:categorical(logits)
      y:assign(rng:categorical(logits))
    end, {max = 2})
    holds(y, expected)
  end)

  it("refuses logits that give no choice, or are no floats", function()
    local rng = gpu.random(1)
    assert.same({0}, rng:categorical(gpu.empty {0, 2}).shape)
    raises(function() rng:categorical(gpu.empty {2, 0}) end, "categorical", "float32[2, 0]")
    raises(function() rng:categorical(gpu.empty(2, "int32")) end, "floats", "int32[2]")
    raises(function() rng:categorical(gpu.zeros(2):to(support.other_device)) end, "mixes devices")
  end)
end)
