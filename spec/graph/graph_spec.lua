local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch

describe("a graph", function()
  it("runs its Lua once, and its work only when replayed", function()
    local y, runs = gpu.zeros(2), 0
    local g = gpu.graph(function()
      runs = runs + 1
      launch.add(y, 1)
    end)
    holds(y, {0, 0})
    g:replay()
    g:replay(100)
    g:replay(0)
    holds(y, {101, 101})
    assert.equal(1, runs)
  end)

  it("may be empty, and can be appended to after a replay", function()
    local g, y = gpu.graph(), gpu.zeros(1)
    g:replay()
    assert.same({}, g.nodes)
    g:record(function() launch.add(y, 1) end)
    g:replay()
    g:record(function() launch.scale(y, 10) end)
    g:replay()
    holds(y, {20})
  end)

  it("is as before when a recording raises", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function() launch.add(y, 1) end)
    local live, problem = support.live_bytes(), {}
    assert.equal(problem, select(2, pcall(g.record, g, function()
      launch.saxpy(gpu.param("a", 2), gpu.full(1, 1), y)
      error(problem)
    end)))
    assert.same({1, {}, live}, {#g.nodes, g.params, support.live_bytes()})
    launch.add(y, 10)
    g:replay()
    holds(y, {11})
  end)

  it("goes on recording after a refused call", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function()
      raises(function() launch.add(y, "x") end, "value")
      launch.add(y, 1)
    end)
    assert.equal(1, #g.nodes)
  end)

  it("lists its nodes in order, with kind, name and source", function()
    local x, y, line, node = gpu.zeros(1), gpu.zeros(1), 0, nil
    local g = gpu.graph(function()
      line = debug.getinfo(1, "l").currentline
      assert.equal(x, x:fill(1))
      assert.equal(y, y:copy_from(x))
      node = kernels.add {threads = 1, name = "step"} (1, 1, y)
      launch.scale(y, 2)
    end)
    for i, kind in ipairs {"fill", "copy", "kernel"} do
      assert.equal(kind, g.nodes[i].kind)
      assert.matches("graph_spec%.lua:" .. line + i .. "$", g.nodes[i].source)
    end
    assert.same({"step", "scale"}, {node.name, g.nodes[4].name})
    assert.equal(node, g.nodes[3])
    assert.equal(node, g:node "step")
    raises(function() g:node "stpe" end, "stpe", "step")
  end)

  it("counts what it holds and does", function()
    local x, y = gpu.zeros(256), gpu.zeros(256)
    local g = gpu.graph(function()
      launch.add(x, 1)
      launch.saxpy(2, x, y)
    end)
    g:replay(3)
    g:replay()
    assert.same(
      {nodes = 2, edges = 1, launched_nodes = 2, instantiations = 1, replays = 4, bytes = 2048},
      g:stats())
  end)

  it("records copies from tables and strings as they were", function()
    local x, text, values = gpu.zeros(2), gpu.zeros(2, "uint8"), {1, 2}
    local g = gpu.graph(function()
      x:copy_from(values)
      text:copy_from "ok"
    end)
    values[1] = 9
    holds(x, {0, 0})
    g:replay()
    holds(x, {1, 2})
    assert.equal("ok", text:bytes())
  end)

  it("records clones, moves and element writes", function()
    local x, clone, moved = gpu.zeros(2), nil, nil
    local g = gpu.graph(function()
      x[1] = 5
      clone = x:clone()
      moved = x:to(support.other_device)
    end)
    holds(x, {0, 0})
    x[2] = 6
    g:replay()
    holds(clone, {5, 6})
    holds(moved, {5, 6})
  end)

  it("refuses bad calls", function()
    local g = gpu.graph()
    raises(function() gpu.graph(3) end, "function")
    raises(function() g:record() end, "function")
    raises(function() g:replay(-1) end, "negative")
    raises(function() g:replay(1.5) end)
    raises(function() g:record(function() g:replay() end) end, "record")
    raises(function() g:record(function() g:record(function() end) end) end, "record")
  end)

  it("survives being closed while it records", function()
    local g, y = gpu.graph(), gpu.zeros(1)
    pcall(g.record, g, function()
      g:close()
      launch.add(y, 1)
    end)
    launch.add(y, 10)
    holds(y, {10})
  end)

  it("can be built while another records, and is separate", function()
    local y, inner = gpu.zeros(1), nil
    local outer = gpu.graph(function()
      inner = gpu.graph(function() launch.add(y, 1) end)
      launch.add(y, 10)
    end)
    assert.same({1, 1}, {#outer.nodes, #inner.nodes})
    outer:replay()
    holds(y, {10})
  end)
end)

describe("a buffer created while recording", function()
  it("has its contents at once", function()
    gpu.graph(function()
      holds(gpu.buffer {1, 2}, {1, 2})
      holds(gpu.full(1, 3), {3})
      holds(gpu.arange(2), {0, 1})
    end)
  end)

  local makers = {
    buffer = function() return gpu.buffer {1, 2} end,
    zeros = function() return gpu.zeros(2) end,
    full = function() return gpu.full(2, 0.1, "float64"):view "float32" end,
    arange = function() return gpu.arange(2) end,
  }
  for name, make in pairs(makers) do
    it("by gpu." .. name .. " is restored by each replay that writes it", function()
      local expected, scratch = make(), nil
      launch.add(expected, 1)
      launch.scale(expected, 2)
      local g = gpu.graph(function()
        scratch = make()
        launch.add(scratch, 1)
        launch.scale(scratch, 2)
      end)
      g:replay()
      g:replay(2)
      holds(scratch, expected:totable())
      assert.equal(2, #g.nodes)
    end)
  end

  it("is left alone by a graph that only reads it", function()
    local y, x = gpu.zeros(1), nil
    local g = gpu.graph(function()
      x = gpu.buffer {1}
      launch.copy(y, x)
    end)
    x[1] = 5
    g:replay()
    holds(y, {5})
  end)

  it("is restored once a later recording writes it", function()
    local x
    local g = gpu.graph(function() x = gpu.buffer {1} end)
    g:record(function() launch.add(x, 1) end)
    g:replay(3)
    holds(x, {2})
  end)

  it("is still restored after its last writer is gone", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function() y:copy_from(gpu.buffer {1}:fill(5)) end)
    g:replay()
    g.nodes[1]:remove()
    g:replay()
    holds(y, {1})
  end)

  it("carries over in any other graph", function()
    local x
    gpu.graph(function() x = gpu.zeros(1) end)
    gpu.graph(function() launch.add(x, 1) end):replay(3)
    holds(x, {3})
  end)
end)

describe("while a graph records", function()
  it("the host cannot read what it has written", function()
    local x, y = gpu.full(4, 1), gpu.zeros(1)
    gpu.graph(function()
      launch.saxpy(1, x:slice(1, 1), y)
      x:slice(3, 4):fill(2)
      for _, read in ipairs {y.item, y.totable, y.bytes, function(b) return b[1] end} do
        raises(function() read(y) end, "record")
      end
      raises(function() x:get(3) end, "record")
      assert.same({1, 1}, {x[1], x[2]})
    end)
  end)

  it("a coroutine that it resumes records into it", function()
    local y = gpu.zeros(1)
    local step = coroutine.wrap(function()
      while true do coroutine.yield(launch.add(y, 1)) end
    end)
    local g = gpu.graph(function()
      step()
      coroutine.wrap(function() step() end)()
    end)
    step()
    assert.equal(2, #g.nodes)
    holds(y, {1})
  end)

  it("its coroutine may yield, and catches nothing from outside", function()
    local y = gpu.zeros(1)
    local function recorder(amount)
      return coroutine.wrap(function()
        return gpu.graph(function()
          launch.add(y, amount)
          coroutine.yield()
          launch.add(y, amount)
        end)
      end)
    end
    local ones, tens = recorder(1), recorder(10)
    ones()
    tens()
    launch.add(y, 100)
    holds(y, {100})
    local g, h = ones(), tens()
    assert.same({2, 2}, {#g.nodes, #h.nodes})
    g:replay()
    holds(y, {102})
  end)

  it("its coroutine may be closed, which leaves the graph as before", function()
    local g, y = gpu.graph(), gpu.zeros(1)
    local thread = coroutine.create(g.record)
    assert(coroutine.resume(thread, g, function() coroutine.yield(launch.add(y, 1)) end))
    coroutine.close(thread)
    g:record(function() launch.add(y, 10) end)
    g:replay()
    holds(y, {10})
  end)

  it("its coroutine may be dropped, which frees everything", function()
    local before = support.live_bytes()
    coroutine.wrap(gpu.graph)(function() coroutine.yield(launch.add(gpu.zeros(100), 1)) end)
    assert.equal(before, support.live_bytes())
  end)

  it("a finalizer does not record", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function()
      setmetatable({}, {__gc = function() launch.add(y, 1) end})
      collectgarbage()
    end)
    assert.same({}, g.nodes)
    holds(y, {1})
  end)

  it("old graphs, modules and buffers may be collected", function()
    local y, old = gpu.zeros(1), {gpu.zeros(100), gpu.module(kernels.source)}
    old[3] = gpu.graph(function() old[2]:kernel "add" {threads = 100} (100, 1, old[1]) end)
    old[3]:replay()
    local g = gpu.graph(function()
      launch.add(y, 1)
      old = nil
      collectgarbage()
      collectgarbage()
      launch.add(y, 1)
    end)
    g:replay()
    holds(y, {2})
  end)
end)
