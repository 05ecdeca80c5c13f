local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local function ints(values, dtype) return gpu.buffer(values, dtype or "int32") end

local function list(n, fn)
  local made = {}
  for i = 1, n do made[i] = fn(i) end
  return made
end

local function random_indices(n, bound)
  return list(n, function() return math.random(bound) - 1 end)
end

local ways = {
  ["at once"] = function(fn) fn() end,
  recorded = function(fn) gpu.graph(fn):replay() end,
}

-- Puts `n` random indices into [outer, bound, inner] along the middle axis, and into a Lua table.
local function check_against_model(run, n, outer, bound, inner, add)
  local indices = random_indices(n, bound)
  local values = list(outer * n * inner, function() return math.random(-99, 99) end)
  local expected = list(outer * bound * inner, function(i) return i end)
  local b, at = ints(expected), ints(indices)
  local from = ints(values):reshape {outer, n, inner}
  run(function() b:reshape {outer, bound, inner}:put(at, from, {axis = 2, add = add}) end)
  for o = 0, outer - 1 do
    for p, index in ipairs(indices) do
      for c = 1, inner do
        local to = (o * bound + index) * inner + c
        expected[to] = (add and expected[to] or 0) + values[(o * n + p - 1) * inner + c]
      end
    end
  end
  assert(b:bytes() == ints(expected):bytes(), ("%d indices into %d differ"):format(n, bound))
end

describe("b:put", function()
  before_each(function() math.randomseed(16) end)

  it("stores rows, returns b, and is undone by take", function()
    local b, at, rows = gpu.zeros {3, 2}, ints {2, 0}, gpu.buffer {{1, 2}, {3, 4}}
    assert.equal(b, b:put(at, rows))
    holds(b, {{3, 4}, {0, 0}, {1, 2}})
    holds(b:take(at), {{1, 2}, {3, 4}})
  end)

  for how, run in pairs(ways) do
    for _, add in ipairs {false, true} do
      it((add and "adds up" or "keeps the last of") .. " equal indices, " .. how, function()
        for _, case in ipairs {{1, 2, 5, 3}, {64, 2, 9, 3}, {65, 2, 9, 3}, {1024, 1, 1, 2},
          {1025, 3, 256, 1}, {3000, 1, 512, 2}, {33000, 1, 3, 1}, {5000, 1, 300000, 1}} do
          check_against_model(run, case[1], case[2], case[3], case[4], add)
        end
      end)
    end

    it("reads values and indices that overlap b before it writes, " .. how, function()
      for _, n in ipairs {4, 200} do
        local up = list(n, function(i) return i - 1 end)
        local down = list(n, function(i) return n - i end)
        local b, c, at = ints(up), ints(down), ints(down)
        run(function()
          b:put(at, b)
          c:put(c, c)
        end)
        holds(b, down)
        holds(c, up)
      end
    end)
  end

  it("broadcasts and converts numbers and buffers", function()
    local b, at = gpu.zeros {2, 3}, ints {2, 0}
    holds(b:put(at, 7, {axis = -1}), {{7, 0, 7}, {7, 0, 7}})
    holds(b:put(at, ints {{1}, {2}}, {axis = 2, add = true}), {{8, 0, 8}, {9, 0, 9}})
    holds(b:put(ints {1}:reshape {}, gpu.buffer {1, 2, 3}), {{8, 0, 8}, {1, 2, 3}})
    holds(b:put(gpu.empty(0, "int32"), 1), {{8, 0, 8}, {1, 2, 3}})
  end)

  it("takes indices of every integer dtype", function()
    for dtype in ("int8 int16 int32 int64 uint8 uint16 uint32 uint64"):gmatch "%S+" do
      holds(gpu.zeros(3):put(ints({2, 0}, dtype), gpu.buffer {5, 6}), {6, 0, 5})
    end
    assert.equal(1, gpu.zeros(256):put(ints({255}, "uint8"), 1)[256])
  end)

  it("follows the strides of all three views", function()
    for _, n in ipairs {2, 50} do
      local whole = gpu.zeros({3, 4 * n}, "int32")
      local b = whole[{{}, {1, -1, 2}}]:transpose():flip(1)
      local at = gpu.arange(2 * n, "int32"):reshape {2, n}:transpose()
      local values = gpu.arange(6 * n, "int32"):reshape {3, 2, n}:permute {3, 2, 1}
      b:put(at, values):put(at, values, {add = true})
      holds(whole, list(3, function(row)
        return list(4 * n, function(i) return i % 2 * 2 * (row * 2 * n - (i + 1) // 2) end)
      end))
    end
  end)

  it("follows views with many axes that do not merge", function()
    local b = gpu.zeros({2, 2, 2, 2}, "int32")
    b:permute {1, 4, 3, 2}:put(ints {1}, gpu.arange(8, "int32"):reshape {2, 2, 2})
    holds(b:at(2), {{{0, 4}, {2, 6}}, {{1, 5}, {3, 7}}})
  end)

  it("adds halves as floats, wraps integers, and takes booleans and complex numbers", function()
    local many = gpu.zeros(4096, "int32")
    holds(gpu.zeros(1, "float16"):put(many, 1, {add = true}), {4096})
    holds(ints({100}, "int8"):put(many:narrow(1, 2), 100, {add = true}), {44})
    holds(gpu.zeros(2, "bool"):put(many, true, {add = true}), {true, false})
    assert.same({4096, -8192}, gpu.zeros(1, "complex128"):put(many, {1, -2}, {add = true}):item())
  end)

  it("adds floats to the same bits every time, at once or recorded", function()
    local n = 20000
    local at, values = ints(random_indices(n, 5)), gpu.empty {n, 3}
    gpu.random(1):normal(values)
    local first, b = gpu.zeros {5, 3}:put(at, values, {add = true}):bytes(), gpu.empty {5, 3}
    local g = gpu.graph(function() b:fill(0):put(at, values, {add = true}) end)
    for _ = 1, 3 do
      g:replay()
      assert(first == b:bytes())
    end
  end)

  it("writes one position of a cache in one launch, with no temporary", function()
    local cache, at, row = gpu.zeros {2, 1024, 4}, ints {1000}, gpu.full({2, 1, 4}, 3)
    local g = gpu.graph(function() cache:put(at, row, {axis = 2}) end)
    g:replay()
    assert.same({1, "put"}, {#g.nodes, g.nodes[1].kind})
    holds(cache[{2, {1000, 1002}, 4}], {0, 3, 0})
  end)

  it("follows params, even once they overlap", function()
    for _, n in ipairs {2, 100} do
      local first, second = gpu.zeros(n, "int32"), gpu.arange(n, "int32")
      local at = ints(list(n, function(i) return n - i end))
      local g = gpu.graph(function()
        gpu.param("b", first):put(gpu.param("at", at), gpu.param("v", second))
          :put(at, gpu.param("a", 0), {add = true})
      end)
      g:replay()
      g:replay {b = second, a = 10}
      assert.same({n - 1, 0, n + 9, 10}, {first[1], first[n], second[1], second[n]})
    end
  end)

  it("can be edited, and refuses an edit that does not fit", function()
    local b, other, at = gpu.zeros(3), gpu.zeros(4), ints {0}
    local g = gpu.graph(function() b:put(at, 1) end)
    local node = g.nodes[1]
    g:replay()
    node:set {buffer = other, indices = ints {3, 1}, values = gpu.buffer {5, 6}}
    raises(function() node:set {indices = gpu.zeros(65, "int32")} end, "at most 64", "int32[65]")
    raises(function() node:set {values = ints {1, 2}} end, "float32", "int32[2]")
    raises(function() node:set {values = other:narrow(1, 2)} end, "'values' overlaps")
    raises(function() node:set {buffer = 1} end, "'buffer' must be a buffer")
    g:replay()
    holds(b, {1, 0, 0})
    holds(other, {0, 6, 0, 5})
  end)

  it("can have its many indices edited, and its values", function()
    local b, zeros = gpu.zeros(2), gpu.zeros(100, "int32")
    local g = gpu.graph(function() b:put(zeros, 1, {add = true}) end)
    g:replay()
    for _, node in ipairs(g.nodes) do
      if node.args.indices then node:set {indices = gpu.full(100, 1, "int8")} end
      if node.args.values then node:set {values = 2} end
    end
    raises(function() g.nodes[1]:set {indices = zeros:narrow(1, 99)} end, "[100]", "int32[99]")
    g:replay()
    holds(b, {100, 200})
  end)

  it("takes temporaries, and goes into one, in each pass of a loop", function()
    local total, labels, flag = gpu.zeros(2), ints(list(99, function(i) return i % 2 end)), ints {1}
    gpu.while_(flag, function()
      total:assign((total + 1):put(1 - labels, labels * 2, {add = true}))
    end, {max = 3})
    holds(total, {303, 3})
  end)

  it("reaches past 2^31 elements #huge", function()
    local size = (1 << 31) + 4096
    local b <close> = gpu.empty(size, "uint8")
    local far = list(100, function(i) return size - i end)
    b:put(ints(far, "int64"), gpu.arange(100, "uint8"))
    b:put(ints(far, "uint32"), 1, {add = true})
    b:reshape {-1, 4096}:put(ints {1 << 19}, 100, {add = true})
    holds(b:take(ints(far, "int64")), list(100, function(i) return 100 + i end))
  end)

  it("refuses what does not fit, and says why", function()
    local b, at = gpu.zeros {3, 2}, ints {0, 1}
    raises(function() b:put(at, gpu.zeros(3)) end, "put", "float32[3]", "[2, 2]")
    raises(function() b:put(gpu.zeros(2), 1) end, "must be integers", "float32[2]")
    raises(function() b:put(at, 1, {axis = 3}) end, "axis", "float32[3, 2]")
    raises(function() b:put(at, "one") end, "'values'")
    raises(function() b:put(at, 1, {add = 1}) end, "'add'")
    raises(function() b:put(at, gpu.zeros(2, "complex64")) end, "put", "complex")
    raises(function() at:put(at, 0.5) end, "put", "0.5")
    raises(function() b:broadcast {2, 3, 2}:put(at, 1) end, "repeat")
    raises(function() b:put(at:to(support.other_device), 1) end, "mixes devices")
  end)
end)
