-- The passes for temporaries, by what each leaves. src/core/plan/listing.c explains the notation.
local gpu = require "gpugraph"
local launch = require "spec.support.kernels".launch
local support = require "spec.support"
local testing = require "gpugraph.testing"

local function lowers_to(pass, expected, record, options)
  assert.equal(expected, testing.lowered(gpu.graph(record, options), pass))
end

local function bytes(record) return gpu.graph(record):stats().temporary_bytes end

local x, y, z, long, flag
before_each(function()
  x, y, z, long, flag = gpu.full(4, 1), gpu.zeros(4), gpu.zeros(4), gpu.zeros(8), gpu.zeros(1)
end)

describe("the prune pass", function()
  it("drops a chain that nothing reads, and keeps one that something does", function()
    lowers_to("prune", "multiply assign", function()
      local t = x * 2
      local _ = (t + x):exp()
      y:assign(t)
    end)
  end)

  it("drops a temporary whose only reader, in a body, is dropped", function()
    lowers_to("prune", "if{}", function()
      local t = x * 2
      gpu.if_(flag, function() local _ = t + x end)
    end)
  end)

  it("keeps a node with an edge placed by hand, and all with optimize = false", function()
    local function record()
      local _ = x * 2
      launch.add(y, 1)
    end
    lowers_to("prune", "multiply add", record, {optimize = false})
    local g = gpu.graph(record)
    g.nodes[2]:after(g.nodes[1])
    assert.equal("multiply add", testing.lowered(g, "prune"))
  end)
end)

describe("the sink pass", function()
  it("moves a map past a kernel, down to its reader", function()
    lowers_to("sink", "set multiply assign", function()
      local t = x * 2
      launch.set(z, 1)
      y:assign(t)
    end)
  end)

  it("stops at a write of what the map reads, and at a Lua step", function()
    lowers_to("sink", "multiply set assign exp host assign", function()
      local t = x * 2
      launch.set(x, 1)
      y:assign(t)
      t = x:exp()
      gpu.host(function() end)
      z:assign(t)
    end)
  end)

  it("puts work of another length before a cluster", function()
    lowers_to("sink", "exp sum multiply add assign", function()
      y:assign(x * 2 + long:exp():sum())
    end)
  end)

  it("keeps every node, however many wait", function()
    local g = gpu.graph(function()
      local terms = {}
      for i = 1, 100 do terms[i] = x * i end
      for i = 100, 1, -1 do launch.saxpy(i, terms[i], y) end
    end)
    g:replay()
    support.holds(y, {338350, 338350, 338350, 338350})
  end)
end)

describe("the fuse pass", function()
  it("makes one kernel of a softmax and the work around it", function()
    local a, out = gpu.zeros {3, 4}, gpu.zeros {3, 4}
    lowers_to("fuse", "multiply+softmax+softmax+softmax+softmax+add+assign", function()
      out:assign((a * 2):softmax() + x)
    end)
  end)

  it("ends a group where a temporary is read in another order", function()
    lowers_to("fuse", "multiply add+assign", function() y:assign((x * 2):flip() + x) end)
  end)

  it("fuses across the edge of a nested graph", function()
    local inner = gpu.graph(function() y:assign(gpu.param("x", x) + x) end)
    lowers_to("fuse", "multiply+add+assign", function() inner:replay {x = x * 2} end)
  end)
end)

describe("the temporaries pass", function()
  it("gives a 48-layer network no more memory than a 4-layer one", function()
    local input, weights = gpu.full({2, 4}, 1), gpu.full({4, 4}, 0.25)
    local output = gpu.zeros {2, 4}
    local function network(layers)
      local g = gpu.graph(function()
        local h = input
        for _ = 1, layers do
          h = h + h:matmul(weights)
        end
        output:assign(h)
      end)
      g:replay()
      assert.equal(2.0 ^ layers, output[8])
      return g:stats().temporary_bytes
    end
    assert.equal(network(4), network(48))
  end)

  it("does so with parallel branches, and with maps of a layer's weights alone", function()
    local input, gain, square = gpu.zeros {6, 4}, gpu.zeros(4), gpu.zeros {4, 4}
    local up, down = gpu.zeros({4, 16}, "float16"), gpu.zeros {16, 4}
    local function network(layers)
      return bytes(function()
        local h = input * 1
        for _ = 1, layers do
          local normal = h * (gain + 1)
          local q, k, v = normal:matmul(square), normal:matmul(square), normal:matmul(square)
          h = h + q:matmul(k:transpose()):softmax():matmul(v)
          h = h + (h:matmul(up:astype "float32") * 2):matmul(down)
        end
        input:assign(h)
      end)
    end
    assert.equal(network(4), network(48))
  end)

  it("lets such a map run beside what its reader waits for", function()
    lowers_to("edges", "0:multiply 1:saxpy<0 2:multiply 3:saxpy<1,2 4:multiply<1 5:saxpy<3,4",
      function()
        for i = 1, 3 do launch.saxpy(1, x * i, y) end
      end)
  end)

  it("hands memory along a chain, at the size of the largest", function()
    assert.equal(32, bytes(function()
      launch.copy(y, x * 2)
      launch.copy(long:slice(1, 4), y * 2)
      launch.copy(y, long * 2)
    end))
  end)

  it("adds no edge between parallel branches", function()
    lowers_to("edges", "0:multiply 1:copy<0 2:multiply 3:copy<2", function()
      launch.copy(y, x * 2)
      launch.copy(z, x * 2)
    end)
  end)

  it("shares a body's memory with what comes before and after", function()
    assert.equal(16, bytes(function()
      launch.copy(y, x * 2)
      gpu.if_(flag, function() launch.copy(z, y * 2) end)
      launch.copy(y, z * 2)
    end))
  end)

  it("keeps what a loop reads from outside apart from what it makes", function()
    flag:fill(1)
    local g = gpu.graph(function()
      local t = x * 2
      gpu.while_(flag, function()
        launch.saxpy(1, t, y)
        launch.copy(z, y * 2)
      end, {max = 3})
    end)
    g:replay()
    support.holds(z, {12, 12, 12, 12})
    assert.equal(32, g:stats().temporary_bytes)
  end)
end)
