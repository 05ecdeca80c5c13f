local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local REAL_DTYPES = {"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32",
  "uint64", "float16", "bfloat16", "float32", "float64"}

local function axpy(a, x, y, z) return gpu.map("z = a*x + y", {a = a, x = x, y = y, z = z}) end

describe("gpu.map", function()
  it("covers every length and alignment, and nothing beside", function()
    local size = 5000
    local x, y = gpu.arange(size), gpu.full(size, 1)
    for _, n in ipairs {0, 2, 3, 1023, 1024, 1025, 4097} do
      for first = 1, 5 do
        local z, expected = gpu.zeros(size), {}
        axpy(2.0, x:narrow(first, n), y:narrow(1, n), z:narrow(first, n))
        for i = 1, size do expected[i] = i >= first and i < first + n and 2 * i - 1 or 0 end
        assert.equal(string.pack(("f"):rep(size), table.unpack(expected)), z:bytes())
      end
    end
  end)

  it("covers a length at which blocks take several tiles", function()
    local n = (1 << 20) + 1029
    local z = gpu.zeros(n)
    axpy(2.0, gpu.arange(n), gpu.full(n, 1), z)
    assert.equal(0, gpu.reduce("sum", "z != 2 * i + 1", {z = z}):item())
  end)

  it("reads and writes every real dtype", function()
    local n, operands, statements = 4096 + 7, {}, {}
    for _, dtype in ipairs(REAL_DTYPES) do
      operands["v_" .. dtype] = gpu.full(n, dtype == "bool" and 0 or 3, dtype)
      table.insert(statements, ("v_%s += i %% 100;"):format(dtype))
    end
    gpu.map(table.concat(statements), operands)
    for _, dtype in ipairs(REAL_DTYPES) do
      local expected = {}
      for i = 0, n - 1 do
        if dtype == "bool" then expected[i + 1] = i % 100 > 0 else expected[i + 1] = 3 + i % 100 end
      end
      holds(operands["v_" .. dtype], expected)
    end
  end)

  it("converts all halves exactly, and rounds each assignment to even", function()
    for _, dtype in ipairs {"float16", "bfloat16"} do
      local all, wide = gpu.arange(65536, "uint16"):view(dtype), gpu.empty(65536)
      local between, rounded = gpu.empty(65536), gpu.empty(65536, dtype)
      gpu.map("wide = all; between = wide * (1 + (i % 9) / 2048.f); rounded = between",
        {all = all, wide = wide, between = between, rounded = rounded})
      local expected, actual = gpu.buffer(between:totable(), dtype):totable(), rounded:totable()
      local halves, floats = all:totable(), wide:totable()
      for i = 1, 65536 do
        assert(halves[i] == floats[i] or halves[i] ~= halves[i] and floats[i] ~= floats[i], i)
        assert(expected[i] == actual[i] or expected[i] ~= expected[i] and actual[i] ~= actual[i], i)
      end
    end
    local h, y = gpu.zeros(2, "float16"), gpu.zeros(2)
    gpu.map("h = 2049; y = h", {h = h, y = y})
    holds(y, {2048, 2048})
  end)

  it("takes locals, branches, several outputs and a scalar on the device", function()
    local x, low, high = gpu.buffer {1, 2, 3, 4}, gpu.full(4, -1), gpu.zeros(4, "int32")
    gpu.map([[
      float t = x * scale; // x = 0 here is only a comment
      if (t < 25) low = t; else high++;
      if (x == 4) return;
      high += 10;
    ]], {x = x, scale = gpu.buffer {10}, low = low, high = high, unused = gpu.zeros(7)})
    holds(low, {10, 20, -1, -1})
    holds(high, {10, 10, 11, 1})
    holds(x, {1, 2, 3, 4})
  end)

  it("passes integers as int64, and floats as the widest float of the buffers", function()
    local function size_of(a, dtype)
      local z = gpu.zeros(1, dtype)
      gpu.map("z = sizeof a", {a = a, z = z})
      return z:item()
    end
    assert.same({8, 4, 4, 8, 8}, {size_of(1, "float32"), size_of(0.5, "float16"),
      size_of(0.5, "float32"), size_of(0.5, "float64"), size_of(0.5, "int32")})
    local z = gpu.zeros(1, "int64")
    gpu.map("z = a + 1", {a = math.maxinteger - 1, z = z})
    assert.equal(math.maxinteger, z:item())
  end)

  it("does not contract a product and a sum", function()
    local x, z = gpu.full(2, 1 + 2 ^ -12), gpu.zeros(2)
    axpy(1 + 2 ^ -12, x, gpu.full(2, -1), z)
    holds(z, {2 ^ -11, 2 ^ -11})
  end)

  it("lets an output be the same memory as an input, but not part of it", function()
    local x = gpu.buffer {1, 2, 3, 4}
    axpy(2.0, x, x, x)
    holds(x, {3, 6, 9, 12})
    raises(function() axpy(2.0, x:slice(1, 3), x:slice(1, 3), x:slice(2, 4)) end, "overlaps", "'z'")
    raises(function() axpy(x:slice(2, 2), x, x, x) end, "overlaps", "'a'")
    holds(x, {3, 6, 9, 12})
  end)

  it("is a node that follows params and edits", function()
    local x, y, z = gpu.buffer {1, 2}, gpu.buffer {10, 20}, gpu.zeros(2)
    local node
    local g = gpu.graph(function() node = axpy(gpu.param("a", 2.0), gpu.param("x", x), y, z) end)
    assert.equal("map", node.kind)
    holds(z, {0, 0})
    g:replay {a = 3}
    holds(z, {13, 26})
    g:replay {x = gpu.buffer {5, 6}, a = 0.5}
    holds(z, {12.5, 23})
    node:set {y = gpu.zeros(2)}
    g:replay()
    holds(z, {2.5, 3})
    assert.equal(1, g:stats().instantiations)
  end)

  it("holds a param to the kind of its first value", function()
    local z = gpu.zeros(2)
    local g = gpu.graph(function() gpu.map("z = n / 2", {n = gpu.param("n", 5), z = z}) end)
    raises(function() g:replay {n = 2.5} end, "'n'", "whole")
    g:replay {n = 7.0}
    holds(z, {3, 3})
  end)

  it("reports a mistake against the user's text, as it is recorded too", function()
    local operands = {x = gpu.zeros(2), z = gpu.zeros(2)}
    local function mistake() gpu.map("z = x;\nz += nope;", operands) end
    local message = raises(mistake, "map:2", "nope")
    assert.is_nil(message:find "gg_")
    local g = gpu.graph(function() raises(mistake, "map:2", "nope") end)
    assert.equal(0, #g.nodes)
    raises(function() gpu.map("z = (x", operands) end, "'('")
    raises(function() gpu.map("float z = x", operands) end, "map:1")
  end)

  it("refuses operands that do not fit", function()
    local x, z = gpu.zeros(3), gpu.zeros(4)
    raises(function() axpy(1, x, z, z) end, "'x'", "3", "4")
    raises(function() axpy(1, z, z, gpu.zeros(1)) end, "lengths")
    raises(function() axpy(1, z, z, 0) end, "'z'", "buffer")
    raises(function() axpy("2", z, z, z) end, "'a'", "number")
    raises(function() axpy(1, gpu.zeros(4, "complex64"), z, z) end, "complex")
    raises(function() axpy(1, z:to(support.other_device), z, z) end, "mixes devices")
    raises(function() gpu.map("w = x", {x = x}) end, "no output", "'w'")
    raises(function() gpu.map("x = i", {x = x, i = 1}) end, "'i'", "index")
  end)
end)
