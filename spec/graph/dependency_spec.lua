local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local has_edges, holds, raises = support.has_edges, support.holds, support.raises
local launch = kernels.launch

describe("edges", function()
  it("have a reason and name their buffer", function()
    local x, y = gpu.zeros(2, {name = "source"}), gpu.zeros(2)
    local g = gpu.graph(function()
      x:fill(1)
      x:fill(2)
      launch.copy(y, x)
      x:fill(3)
    end)
    for i, reason in ipairs {"write after write", "read after write", "write after read"} do
      local edges = g.nodes[i + 1]:dependencies()
      assert.same({1, reason}, {#edges, edges[1].reason})
      assert.equal(g.nodes[i], edges[1].node)
      support.contains(edges[1].buffer, "source")
    end
  end)

  it("leave readers parallel, and put a writer after them all", function()
    local x, a, b = gpu.zeros(2), gpu.zeros(2), gpu.zeros(2)
    has_edges(gpu.graph(function()
      x:fill(1)
      launch.copy(a, x)
      b:copy_from(x)
      launch.add(x, 1)
    end), {{}, {1}, {1}, {2, 3}})
  end)

  it("follow byte ranges, whatever the view", function()
    local x = gpu.zeros(8)
    has_edges(gpu.graph(function()
      x:slice(1, 4):fill(1)
      x:slice(5, 8):fill(2)
      x:view "uint8":narrow(16, 2):fill(3)
      x:reshape {4, 2}:at(1):fill(4)
      x:narrow(8, 0):fill(5)
    end), {{}, {}, {1, 2}, {1}, {}})
  end)

  it("are dropped where a longer path implies them", function()
    local a, b, c = gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function()
      a:fill(1)
      launch.copy(b, a)
      launch.copy(c, b)
      launch.saxpy(1, a, c)
    end)
    has_edges(g, {{}, {1}, {2}, {3}})
    assert.equal(3, g:stats().edges)
  end)

  it("do not join a node to itself", function()
    local x = gpu.zeros(1)
    has_edges(gpu.graph(function() launch.saxpy(1, x, x) end), {{}})
  end)

  it("turn 32 branches of 8 kernels into 32 chains", function()
    local rows, ones, expected = gpu.zeros {32, 4}, gpu.full(4, 1), {}
    local g = gpu.graph(function()
      for branch = 1, 32 do
        for step = 1, 8 do
          launch.saxpy(branch, ones, rows:at(branch))
          table.insert(expected, step > 1 and {#expected} or {})
        end
      end
    end)
    has_edges(g, expected)
    g:replay()
    for branch = 1, 32 do assert.equal(8 * branch, rows:get(branch, 4)) end
  end)

  it("hold in a graph of 10,000 nodes #huge", function()
    local x = gpu.zeros(100)
    local g = gpu.graph(function()
      for i = 0, 9999 do launch.add(x:narrow(i % 100 + 1, 1), 1) end
    end)
    g:replay()
    assert.equal(9900, g:stats().edges)
    holds(x, gpu.full(100, 100):totable())
  end)

  it("pass through a launch over nothing, which can grow later", function()
    local y = gpu.zeros(4)
    local g = gpu.graph(function()
      launch.slow_set(y, 1)
      kernels.add {threads = 0} (4, 10, y)
      launch.scale(y, 2)
    end)
    g:replay()
    holds(y, {2, 2, 2, 2})
    g.nodes[2]:configure {threads = 4}
    g:replay()
    holds(y, {22, 22, 22, 22})
    has_edges(g, {{}, {1}, {2}})
  end)

  it("are worked out again when an edit changes what overlaps", function()
    local a, b, out = gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function()
      launch.slow_set(a, 7)
      launch.copy(out, gpu.param("from", b))
    end)
    g:replay()
    has_edges(g, {{}, {}})
    a:fill(0)
    g:replay {from = a}
    has_edges(g, {{}, {1}})
    holds(out, {7})
    g.nodes[1]:set {y = b}
    has_edges(g, {{}, {}})
  end)

  it("stay on a disabled node, and close over a removed one", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function()
      for _ = 1, 3 do launch.add(y, 1) end
    end)
    g.nodes[2].enabled = false
    has_edges(g, {{}, {1}, {2}})
    g.nodes[2]:remove()
    has_edges(g, {{}, {1}})
  end)
end)

describe("node:after", function()
  local function two_fills()
    local a, b = gpu.zeros(1), gpu.zeros(1)
    return gpu.graph(function()
      a:fill(1)
      b:fill(2)
    end)
  end

  it("adds one edge, which lasts through edits", function()
    local g = two_fills()
    g:replay()
    g.nodes[2]:after(g.nodes[1])
    g.nodes[2]:after(g.nodes[1])
    g.nodes[1]:set {buffer = gpu.zeros(1)}
    g:replay()
    has_edges(g, {{}, {1}})
    assert.equal("after", g.nodes[2]:dependencies()[1].reason)
    g.nodes[1]:remove()
    has_edges(g, {{}})
  end)

  it("works while recording", function()
    local a, b = gpu.zeros(1), gpu.zeros(1)
    has_edges(gpu.graph(function()
      local first = launch.add(a, 1)
      launch.add(b, 1):after(first)
    end), {{}, {1}})
  end)

  it("takes only an earlier node of the same graph", function()
    local g = two_fills()
    raises(function() g.nodes[1]:after(g.nodes[2]) end, "earlier")
    raises(function() g.nodes[1]:after(g.nodes[1]) end, "earlier")
    raises(function() g.nodes[2]:after(two_fills().nodes[1]) end, "graph")
    has_edges(g, {{}, {}})
  end)
end)
