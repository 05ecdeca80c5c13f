local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch

describe("a Lua step", function()
  it("runs inside each replay, between the work around it", function()
    local y, seen = gpu.zeros(1), {}
    local g = gpu.graph(function()
      launch.add(y, 1)
      local node = gpu.host(function()
        table.insert(seen, y[1])
        y[1] = 10 * y[1]
      end)
      assert.equal("host", node.kind)
      launch.add(y, 2)
    end)
    assert.same({}, seen)
    g:replay(2)
    assert.same({1, 13}, seen)
    holds(y, {132})
  end)

  it("runs at once outside a graph", function()
    local runs = 0
    gpu.host(function() runs = runs + 1 end)
    assert.equal(1, runs)
  end)

  it("runs on the replaying coroutine", function()
    local runner
    local g = gpu.graph(function() gpu.host(function() runner = coroutine.running() end) end)
    local thread = coroutine.create(g.replay)
    assert(coroutine.resume(thread, g))
    assert.equal(thread, runner)
  end)

  it("is ordered against everything, unless it has lists", function()
    local a, b = gpu.zeros(1), gpu.zeros(1)
    local function between(lists)
      return gpu.graph(function()
        a:fill(1)
        b:fill(1)
        gpu.host(function() end, lists)
        a:fill(2)
        b:fill(2)
      end)
    end
    support.has_edges(between(), {{}, {}, {1, 2}, {3}, {3}})
    support.has_edges(between {reads = {a}}, {{}, {}, {1}, {3}, {2}})
    support.has_edges(between {writes = {b}}, {{}, {}, {2}, {1}, {3}})
  end)

  it("may launch work and replay other graphs", function()
    local y = gpu.zeros(1)
    local other = gpu.graph(function() launch.add(y, 1) end)
    local g = gpu.graph(function()
      gpu.host(function()
        gpu.use(gpu.stream(), function() launch.slow_set(y, 5) end)
        other:replay()
      end, {writes = {y}})
      launch.scale(y, 2)
    end)
    g:replay()
    holds(y, {12})
    assert.equal(2, #g.nodes)
  end)

  it("sees the current values of params", function()
    local first, second, seen = gpu.full(1, 1), gpu.full(1, 2), {}
    local g = gpu.graph(function()
      local x, n = gpu.param("x", first), gpu.param("n", 10)
      gpu.host(function()
        table.insert(seen, x[1] + (n + 1).value)
        launch.add(x, n)
      end, {writes = {x}})
    end)
    g:replay()
    g:replay {x = second, n = 20}
    assert.same({{12, 23}, 11, 22}, {seen, first:item(), second:item()})
  end)

  it("passes its error out of replay, keeping earlier effects and skipping the rest", function()
    local before, after, problem = gpu.zeros(1), gpu.zeros(1), {}
    local g = gpu.graph(function()
      launch.add(before, 1)
      gpu.host(function()
        if problem then error(problem) end
      end)
      launch.add(after, 1)
    end)
    assert.equal(problem, select(2, pcall(g.replay, g, 3)))
    assert.same({1, 0}, {before:item(), after:item()})
    problem = nil
    g:replay()
    assert.same({2, 1}, {before:item(), after:item()})
  end)

  it("is skipped while it is disabled", function()
    local runs = 0
    local g = gpu.graph(function() gpu.host(function() runs = runs + 1 end) end)
    for _, enabled in ipairs {true, false, true} do
      g.nodes[1].enabled = enabled
      g:replay()
    end
    assert.equal(2, runs)
  end)

  it("cannot replay or reshape its own graph", function()
    local y, attempt = gpu.zeros(1), nil
    local g = gpu.graph(function()
      gpu.host(function() attempt() end)
      launch.add(y, 1)
    end)
    for _, fn in ipairs {
      function() g:replay() end,
      function() g.nodes[2]:remove() end,
      function() g:record(function() y:fill(9) end) end,
    } do
      attempt = fn
      raises(function() g:replay() end, "replay")
    end
    attempt = function() end
    g:replay()
    holds(y, {1})
  end)

  it("may try to close its own graph without harm", function()
    local y, g = gpu.zeros(1), gpu.graph()
    g:record(function()
      launch.add(y, 1)
      gpu.host(function()
        g:close()
        collectgarbage()
      end)
      launch.add(gpu.zeros(1), 1)
    end)
    pcall(g.replay, g)
    holds(y, {1})
  end)

  it("refuses bad arguments", function()
    raises(function() gpu.host(3) end, "function")
    raises(function() gpu.host(print, {read = {}}) end, "read", "reads")
    raises(function() gpu.host(print, {writes = {3}}) end, "writes")
  end)
end)

describe("the function of a Lua step", function()
  local function step_holding_bytes()
    local held = gpu.zeros(1000)
    gpu.host(function() return held end)
  end

  it("goes with the last node that has it", function()
    local before, inner = support.live_bytes(), gpu.graph(step_holding_bytes)
    local outer = gpu.graph(function() inner:replay() end)
    inner:close()
    outer:replay()
    outer.nodes[1]:remove()
    assert.equal(before, support.live_bytes())
  end)

  it("is not kept if its recording fails", function()
    local flag, g = gpu.zeros(1), gpu.graph()
    local before = support.live_bytes()
    local function failing()
      gpu.if_(flag, step_holding_bytes)
      error "too late"
    end
    raises(function() g:record(failing) end, "too late")
    assert.equal(before, support.live_bytes())
  end)

  it("stays with a copy that came back to its own graph", function()
    local calls = 0
    local g = gpu.graph(function() gpu.host(function() calls = calls + 1 end) end)
    local other = gpu.graph(function() g:replay() end)
    g:record(function() other:replay() end)
    g.nodes[1]:remove()
    g:replay()
    assert.equal(1, calls)
  end)
end)
