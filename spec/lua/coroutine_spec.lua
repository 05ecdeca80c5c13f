-- Coroutines and finalizers that meet recordings and replays.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local launch, raises = kernels.launch, support.raises

local function fail() error "on purpose" end

describe("a coroutine that dies", function()
  it("takes the nodes of its recording with it", function()
    local flag, g, node = gpu.zeros(1), gpu.graph(), nil
    coroutine.resume(coroutine.create(g.record), g, function()
      node = gpu.if_(flag, function() flag:fill(1) end)
      fail()
    end)
    raises(function() return node.nodes end, "removed")
  end)

  it("holds nothing afterwards", function()
    local y, g = gpu.zeros(1), gpu.graph()
    local thread = coroutine.create(g.record)
    coroutine.resume(thread, g, function() fail(y:fill(1)) end)
    assert.same({}, y:holders())
  end)

  it("in a conditional's body leaves a later conditional alone", function()
    local flag, y = gpu.full(1, 1), gpu.zeros(1)
    gpu.graph(function()
      coroutine.resume(coroutine.create(gpu.if_), flag, function() fail(launch.add(y, 100)) end)
      gpu.if_(flag, function()
        launch.add(y, 1)
        support.collect()
        launch.add(y, 2)
      end)
    end):replay()
    assert.equal(3, y:item())
  end)
end)

describe("coroutines in one recording", function()
  it("may end their conditionals in any order", function()
    local yes, no, y = gpu.full(1, 1), gpu.zeros(1), gpu.zeros(1)
    local function branch(flag, amount)
      return coroutine.wrap(function()
        gpu.if_(flag, function()
          coroutine.yield()
          launch.add(y, amount)
        end)
      end)
    end
    gpu.graph(function()
      local first, second, third = branch(yes, 1), branch(no, 10), branch(yes, 100)
      for _, resume in ipairs {first, second, third, first, third, second} do resume() end
    end):replay()
    assert.equal(101, y:item())
  end)
end)

describe("a coroutine that a finalizer revives", function()
  local function revived(fn, ...)
    local saved
    local function abandon(...)
      local thread = coroutine.create(fn)
      assert(coroutine.resume(thread, ...))
      setmetatable({}, {__gc = function() saved = thread end})
    end
    abandon(...)
    support.collect()
    return saved
  end

  it("cannot go on recording", function()
    local g = gpu.graph()
    support.contains(select(2, coroutine.resume(revived(g.record, g, coroutine.yield))),
      "collected")
    assert.same({}, g.nodes)
  end)

  it("cannot go on replaying", function()
    local g = gpu.graph(function() gpu.host(coroutine.yield) end)
    local thread = revived(g.replay, g)
    g:close()
    support.contains(select(2, coroutine.resume(thread)), "collected")
  end)
end)
