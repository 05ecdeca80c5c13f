-- What reads or writes a buffer, when it is given a view with gaps or a temporary.
local check_mode = require "spec.cpu.check"
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local holds, raises, launch = support.holds, support.raises, kernels.launch

local function grid(options) return gpu.arange(12, options):reshape {3, 4} end

local function corners(b) return b[{{3, 1, -2}, {1, 4, 3}}]:transpose() end
local CORNERS = {{8, 0}, {11, 3}}

local function plot(b)
  local text
  b:show {file = {write = function(_, written) text = written end}}
  return text
end

describe("the host", function()
  for _, pinned in ipairs {false, true} do
    it("reads and writes a view" .. (pinned and " of pinned memory" or ""), function()
      local b = grid {pinned = pinned}
      local view = corners(b)
      holds(view, CORNERS)
      assert.same({11, 3, 16}, {view:get(2, 1), view[-1], view.nbytes})
      assert.equal(string.pack("ffff", 8, 0, 11, 3), view:bytes())
      view:copy_from(string.pack("ffff", -1, -2, -3, -4))
      view:set(1, 2, 20)
      view[3] = 30
      holds(b, {{20, 1, 2, -4}, {4, 5, 6, 7}, {-1, 9, 10, 30}})
      assert.equal(pinned, view:clone().pinned)
    end)
  end

  it("waits for queued work on a view", function()
    local b = grid()
    launch.slow_set(b, 7)
    corners(b):copy_from {1, 2, 3, 4}
    launch.add(b, 1)
    holds(b[{{}, 1}], {3, 8, 2})
  end)

  it("reaches a sparse column and a large transpose", function()
    local rows, columns = 2100, 2050
    local b = gpu.arange(rows * columns, "int32"):reshape {rows, columns}
    local column, turned = b[{{[3] = -100}, 7}], b:transpose():bytes()
    local marks = column:totable()
    for i, value in ipairs(marks) do
      assert.equal((rows - 1 - 100 * (i - 1)) * columns + 6, value)
      marks[i] = -i
    end
    for i = 0, #b - 1, 9973 do
      assert(string.unpack("i4", turned, 4 * i + 1) == i % rows * columns + i // rows)
    end
    assert(turned == b:transpose():contiguous():bytes())
    column:copy_from(marks)
    holds(b[{100, {6, 8}}], {99 * columns + 5, -#marks, 99 * columns + 7})
    b:transpose():copy_from(turned)
    assert(b:bytes() == gpu.arange(#b, "int32"):bytes())
  end)

  it("prints and plots a view as it does its copy", function()
    local b = gpu.arange(4000):reshape {2, 40, 50}
    for _, view in ipairs {corners(grid()), b:transpose():flip(), b[{{}, {37}}]:transpose(1, 3)} do
      assert.equal(tostring(view:contiguous()), tostring(view))
    end
    for _, view in ipairs {b:at(2):transpose(), b[{2, {[3] = -1}, 3}]} do
      assert.equal(plot(view:contiguous()), plot(view))
    end
  end)

  it("prints only the edges of a view that no memory could hold", function()
    support.contains(tostring(gpu.arange(3):flip():broadcast {1 << 50, 3}),
      "[[2. 1. 0.]\n [2. 1. 0.]\n [2. 1. 0.]\n ...\n", "float32[1125899906842624, 3]")
  end)

  it("saves a view in row-major order", function()
    local folder = support.temp_dir()
    corners(grid()):save(folder .. "/a.npy")
    holds(gpu.load(folder .. "/a.npy"), CORNERS)
    corners(grid()):save(folder .. "/a.bin")
    assert.equal(string.pack("ffff", 8, 0, 11, 3), support.read_file(folder .. "/a.bin"))
    local image = gpu.arange(60, "uint8"):reshape {3, 4, 5}:permute {2, 3, 1}:flip(1)
    image:save(folder .. "/a.png")
    holds(gpu.load(folder .. "/a.png"), image:totable())
  end)

  it("saves a view in several pieces that end within its rows", function()
    local path = support.temp_dir() .. "/a.bin"
    local view = gpu.arange(7 * 11 * 13, "int64"):reshape {7, 11, 13}:transpose():flip(1)
    view:broadcast {5000, 7, 13, 11}:save(path)
    assert(support.read_file(path) == view:bytes():rep(5000))
  end)
end)

describe("copies and fills", function()
  local function at_once_and_recorded(what, body)
    it(what, function() body(function(work) work() end) end)
    it(what .. ", recorded", function() body(function(work) gpu.graph(work):replay() end) end)
  end

  at_once_and_recorded("write only a view's elements", function(run)
    local b = grid()
    run(function()
      corners(b):fill(-1)
      b[{{}, 2}]:copy_from {20, 30, 40}
      b[{{}, 3}]:flip():copy_from(b[{{}, 2}])
      corners(b)[2] = 9
    end)
    holds(b, {{9, 20, 40, -1}, {4, 30, 30, 7}, {-1, 40, 20, -1}})
  end)

  at_once_and_recorded("pair elements in row-major order, whatever the shapes", function(run)
    local b, from = gpu.zeros {3, 2}, grid()[{{}, {1, 2}}]
    run(function() b:transpose():copy_from(from) end)
    holds(b, {{0, 5}, {1, 8}, {4, 9}})
  end)

  it("keep every bit of any dtype", function()
    local bits = ("\1\124\129\127\1\0\241\127\255\255\2\3\4\5\6\255"):rep(2) -- with NaNs
    for _, dtype in ipairs {"float16", "float64", "complex128"} do
      local view = gpu.buffer(bits, dtype):flip()
      assert.equal(view:bytes(), view:clone():bytes())
    end
    holds(gpu.zeros(2, "complex64"):flip():fill {1, 2}, {{1, 2}, {1, 2}})
    raises(function() gpu.zeros(2, "uint8"):flip():fill(300) end, "fill", "300", "uint8")
  end)

  at_once_and_recorded("cross between devices", function(run)
    local here, there, moved = grid(), gpu.zeros({3, 4}, {device = support.other_device}), nil
    run(function()
      moved = corners(here):to(support.other_device)
      corners(there):copy_from(corners(here):flip())
      here[{{}, 2}]:copy_from(there[{{}, 1}])
    end)
    assert.same({CORNERS, true}, {moved:totable(), moved.is_contiguous})
    holds(there, {{11, 0, 0, 8}, {0, 0, 0, 0}, {3, 0, 0, 0}})
    holds(here[{{}, 2}], {11, 0, 3})
  end)

  it("keep a temporary, or a view of one, in an ordinary buffer", function()
    local b, kept, moved = grid(), nil, nil
    local g = gpu.graph(function()
      local t = b:transpose():contiguous()
      kept, moved = corners(t:transpose()):clone(), t:to(support.other_device)
    end)
    g:replay()
    holds(kept, CORNERS)
    holds(moved, b:transpose():totable())
  end)
end)

describe("random numbers in a view", function()
  for _, kind in ipairs {"uniform", "normal"} do
    it("are those of a contiguous buffer: " .. kind, function()
      local plain, rng, b = gpu.random(5), gpu.random(5), gpu.zeros {7, 10}
      local view = b[{{}, {10, 1, -2}}]:transpose()
      local function check()
        assert.equal(plain[kind](plain, gpu.empty(view.shape)):bytes(), view:bytes())
      end
      assert.equal(view, rng[kind](rng, view))
      check()
      local g = gpu.graph(function() rng[kind](rng, view) end)
      for _ = 1, 2 do
        g:replay()
        check()
      end
      assert.equal(("\0"):rep(140), b[{{}, {1, 9, 2}}]:bytes())
    end)
  end

  it("leave the generator as it was when they are refused", function()
    local rng = gpu.random(5)
    raises(function() rng:uniform(gpu.zeros(2):broadcast {2, 2}) end, "repeat")
    raises(function() rng:normal(grid "int32":transpose()) end, "floats")
    assert.equal(gpu.random(5):uniform(gpu.empty(4)):bytes(), rng:uniform(gpu.empty(4)):bytes())
  end)
end)

describe("a graph", function()
  it("takes views as params, with the strides of the first", function()
    local out, other = gpu.zeros {2, 2}, grid():fill(1)
    local g = gpu.graph(function() out:copy_from(gpu.param("x", corners(grid()))) end)
    g:replay()
    holds(out, CORNERS)
    g:replay {x = corners(other:set(1, 4, 5))}
    holds(out, {{1, 1}, {1, 5}})
    assert.same({3, -8}, g.params.x.strides)
    raises(function() g:set {x = gpu.zeros {2, 2}} end, "'x'", "[3, -8]", "[2, 1]")
  end)

  it("takes views in node:set, whatever the strides were", function()
    local out, b = gpu.zeros {2, 2}, grid()
    local g = gpu.graph(function() gpu.map("y = x", {x = gpu.zeros {2, 2}, y = out}) end)
    g:replay()
    g.nodes[1]:set {x = corners(b)}
    g:replay()
    holds(out, CORNERS)
    g.nodes[1]:set {y = out:flip()}
    g:replay()
    holds(out, {{3, 11}, {0, 8}})
    raises(function() g.nodes[1]:set {y = out:at(1):broadcast {2, 2}} end, "repeat")
  end)

  it("refuses gaps for a node that was recorded as one run of bytes", function()
    local b = grid()
    local g = gpu.graph(function() b:fill(1):copy_from(grid()) end)
    raises(function() g.nodes[1]:set {buffer = b:flip()} end, "node 'fill'", "not contiguous")
    raises(function() g.nodes[2]:set {from = grid():flip()} end, "node 'copy'", "not contiguous")
  end)

  it("leaks nothing, whichever allocation fails while it takes views", function()
    local function run()
      local b, i, rng = grid(), gpu.param("i", 1), gpu.random(1)
      local g <close> = gpu.graph(function()
        rng:uniform(b:at(2):flip())
        b[{{}, 1}]:copy_from(gpu.param("b", b)[{i, {i + 1, i + 3}}]:flip())
      end)
      g:replay()
      return b:get(1, 1)
    end
    run()
    local baseline, n = support.census(), 0
    repeat
      n = n + 1
      testing.fail_at(n)
      local ok, result = pcall(run)
      local enough = testing.fail_at(0) > 0
      if ok or enough then assert.equal(3, result) end
    until enough
    assert.same(baseline, support.census())
  end)

  it("orders a flipped view against what lies before its first element", function()
    local b, out = gpu.zeros(8), gpu.zeros(4)
    local g = gpu.graph(function()
      launch.set(b:slice(1, 2), 1)
      launch.set(b:slice(8), 2)
      out:copy_from(b:slice(7, 1, -2))
    end)
    support.has_edges(g, {{}, {}, {1}})
    g:replay()
    holds(out, {0, 0, 0, 1})
  end)

  it("keeps the host from a view that it has written", function()
    local b = grid()
    gpu.graph(function()
      b:at(1):fill(1)
      raises(function() corners(b):totable() end, "open recording")
      support.contains(tostring(corners(b)), "written by the open recording")
      holds(b[{{2, 3}, 1}], {4, 8})
    end)
  end)
end)

describe("a bare pointer", function()
  it("is refused to a view with gaps, by the argument's name", function()
    local b = grid()
    local function copy() launch.copy(gpu.zeros(3), b[{{}, 1}]) end
    raises(copy, "kernel 'copy'", "'x'", "float32[3]", "strides are [4]", "contiguous()")
    raises(function() gpu.graph(copy) end, "'x'", "not contiguous")
    local g = gpu.graph(function() launch.set(gpu.zeros(4), 1) end)
    raises(function() g.nodes[1]:set {y = b:at(1):flip()} end, "'y'", "not contiguous")
    raises(function() return b:flip().address end, "address", "not contiguous")
  end)

  it("is given for a view that has none", function()
    local b = grid()
    launch.set(b:transpose():at(2, {axis = 2}), -1)
    holds(b[{{}, 4}], {3, -1, 11})
  end)
end)

describe("check mode", function()
  it("allows a view all that it spans, and no more", function()
    support.only_on "cpu"
    local result = support.run([[
      local b = gpu.arange(8)
      b:slice(7, 3, -2):copy_from(b:slice(2, 6, 2))
      print(b)
      local poke = gpu.kernel "__global__ void poke(size_t at) { *(float *)at = 0; }"
      local launch = poke {threads = 1, writes = {b:slice(7, 3, -2)}}
      launch(b:at(3).address)
      print(b[3])
      launch(b:at(8).address)]], check_mode.options {})
    support.contains(result.stdout, "[0. 1. 5. 3. 3. 5. 1. 7.]", "\n0.0\n")
    support.contains(result.stderr, "check failed in kernel 'poke'")
  end)
end)

describe("a temporary", function()
  local reads = {
    function(t) return t[1] end,
    function(t) return t:get(1, 1) end,
    function(t) return t:at(1, 1):item() end,
    function(t) return t:totable() end,
    function(t) return t:bytes() end,
    function(t) return t.address end,
    function(t) return t:save(support.temp_dir() .. "/a.npy") end,
    plot,
  }

  local function check_unreadable(t, line)
    for _, view in ipairs {t, t:transpose()} do
      for _, read in ipairs(reads) do
        raises(function() read(view) end, "temporary", "spec.lua:" .. line, "assign", "clone")
      end
      support.contains(tostring(view), "a temporary made at", "spec.lua:" .. line, "int32[")
    end
  end

  it("prints, but cannot be read on the host, in its body or after", function()
    local b, t, line = grid(), nil, nil
    gpu.graph(function()
      t, line = b:astype "int32", debug.getinfo(1, "l").currentline
      check_unreadable(t, line)
    end)
    check_unreadable(t, line)
  end)

  it("cannot be written, copied or be a param after its body", function()
    local b, t = grid(), nil
    local g = gpu.graph(function() t = gpu.param("x", b):astype "float32" end)
    for _, use in ipairs {
      function() t[1] = 1 end,
      function() t:transpose():copy_from(b:totable()) end,
      function() t:transpose():fill(1) end,
      function() t:clone() end,
      function() t:flip():to(support.other_device) end,
      function() gpu.random(1):uniform(t:flip()) end,
      function() gpu.param("y", t) end,
      function() g:set {x = t} end,
    } do
      raises(use, "the temporary made at")
    end
  end)
end)
