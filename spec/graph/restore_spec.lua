-- A buffer that a recording makes gets its first contents back in each replay that writes it.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, launch = support.holds, kernels.launch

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

describe("a buffer that a graph made, and only a Lua step writes,", function()
  it("is not restored once the step has left it, and it is freed", function()
    local g = gpu.graph(function()
      local made <close> = gpu.zeros(4)
      local t <close> = gpu.param("t", made)
      gpu.host(function() end, {writes = {t}})
    end)
    g:replay()
    g:set {t = gpu.zeros(4)}
    support.collect()
    local others = {}
    for i = 1, 300 do others[i] = gpu.full(4, 7) end
    g:replay()
    for _, other in ipairs(others) do holds(other, {7, 7, 7, 7}) end
  end)

  it("is restored when a kernel has left it", function()
    local made, node
    local g = gpu.graph(function()
      made = gpu.zeros(1)
      node = launch.add(made, 0)
      gpu.host(function() made[1] = made[1] + 1 end, {writes = {made}})
    end)
    g:replay()
    node:set {y = gpu.zeros(1)}
    g:replay(3)
    assert.equal(1, made:item())
  end)

  it("is restored once the step is given it", function()
    local made
    local g = gpu.graph(function()
      made = gpu.zeros(1)
      local t = gpu.param("t", gpu.empty(1))
      gpu.host(function() t[1] = t[1] + 1 end, {writes = {t}})
    end)
    g:replay()
    g:replay({t = made}, 3)
    assert.equal(1, made:item())
  end)
end)

describe("a buffer that a graph made, and a Lua step with no lists", function()
  local writers = {
    element = function(b) b[1] = b[1] + 1 end,
    table = function(b) b:copy_from {b[1] + 1} end,
    kernel = function(b) launch.add(b, 1) end,
    replay = function(b) gpu.graph(function() launch.add(b, 1) end):replay() end,
  }
  local makers = {
    pattern = function() return gpu.full(1, 5) end,
    contents = function() return gpu.buffer {5} end,
    ["pinned contents"] = function() return gpu.buffer({5}, {pinned = true}) end,
  }

  local function counting(make, write)
    local seen, made = {}, nil
    return gpu.graph(function()
      made = make()
      gpu.host(function()
        write(made)
        table.insert(seen, made[1])
      end)
    end), seen, made
  end

  for how, write in pairs(writers) do
    for what, make in pairs(makers) do
      it(("writes by %s, gets its %s back"):format(how, what), function()
        local g, seen = counting(make, write)
        g:replay(2)
        g:replay()
        assert.same({6, 6, 6}, seen)
      end)
    end
  end

  it("writes, is restored by copies that were nested before that", function()
    local g, seen = counting(makers.contents, writers.element)
    local outer = gpu.graph(function() g:replay(2) end)
    g:replay()
    outer:replay()
    g:profile {replays = 2}
    assert.same({6, 6, 6, 6, 6}, seen)
  end)

  it("writes in a profile, or before an error or a yield, is restored", function()
    local g, seen = counting(makers.contents, writers.kernel)
    g:profile {replays = 2}
    assert.same({6, 6}, seen)
    for _, leave in ipairs {error, coroutine.yield} do
      local stopped, _, made = counting(makers.contents, function(b)
        writers.element(b)
        leave()
      end)
      for _ = 1, 2 do
        local thread = coroutine.create(stopped.replay)
        coroutine.resume(thread, stopped)
        coroutine.close(thread)
        assert.equal(6, made[1])
      end
    end
  end)

  it("writes, is held by the step from then on", function()
    local g, _, made = counting(makers.contents, writers.element)
    assert.same({}, made:holders())
    g:replay()
    assert.same({{kind = "node", graph = g, node = g.nodes[1]}}, made:holders())
  end)

  it("writes as a kernel does, is restored with no rebuild, and when the kernel leaves", function()
    local made, node
    local g = gpu.graph(function()
      made = gpu.buffer {5}
      node = launch.add(made, 1)
      gpu.host(function() writers.element(made) end)
    end)
    g:replay(3)
    assert.equal(7, made[1])
    assert.equal(1, g:stats().instantiations)
    node:set {y = gpu.zeros(1)}
    g:replay(3)
    assert.equal(6, made[1])
  end)

  it("only reads, keeps what is written between replays", function()
    local g, seen, made = counting(makers.contents, function() end)
    g:replay()
    made[1] = 8
    g:replay(2)
    assert.same({5, 8, 8}, seen)
  end)

  it("of an outer graph writes, is restored only there, and only if it was made first", function()
    local inner, seen, made = counting(makers.contents, function() end)
    local function step() gpu.host(function() writers.element(made) end) end
    gpu.graph(function() step() inner:replay() end):replay(2)
    gpu.graph(function() inner:replay() step() end):replay(2)
    inner:replay()
    assert.same({6, 7, 7, 7, 8}, seen)
  end)

  it("has left, by a yield or an error, keeps what others write meanwhile", function()
    for _, leave in ipairs {coroutine.yield, error} do
      local g, _, made = counting(makers.pattern, function() leave() end)
      for i = 1, 3 do
        local thread = coroutine.create(g.replay)
        coroutine.resume(thread, g)
        assert.equal(i == 1 and 5 or i - 1, made[1])
        made[1] = i
        coroutine.close(thread)
      end
    end
  end)

  it("writes when the device is full, is restored", function()
    local device = gpu.device()
    local g, seen = counting(function() return gpu.arange(1 << 16, "float32") end, writers.kernel)
    finally(function() device.memory_limit = nil end)
    device.memory_limit = support.live_bytes() + 1024
    g:replay(3)
    assert.same({1, 1, 1}, seen)
  end)

  it("of another graph writes, carries over", function()
    local g, seen, made = counting(makers.contents, function() end)
    gpu.graph(function()
      gpu.host(function()
        writers.element(made)
        g:replay()
      end)
    end):replay(2)
    assert.same({6, 7}, seen)
  end)
end)
