-- How the nodes of array expressions read in tables, drawings and profiles.
local gpu = require "gpugraph"
local support = require "spec.support"

describe("the nodes of an expression", function()
  local g, line
  before_each(function()
    local a, b, y = gpu.zeros {3, 4}, gpu.zeros(4), gpu.zeros {3, 4}
    g, line = gpu.graph(function() y:assign(a:softmax() + b) end), debug.getinfo(1, "l").currentline
  end)

  it("are listed by operation, with the script's names for buffers", function()
    assert.equal(([[
graph of 6 nodes
#  node          reads   writes  after  source
1  softmax: max  a       t1             @
2  softmax       a, t1   t2      1      @
3  softmax: sum  t2      t3      2      @
4  softmax       t2, t3  t4      3      @
5  add           t4, b   t5      4      @
6  assign        t5      y       5      @]]):gsub("@", "array_nodes_spec.lua:" .. line),
      tostring(g))
  end)

  it("say what they use", function()
    local add = g:node "add"
    assert.same({"temporary: float32[3, 4]", "b: float32[4]"}, add.reads)
    assert.equal("temporary", add:dependencies()[1].buffer)
  end)

  it("have the same names in a drawing and a profile", function()
    support.contains(g:dot(), "<b>softmax: max</b>", "<b>assign to y</b>", "&#160;t4&#160;")
    local titles = {}
    for i, row in ipairs(g:profile {replays = 1}.rows) do titles[i] = row.title end
    assert.same({"softmax: max", "softmax", "softmax: sum", "softmax", "add", "assign"}, titles)
  end)

  it("keep the names that they and their temporaries are given", function()
    local x = gpu.zeros(4)
    support.contains(tostring(gpu.graph(function()
      local twice = x * 2
      twice.name = "twice"
      x:assign(twice, {name = "update"})
    end)), "multiply  x      twice", "update    twice  x")
  end)
end)
