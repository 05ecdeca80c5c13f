-- Each pass of lowering, by what it leaves. src/core/plan/listing.c explains the notation.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local function cell() return gpu.zeros(1) end

local function named(name, node)
  node.name = name
  return node
end

-- Kernel nodes: one that writes `y`, and one that also reads `x`.
local function write(name, y) return named(name, kernels.launch.add(y, 1)) end
local function copy(name, y, x) return named(name, kernels.launch.copy(y, x)) end
local function map(name, x) return named(name, gpu.map("x += 1", {x = x})) end

local function lowers_to(pass, expected, record, options)
  assert.equal(expected, testing.lowered(gpu.graph(record, options), pass))
end

local has_switch = testing.lowered(gpu.graph(function()
  gpu.if_(cell(), function() end, function() end)
end), "conditionals") == "choose if{}{}"

describe("the specs' build", function()
  it("checks assertions", function() assert.is_true(testing.assertions) end)
end)

describe("the inline pass", function()
  it("puts a nested graph's nodes in its place, as often as it runs", function()
    local x = cell()
    local inner = gpu.graph(function() write("a", x) write("b", x) end)
    lowers_to("inline", "first a b a b last", function()
      write("first", x)
      inner:replay(2)
      inner:replay(0)
      write("last", x)
    end)
  end)

  it("keeps only the restore points of buffers that the graph writes", function()
    lowers_to("inline", "restore a", function()
      local constant, written = cell(), cell()
      copy("a", written, constant)
    end)
  end)

  it("gives a conditional a block for each body", function()
    local x = cell()
    lowers_to("inline", "if{a}{while{b}} host", function()
      gpu.if_(x, function() write("a", x) end, function()
        gpu.while_(x, function() write("b", x) end)
      end)
      gpu.host(function() end)
    end)
  end)
end)

describe("the fuse pass", function()
  it("joins neighbouring maps, and stops at other work", function()
    local x = gpu.zeros(8)
    local function record()
      map("a", x) map("b", x) write("k", x) map("c", x) map("d", x)
    end
    lowers_to("inline", "a b k c d", record)
    lowers_to("fuse", "a+b k c+d", record)
    lowers_to("fuse", "a b k c d", record, {optimize = false})
  end)

  it("stops at a restore, but not at a buffer that needs none", function()
    local x = gpu.zeros(8)
    lowers_to("fuse", "a+b restore c", function()
      map("a", x)
      gpu.zeros(8)
      map("b", x)
      map("c", gpu.zeros(8))
    end)
  end)

  it("stops at the edge of a nested graph, and at an edge placed by hand", function()
    local x = gpu.zeros(8)
    local inner = gpu.graph(function() map("a", x) map("b", x) end)
    lowers_to("fuse", "a+b a+b c d", function()
      inner:replay(2)
      local c = map("c", x)
      map("d", x):after(c)
    end)
  end)
end)

describe("the stages pass", function()
  it("cuts after each Lua step, and at each change of device", function()
    local x, y = cell(), gpu.zeros(1, {device = support.other_device})
    lowers_to("stages", "host | a host | host | b | c | d", function()
      gpu.host(print)
      write("a", x)
      gpu.host(print)
      gpu.host(print)
      write("b", x)
      write("c", y)
      write("d", x)
    end)
  end)
end)

describe("the conditionals pass", function()
  it("tests a loop before it, and at the end of its body", function()
    local x = cell()
    lowers_to("conditionals", "enter while{a repeat}", function()
      gpu.while_(x, function() write("a", x) end)
    end)
  end)

  it("decides all bodies of a branch before any runs", function()
    local x = cell()
    local expected = has_switch and "choose if{a}{b}" or "choose choose if{a} if{b}"
    lowers_to("conditionals", expected, function()
      gpu.if_(x, function() write("a", x) end, function() write("b", x) end)
    end)
  end)
end)

describe("the pass for CUDA's races", function()
  local function loop_lowers_to(expected, body)
    local flag = cell()
    lowers_to("cuda_races", ("enter while{%s} idle"):format(expected), function()
      gpu.while_(flag, body)
    end)
  end

  it("puts a loop's test two launches after each first kernel", function()
    local x, y = cell(), cell()
    loop_lowers_to("idle idle repeat", function() end)
    loop_lowers_to("a idle repeat", function() write("a", x) end)
    loop_lowers_to("a b repeat", function() write("a", x) write("b", x) end)
    loop_lowers_to("a b c idle repeat", function() write("a", x) write("b", x) write("c", y) end)
  end)

  it("lets the last group test the loop only where that rule holds before it", function()
    local x = gpu.zeros(8)
    loop_lowers_to("a m repeat", function() write("a", x) map("m", x) end)
    loop_lowers_to("a b m+repeat", function() write("a", x) write("b", x) map("m", x) end)
  end)

  it("orders the deciders in a body", function()
    local x = cell()
    local function branch() gpu.if_(x, function() end) end
    local g = gpu.graph(function()
      gpu.if_(x, function() branch() branch() end)
    end)
    local listing = testing.lowered(g, "edges")
    local first, waits_for = listing:match "{2:choose (%d+):if.- %d+:choose<(%d+)"
    assert.same({"3", "3"}, {first, waits_for})
  end)

  it("ends each stage that has a conditional with a launch", function()
    local x = cell()
    lowers_to("cuda_races", "choose if{a} idle host | b", function()
      gpu.if_(x, function() write("a", x) end)
      gpu.host(print)
      write("b", x)
    end)
  end)
end)

describe("the emit pass", function()
  it("numbers each stage from 0, with bodies after their conditional", function()
    local x = cell()
    lowers_to("emit", "0:choose 1:if{2:a} 3:b 4:idle host | 0:c", function()
      gpu.if_(x, function() write("a", x) end)
      write("b", x)
      gpu.host(print)
      write("c", x)
    end)
  end)
end)

describe("the edges pass", function()
  it("finds hazards, and drops those that others imply", function()
    local x, y, z = cell(), cell(), cell()
    lowers_to("edges", "0:a 1:b<0 2:c<0 3:d<1,2", function()
      write("a", x) copy("b", y, x) copy("c", z, x) write("d", x)
    end)
  end)

  it("holds a conditional to the uses in its bodies", function()
    local flag, x = cell(), cell()
    lowers_to("edges", "0:a 1:choose 2:if<0,1{3:b} 4:c<2 5:idle<2", function()
      write("a", x)
      gpu.if_(flag, function() write("b", x) end)
      write("c", x)
    end)
  end)

  it("binds every item of a nested graph to an edge placed by hand", function()
    local x, y, z = cell(), cell(), cell()
    local inner = gpu.graph(function() write("a", x) write("b", y) end)
    lowers_to("edges", "0:a 1:b 2:c<0,1", function()
      local nested = inner:replay()
      write("c", z):after(nested)
    end)
  end)

  it("keeps a graph at most 128 wide", function()
    local x = gpu.zeros(130)
    local g = gpu.graph(function()
      for i = 1, #x do write("k", x:slice(i, i)) end
    end)
    assert.equal("127:k 128:k<0 129:k<1", testing.lowered(g, "edges"):match "127:.*")
  end)
end)

describe("listing a pass", function()
  it("leaves a graph that still replays", function()
    local x = cell()
    local g = gpu.graph(function() write("a", x) end)
    g:replay()
    support.raises(function() testing.lowered(g, "inlining") end, "no pass 'inlining'")
    assert.equal("0:a", testing.lowered(g, "pdl"))
    g:replay()
    support.holds(x, {2})
  end)
end)
