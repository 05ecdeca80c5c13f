-- b:assign, and the views, broadcasts and subscripts of gpu.map.
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

describe("b:assign", function()
  it("names both sides and their devices if those differ, as an operator does", function()
    local here, there = gpu.zeros(3), gpu.zeros(1, {device = support.other_device})
    raises(function() here:assign(there) end, "assign mixes devices", "float32[3]", "float32[1]")
    raises(function() return here + there end, "add mixes devices", "float32[3]", "float32[1]")
  end)

  it("broadcasts and converts a buffer, a table or a number, and returns b", function()
    local b = gpu.zeros({2, 3}, "int32")
    assert.equal(b, b:assign(gpu.buffer {{1.5}, {-2.5}}))
    holds(b, {{1, 1, 1}, {-2, -2, -2}})
    holds(b:assign {4, 5, 6}, {{4, 5, 6}, {4, 5, 6}})
    b[{{}, {1, -1, 2}}] = 0
    holds(b, {{0, 5, 0}, {0, 5, 0}})
  end)

  local overlaps = {
    {"a later part", function(x) x:slice(2):assign(x:slice(1, -2)) end,
      function(i) return math.max(i - 1, 0) end},
    {"its reverse", function(x) x:assign(x:flip()) end, function(i) return 4899 - i end},
    {"its transpose", function(x) x:reshape {70, 70}:assign(x:reshape {70, 70}:transpose()) end,
      function(i) return i % 70 * 70 + i // 70 end},
    {"a sum with one of its elements", function(x) x:assign(x + x:at(2)) end,
      function(i) return i + 1 end},
  }
  for _, case in ipairs(overlaps) do
    local what, assign, element = table.unpack(case)
    it("reads all before it writes, with " .. what, function()
      local x, y, expected = gpu.arange(4900), gpu.arange(4900), {}
      for i = 1, #x do expected[i] = element(i - 1) end
      assign(x)
      holds(x, expected)
      gpu.graph(function() assign(y) end):replay()
      holds(y, expected)
    end)
  end

  it("stays right when a param comes to overlap", function()
    local x = gpu.arange(5000)
    local g = gpu.graph(function() x:slice(2):assign(gpu.param("from", gpu.zeros(4999))) end)
    g:replay {from = x:slice(1, -2)}
    assert.equal(gpu.arange(4999):bytes(), x:slice(2):bytes())
  end)

  it("refuses what does not fit", function()
    local b = gpu.zeros {2, 3}
    raises(function() b:assign(gpu.zeros {3, 2}) end, "broadcast", "[3, 2]", "[2, 3]")
    raises(function() b:assign(gpu.zeros(3, "complex64")) end, "float32", "complex")
    raises(function() b:assign "1" end, "assign", "string")
    raises(function() gpu.zeros(2, "uint8"):assign(300) end, "300", "uint8")
    raises(function() gpu.zeros(3):broadcast {2, 3}:assign(b) end, "[2, 3]", "repeat")
  end)
end)

describe("an operand of gpu.map", function()
  it("pairs up in row-major order if it has as many elements, and else broadcasts", function()
    local z = gpu.zeros {2, 3}
    gpu.map("z = x + y", {z = z, x = gpu.buffer {{10}, {20}}, y = gpu.buffer {1, 2, 3}})
    holds(z, {{11, 12, 13}, {21, 22, 23}})
    gpu.map("z = x", {z = z, x = gpu.arange(6):reshape {2, 3}:transpose()})
    holds(z, {{0, 3, 1}, {4, 2, 5}})
    raises(function() gpu.map("z = x", {z = z, x = gpu.zeros(2)}) end, "'x'", "[2]", "[2, 3]")
    raises(function() gpu.map("z = 1; w = 2", {z = z, w = gpu.zeros(3)}) end, "'w'", "output")
  end)

  it("may be a channel of an image that the map also writes", function()
    local image = gpu.buffer {{1, 2, 0}, {3, 4, 0}}
    gpu.map("b = r + g; r = -r", {r = image[{{}, 1}], g = image[{{}, 2}], b = image[{{}, 3}]})
    holds(image, {{-1, 2, 3}, {-3, 4, 7}})
  end)

  it("is a whole array if it is subscripted", function()
    local lut, x, y = gpu.buffer {10, 20, 30}, gpu.buffer({2, 0, 0, 1}, "uint8"), gpu.zeros(4)
    gpu.map("y = lut[x]", {y = y, lut = lut:flip(), x = x})
    holds(y, {10, 30, 30, 20})
    holds(gpu.reduce("sum", "lut[x]", {lut = lut, x = x}), {70})
    raises(function() gpu.map("y = y[x]", {y = y, x = x}) end, "'y'", "subscripted")
    raises(function() gpu.map("y = lut[x]", {y = y, lut = y:slice(2), x = x}) end, "overlaps")
    raises(function() gpu.map("y = lut[x]", {y = y, lut = 1, x = x}) end, "'lut'", "buffer")
    raises(function()
      gpu.map("y = lut[x]", {y = y, lut = lut:slice(-1, 2, -1), x = x})
      gpu.sync()
    end, "index 2", "out of range", "float32[2]")
  end)

  it("may be subscripted though it is an empty temporary", function()
    local empty, indices, y = gpu.zeros {0, 3}, gpu.zeros(2, "int32"), gpu.zeros {2, 3}
    local g = gpu.graph(function() y:assign((empty + 1):take(indices)) end)
    raises(function()
      g:replay()
      gpu.sync()
    end, "index 0", "out of range", "[0, 3]")
  end)
end)
