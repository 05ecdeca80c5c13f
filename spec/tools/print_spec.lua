local gpu = require "gpugraph"
local support = require "spec.support"

local contains = support.contains
local nan, inf = 0 / 0, math.huge

local module = gpu.module [[
  __constant__ float bias;
  __global__ void axpy(float a, const float *x, float *y) { *y += a * *x + bias; }
  __global__ void tiled(float *out) {
    __shared__ float tile[64];
    tile[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[63 - threadIdx.x];
  }]]
local axpy, tiled = module:kernel "axpy", module:kernel "tiled"

local function values(buffer) return (tostring(buffer):match "^(.*)  %w+%[") end
local function lines(...) return table.concat({...}, "\n") end

describe("a printed buffer", function()
  it("ends with its dtype, shape and device", function()
    assert.equal("[[0 0 0]\n [0 0 0]]  int8[2, 3] on " .. gpu.device().name,
      tostring(gpu.zeros({2, 3}, "int8")))
  end)

  local cases = {
    {{1, -20, 300}, "int32", "[  1 -20 300]"},
    {{1, 2.5, -0.125}, "float32", "[ 1.     2.5   -0.125]"},
    {{0.1, 1 / 3}, "float32", "[0.1        0.33333334]"},
    {{0.1, 1 / 3}, "float64", "[0.1        0.33333333]"},
    {{0.1, 1 / 3}, "float16", "[0.1    0.3333]"},
    {{0.1, 1 / 3}, "bfloat16", "[0.1   0.334]"},
    {{1, 1001.5}, "float32", "[1.0000e+00 1.0015e+03]"},
    {{1e-5, 1e100}, "float64", "[1.e-005 1.e+100]"},
    {{nan, -inf, 1.5}, "float32", "[ nan -inf  1.5]"},
    {{true, false}, "bool", "[ True False]"},
    {{{1, 2}, {-0.5, -10.25}}, "complex64", "[ 1.  +2.j   -0.5-10.25j]"},
    {("\255"):rep(8) .. ("\0"):rep(7) .. "\128", "uint64",
      "[18446744073709551615  9223372036854775808]"},
    {1 / 3, "float64", "0.3333333333333333"},
    {2, "float32", "2.0"},
    {{}, "float32", "[]"},
  }
  for _, case in ipairs(cases) do
    it(("shows %s as %s"):format(case[2], case[3]), function()
      assert.equal(case[3], values(gpu.buffer(case[1], case[2])))
    end)
  end

  it("wraps long rows, and parts blocks by blank lines", function()
    assert.equal(lines("[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23",
      " 24 25]"), values(gpu.arange(26, "int32")))
    assert.equal("[[[0 1]]\n\n [[2 3]]]", values(gpu.arange(4, "int32"):reshape {2, 1, 2}))
  end)

  it("elides the middle of each axis", function()
    assert.equal(lines("[[   0    1    2 ...   97   98   99]",
      " [ 100  101  102 ...  197  198  199]", " [ 200  201  202 ...  297  298  299]", " ...",
      " [9700 9701 9702 ... 9797 9798 9799]", " [9800 9801 9802 ... 9897 9898 9899]",
      " [9900 9901 9902 ... 9997 9998 9999]]"), values(gpu.arange(1e4, "int32"):reshape {100, -1}))
  end)

  it("fetches only what it shows, neighbours together", function()
    local b, reads, elements = gpu.zeros {1000, 1000}, 0, 0
    local totable = b.totable
    debug.sethook(function()
      if debug.getinfo(2, "f").func ~= totable then return end
      reads, elements = reads + 1, elements + #select(2, debug.getlocal(2, 1))
    end, "c")
    finally(debug.sethook)
    contains(tostring(b), "...")
    assert.same({12, 36}, {reads, elements})
  end)

  it("adds no node to a recording, and says what it cannot know yet", function()
    local b = gpu.buffer {1, 2}
    local g = gpu.graph(function()
      assert.equal("[1. 2.]", values(b))
      assert.equal("(written by the open recording)", values(b:fill(3)))
    end)
    assert.equal(1, #g.nodes)
  end)
end)

describe("a printed kernel", function()
  it("has its signature, registers and shared memory", function()
    contains(tostring(tiled), "tiled(float *out)", tiled.num_regs .. " registers",
      "256 bytes of shared memory")
  end)
end)

describe("a printed graph", function()
  local function without_sources(graph)
    return (tostring(graph):gsub(" +print_spec%.lua:%d+", ""))
  end

  it("is a table of what its nodes read, write and wait for", function()
    support.without_merging() -- spec/merge has the sentences that would follow
    local x, y, flag = gpu.zeros(4), gpu.zeros(4), gpu.zeros(1, {name = "done"})
    local g = gpu.graph(function()
      x:fill(1)
      axpy {grid = 1} (gpu.param("a", 2), x, y)
      gpu.if_(flag, function() y:slice(2, 3):fill(0) end, function()
        gpu.while_(flag, function() x:copy_from(y) end, {max = 1})
      end)
    end, {name = "step"})
    g.nodes[1].enabled = false
    assert.equal(lines("graph 'step' of 6 nodes, with a = 2",
      "#  node             reads    writes   after  source",
      "1  fill (disabled)           x",
      "2  axpy             x, bias  y        1",
      "3  if               done              2",
      "4    fill                    y[2..3]",
      "   else",
      "5    while          done",
      "6      copy         y        x"), without_sources(g))
    contains(tostring(g), g.nodes[2].source:match "[^/]*$")
  end)

  it("tells apart buffers that nodes call the same", function()
    support.without_merging()
    local g = gpu.graph(function()
      for _ = 1, 2 do tiled {grid = 1, block = 64} (gpu.empty(64)) end
    end)
    assert.matches("tiled.* out\n.*tiled.* out#2$", without_sources(g))
  end)

  it("keeps to one line for each node, whatever bytes the names hold", function()
    local g = gpu.graph(function() gpu.empty(1, {name = "a\nb"}):fill(1) end, {name = "c\nd"})
    g.nodes[1].name = "e\27\xff"
    assert.equal(lines("graph 'c d' of 1 node",
      "#  node      reads  writes  after  source",
      "1  fill e \u{FFFD}         a b"), without_sources(g))
  end)

  it("elides the middle of a long one", function()
    local b = gpu.zeros(1)
    local text = without_sources(gpu.graph(function() for i = 1, 500 do b:fill(i) end end))
    assert.matches("^graph of 500 nodes\n.*\n 15  fill.*\n +%.%.%.\n486  fill.* 499$", text)
  end)

  it("shows what an open recording has so far", function()
    local g, b = gpu.graph(), gpu.zeros(1)
    assert.equal("graph of 0 nodes", tostring(g))
    g:record(function()
      b:fill(1)
      gpu.if_(b, function() contains(tostring(g), "2 nodes", "fill", "if") end)
    end)
  end)
end)

describe("node.reads and node.writes", function()
  it("describe buffers by their own names, or else by the node's", function()
    local x, y = gpu.zeros(4, {name = "input"}), gpu.zeros(4)
    local node = gpu.graph(function() axpy {grid = 1} (1, x, y:slice(2, 3)) end).nodes[1]
    assert.same({"input: float32[4]", "bias"}, node.reads)
    assert.same({"y[2..3]: float32[2]"}, node.writes)
  end)

  it("cover a node's bodies, and list each buffer once", function()
    local flag, out = gpu.zeros(1, "bool"), gpu.zeros(2, {name = "out"})
    local g = gpu.graph(function() gpu.while_(flag, function() out:fill(1):fill(2) end) end)
    assert.same({"flag: bool[1]"}, g.nodes[1].reads)
    assert.same({"out: float32[2]"}, g.nodes[1].writes)
  end)
end)
