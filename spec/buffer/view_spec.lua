-- Making views. view_use_spec.lua has what takes them.
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

-- Each element is its own offset.
local function counting(...)
  local count = 1
  for _, size in ipairs {...} do count = count * size end
  return gpu.arange(count, "int32"):reshape {...}
end

local function ones(rank)
  local shape = {}
  for i = 1, rank do shape[i] = 1 end
  return shape
end

describe("a subscript", function()
  it("takes a position or a slice of each axis", function()
    local b = counting(3, 4)
    holds(b[{2}], {4, 5, 6, 7})
    holds(b[{{}, -1}], {3, 7, 11})
    holds(b[{{2}, {2, 3}}], {{5, 6}, {9, 10}})
    holds(b[{{1, -1, 2}, {-1, 1, -3}}], {{3, 0}, {11, 8}})
    holds(b[{1, {[3] = -2}}], {3, 1})
    holds(b[{{nil, 2}, 1}], {0, 4})
    assert.same({{}, 6}, {b[{2, 3}].shape, b[{2, 3}]:item()})
    assert.same(b:totable(), b[{}]:totable())
  end)

  it("assigns a number, a table or a buffer", function()
    local b = counting(3, 4)
    b[{{}, 1}] = -1
    b[{{2, 3}, {-1, 3, -1}}] = {20, 30}
    b[{1, {2}}] = b[{1, {1, 3}}]
    holds(b, {{-1, -1, 1, 2}, {-1, 5, 30, 20}, {-1, 9, 30, 20}})
  end)

  it("names the axis and the whole shape when it is out of range", function()
    local b = counting(3, 4)
    raises(function() return b[{4, 1}] end, "position 4", "1..3", "axis 1 of int32[3, 4]")
    raises(function() return b[{{1, 2}, {2, 5}}] end, "2..5", "1..4", "axis 2 of int32[3, 4]")
    raises(function() return b[{0}] end, "position 0")
    raises(function() return b[{{3, 1}}] end, "3..1")
    raises(function() return b[{{1, 3, -1}}] end, "1..3 backwards")
    raises(function() return b[{{1, 3, 0}}] end, "step", "cannot be 0")
    raises(function() return b[{1, 1, 1}] end, "int32[3, 4] has no axis 3")
    raises(function() return b[ones(40)] end, "too many positions")
  end)

  it("refuses what is no position", function()
    local b = counting(3, 4)
    raises(function() return b[{1.5}] end, "whole number", "1.5")
    raises(function() return b[{"1"}] end, "must be a number", "string")
    raises(function() return b[{{1, 2, 1, 1}}] end, "{first, last, step}")
    raises(function() return b[{{step = 2}}] end, "{first, last, step}")
    raises(function() return b[{b}] end, "b:take")
    raises(function() return b[{axis = 2}] end, "subscripts")
  end)
end)

describe("at, slice and narrow", function()
  it("work along any axis", function()
    local b = counting(2, 3, 2)
    holds(b:at(2, 3), {10, 11})
    holds(b:at(2, {axis = -1}), {{1, 3, 5}, {7, 9, 11}})
    holds(b:at(-1, 1, {axis = 2}), {4, 10})
    holds(b:at(1):slice(2, {axis = 2}), {{1}, {3}, {5}})
    holds(b:at(1):slice(3, 1, -2), {{4, 5}, {0, 1}})
    holds(b:slice(1, 3, 2, {axis = 2}):at(2), {{6, 7}, {10, 11}})
    holds(b:narrow(-2, 2, {axis = 2}):at(1), {{2, 3}, {4, 5}})
  end)

  it("refuse a bad axis or position", function()
    local b = counting(2, 3)
    raises(function() b:at(1, {axis = 3}) end, "axis 3", "int32[2, 3]")
    raises(function() b:slice(1, {axis = 0}) end, "axis 0")
    raises(function() b:narrow(1, 1, {axis = math.mininteger}) end, "out of range")
    raises(function() b:at(1, 1, {axis = 2}) end, "has no axis 3")
    raises(function() b:narrow(3, 2, {axis = 2}) end, "1..3", "axis 2 of int32[2, 3]")
    raises(function() b:at() end, "a position", "nil")
    raises(function() b:at {axis = 2} end, "a position", "table")
    raises(function() b:slice() end, "first position", "nil")
    raises(function() b:at(1, 1):slice(1) end, "no dimensions")
  end)

  it("take the largest steps and refuse the largest positions", function()
    local b = counting(3, 2)
    holds(b:slice(2, 3, math.maxinteger), {{2, 3}})
    holds(b:slice(3, 1, math.mininteger), {{4, 5}})
    for _, far in ipairs {math.maxinteger, math.mininteger} do
      raises(function() b:at(far) end, "out of range")
      raises(function() b:slice(far) end, "out of range")
      raises(function() b:slice(1, far) end, "out of range")
      raises(function() b:slice(far, 1, -1) end, "out of range")
      raises(function() b:slice(gpu.param("i", far), 1) end, "out of range")
    end
  end)
end)

describe("a param as a position", function()
  -- A graph that copies the view, and a function that replays it and gives the copy's values.
  local function copying(make)
    local out
    local g = gpu.graph(function() out = make():clone() end)
    return function(params)
      g:replay(params)
      return out:totable()
    end, g
  end

  it("moves a view along several axes, and through a flip", function()
    local b = counting(3, 4, 2)
    local replay, g = copying(function()
      return b:flip(2)[{gpu.param("i", 1), {}, 2}]:narrow(gpu.param("j", 1), 2)
    end)
    assert.same({7, 5}, replay {})
    assert.same({19, 17}, replay {i = 3, j = 3})
    assert.same({13, 11}, replay {i = -2, j = 2})
    raises(function() g:set {j = 4} end, "out of range 1..4")
    raises(function() g:set {i = 1.5} end, "whole number")
    assert.same({13, 11}, replay {})
  end)

  it("moves a view of a buffer that is a param too", function()
    local replay = copying(function()
      return gpu.param("b", counting(2, 3)):at(gpu.param("j", 1), {axis = 2})
    end)
    assert.same({2, 5}, replay {j = 3})
    assert.same({7, 9}, replay {b = gpu.buffer({{0, 7, 0}, {0, 9, 0}}, "int32"), j = 2})
  end)

  it("moves a slice, which keeps its length", function()
    local b, i = counting(2, 8), gpu.param("i", 1)
    local forwards, g = copying(function() return b:slice(i, i + 2, 2, {axis = 2}) end)
    assert.same({{0, 2}, {8, 10}}, forwards {})
    assert.same({{5, 7}, {13, 15}}, forwards {i = 6})
    assert.same({{4, 6}, {12, 14}}, forwards {i = -4})
    raises(function() g:set {i = 7} end, "7..9", "1..8")
    local backwards = copying(function() return b[{2, {i + 3, i, -2}}] end)
    assert.same({14, 12}, backwards {i = 4})
    local _, open = copying(function() return b:at(1):slice(i) end)
    raises(function() open:set {i = 2} end, "7 positions", "recorded with 8", "length")
    raises(function() b:slice(1, 2, i) end, "step", "param")
  end)
end)

describe("transpose, permute and flip", function()
  it("reorder the axes without a copy", function()
    local b = counting(2, 3, 4)
    assert.same({{2, 4, 3}, {12, 1, 4}}, {b:transpose().shape, b:transpose().strides})
    assert.same({1, 4, 12}, b:transpose(1, -1).strides)
    assert.same({1, 12, 4}, b:permute {3, 1, -2}.strides)
    assert.same({{12, -4, 1}, {-12, -4, -1}}, {b:flip(2).strides, b:flip().strides})
    holds(counting(2, 3):transpose():flip(1), {{2, 5}, {1, 4}, {0, 3}})
    b:flip():transpose():set(1, 2, 3, -1)
    assert.equal(-1, b:get(2, 1, 3))
    assert.same({true, false, true}, {b.is_contiguous, b:flip().is_contiguous,
      b:flip():flip():transpose(2, 2).is_contiguous})
  end)

  it("refuse axes that do not fit", function()
    local b = counting(2, 3)
    raises(function() counting(3):transpose() end, "two axes", "int32[3]")
    raises(function() b:transpose(1) end, "two axes")
    raises(function() b:transpose(1, 3) end, "axis 3", "int32[2, 3]")
    raises(function() b:flip(-3) end, "axis -3")
    for _, axes in ipairs {{1}, {1, -2}, {1, 2, 1}} do
      raises(function() b:permute(axes) end, "each axis of int32[2, 3] once")
    end
    raises(function() b:permute(2) end, "table of axes")
  end)
end)

describe("broadcast and windows", function()
  it("repeat elements", function()
    holds(counting(2, 1):broadcast {2, 2, 3}:at(2), {{0, 0, 0}, {1, 1, 1}})
    holds(counting(5):windows(3), {{0, 1, 2}, {1, 2, 3}, {2, 3, 4}})
    holds(counting(2, 5):windows(2, {step = 3, axis = -1}), {{{0, 1}, {3, 4}}, {{5, 6}, {8, 9}}})
    holds(counting(3, 2):windows(2):at(2), {{2, 4}, {3, 5}})
    holds(counting(3):flip():windows(2, {step = math.maxinteger}), {{2, 1}})
  end)

  it("cannot be written by any route where they do", function()
    local b = gpu.zeros(4)
    for _, view in ipairs {b:broadcast {2, 4}, b:windows(2)} do
      local writes = {
        function() view[1] = 1 end,
        function() view:set(1, 1, 1) end,
        function() view[{}] = 1 end,
        function() view:fill(1) end,
        function() view:assign(gpu.zeros(1)) end,
        function() view:copy_from(gpu.zeros(#view)) end,
        function() view:copy_from(gpu.zeros(#view, {device = support.other_device})) end,
        function() view:copy_from(("\1"):rep(view.nbytes)) end,
        function() gpu.map("y = 1", {y = view}) end,
        function() gpu.random(1):uniform(view) end,
      }
      for i, write in ipairs(writes) do
        raises(write, "read-only", "elements repeat")
        if i > 2 then raises(function() gpu.graph(write) end, "elements repeat") end
      end
    end
    holds(b, {0, 0, 0, 0})
  end)

  it("can be written where they do not", function()
    local b = counting(6)
    b:windows(2, {step = 3}):copy_from {-1, -2, -3, -4}
    b:broadcast {5, 6}:at(4)[6] = 9
    holds(b, {-1, -2, 2, -3, -4, 9})
  end)

  it("refuse sizes that do not fit", function()
    local b = counting(2, 3)
    raises(function() b:broadcast {3, 3} end, "cannot broadcast int32[2, 3] to [3, 3]")
    raises(function() b:broadcast {3} end, "cannot broadcast")
    raises(function() b:broadcast {-1, 2, 3} end, "negative")
    raises(function() b:broadcast {1 << 40, 1 << 40, 2, 3} end, "too large")
    raises(function() b:windows(3) end, "window of 3", "1..2", "int32[2, 3]")
    raises(function() b:windows(0) end, "window of 0")
    raises(function() b:windows(1, {step = 0}) end, "at least 1")
    raises(function() counting(1):broadcast(1 << 50):windows(1 << 40) end, "too large")
  end)
end)

describe("reshape and view", function()
  it("keep gaps where no copy is needed", function()
    local crop = counting(4, 6):slice(1, 4, {axis = 2})
    assert.same({12, 6, 2, 1}, crop:reshape {2, 2, -1, 2}.strides)
    holds(counting(2, 4):slice(1, -1, 2, {axis = 2}):reshape(-1), {0, 2, 4, 6})
    holds(counting(2, 2):flip():reshape {1, 4}, {{3, 2, 1, 0}})
    assert.same({{4, 2}, {3, 1}}, {crop:view "int64".shape, crop:view "int64".strides})
    assert.same({24, 1}, crop:view "uint8".strides)
    holds(counting(2, 2):transpose():view "uint32", {{0, 2}, {1, 3}})
  end)

  it("refuse to copy, and name contiguous", function()
    local turned = counting(2, 4):transpose()
    raises(function() turned:reshape(8) end, "int32[4, 2]", "[1, 4]", "contiguous")
    raises(function() turned:view "uint8" end, "uint8", "contiguous")
    raises(function() counting(2, 3):slice(1, 2, {axis = 2}):view "int64" end, "contiguous")
    raises(function() turned:reshape(7) end, "8 elements are not 7")
    holds(turned:contiguous():reshape(8), {0, 4, 1, 5, 2, 6, 3, 7})
  end)
end)

describe("a view at the limits", function()
  it("may be empty", function()
    local b = counting(2, 3)
    for _, view in ipairs {b:slice(3), b[{{}, {1, 0}}]:flip(), b:slice(0, 1, -1):transpose(),
      b:narrow(4, 0, {axis = 2}):at(2), counting(1):broadcast {0, 2},
      counting(0, 5):at(5, {axis = 2}), counting(0, 5):windows(2, {axis = 2}):flip()} do
      assert.same({0, true, ""}, {#view, view.is_contiguous, view:fill(1):clone():bytes()})
      assert.same({0}, view:reshape(0).shape)
    end
    holds(b, {{0, 1, 2}, {3, 4, 5}})
  end)

  it("is contiguous if only axes of one element are out of order", function()
    local b = counting(2, 3)
    assert.is_true(b[{{2, 2}, {3, 3, -5}}].is_contiguous)
    assert.is_true(b:slice(2):transpose():flip(2).is_contiguous)
    assert.equal(5, b:at(2, 3):flip():permute {}:broadcast {1, 1}:item())
  end)

  it("has at most 32 axes", function()
    local shape = ones(32)
    shape[1], shape[32] = 2, 3
    local b = counting(6):reshape(shape)
    assert.equal(3, b:transpose(1, 32)[2])
    assert.equal(0, b[ones(32)]:item())
    raises(function() b:windows(1) end, "at most 32")
    raises(function() b:broadcast(ones(33)) end, "at most 32")
  end)
end)

describe("random views", function()
  local state

  local function random(low, high)
    state = state * 6364136223846793005 + 1442695040888963407
    return low + (state >> 33) % (high - low + 1)
  end

  before_each(function() state = 1 end)

  -- A view of `shape` from anywhere in `b`, with steps of either sign and its axes in any order.
  local function random_view(b, shape)
    local view = b:transpose(random(1, 3), random(1, 3)):transpose(random(1, 3), random(1, 3))
    for axis, count in ipairs(shape) do
      local size = view.shape[axis]
      local step = random(1, count > 1 and (size - 1) // (count - 1) or 1)
      local first = random(1, size - step * (count - 1))
      view = view:slice(first, first + step * (count - 1), step, {axis = axis})
      if random(0, 1) == 1 then view = view:flip(axis) end
    end
    return view
  end

  local function offsets(view)
    local list = {string.unpack(("i4"):rep(#view), view:bytes())}
    table.remove(list) -- where unpack stopped
    return list
  end

  it("are refused in one copy exactly if they share some elements", function()
    local b, overlapping = counting(5, 6, 7), 0
    gpu.graph(function()
      local cases = {}
      for i = 1, 2000 do
        local shape = {random(1, 3), random(1, 3), random(1, 4)}
        local to, from = random_view(b, shape), random_view(b, shape)
        local seen, shared = {}, false
        for _, offset in ipairs(offsets(to)) do seen[offset] = true end
        for _, offset in ipairs(offsets(from)) do shared = shared or seen[offset] == true end
        cases[i] = {to = to, from = from, refused = shared and to:bytes() ~= from:bytes()}
      end
      for i, case in ipairs(cases) do
        local ok, message = pcall(case.to.copy_from, case.to, case.from)
        assert.equal(case.refused, not ok, i)
        if not ok then support.contains(message, "overlap") end
        overlapping = overlapping + (ok and 0 or 1)
      end
    end)
    assert.is_true(overlapping > 200 and overlapping < 1800)
  end)

  it("hold what their strides say, and write only that", function()
    for _ = 1, 200 do
      local b = counting(5, 6, 7)
      local view = random_view(b, {random(1, 5), random(1, 5), random(1, 5)})
      local shape, strides, read = view.shape, view.strides, offsets(view)
      local expected, marks = counting(#b):totable(), {}
      for i = 0, #view - 1 do
        local offset = read[1] + i // shape[3] // shape[2] * strides[1]
          + i // shape[3] % shape[2] * strides[2] + i % shape[3] * strides[3]
        assert(read[i + 1] == offset)
        marks[i + 1], expected[offset + 1] = -1 - i, -1 - i
      end
      local some = random(1, #view)
      assert.equal(read[some], view[some])
      view:copy_from(marks)
      assert.equal(table.concat(expected, " "), table.concat(b:reshape(-1):totable(), " "))
    end
  end)
end)

describe("views that interleave", function()
  it("may share a map: channels, halves, and the colours of a chessboard", function()
    local image, line, board = gpu.zeros {1080, 1920, 3}, gpu.zeros(100001), gpu.zeros {999, 999}
    local sum = "z = x + y"
    local g = gpu.graph(function()
      gpu.map(sum, {z = image[{{}, {}, 2}], x = image[{{}, {}, 1}], y = image[{{}, {}, 3}]:flip()})
      gpu.map(sum, {z = image[{{}, {1, 960}}], x = image[{{}, {961}}], y = 1})
      gpu.map(sum, {z = line:slice(2, -1, 2), x = line:slice(1, -2, 2), y = line:slice(3, -1, 2)})
      local even, odd = {2, -2, 2}, {1, -2, 2}
      gpu.map(sum, {z = board[{even, even}], x = board[{odd, even}], y = board[{even, odd}]})
    end)
    assert.equal(4, #g.nodes)
    local pixels = counting(2, 3)
    gpu.map(sum, {z = pixels[{{}, 2}], x = pixels[{{}, 1}], y = pixels[{{}, 3}]})
    holds(pixels, {{0, 2, 2}, {3, 8, 5}})
  end)

  it("may not if one byte is shared", function()
    local b = gpu.zeros {4, 2}
    local function add(byte) gpu.map("y += x", {y = b[{{}, 1}], x = b:view "uint8"[{{}, byte}]}) end
    gpu.graph(function() add(5) add(8) end)
    for _, byte in ipairs {1, 4} do raises(function() add(byte) end, "overlap") end
  end)
end)
