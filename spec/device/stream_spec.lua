local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch

local function on(stream, fn, ...)
  local arguments = {...}
  return gpu.use(stream, function() return fn(table.unpack(arguments)) end)
end

describe("a buffer used from two streams", function()
  it("is read after it is written", function()
    local x, y = gpu.zeros(2), gpu.zeros(2)
    on(gpu.stream(), launch.slow_set, x, 7)
    on(gpu.stream(), launch.copy, y, x)
    holds(y, {7, 7})
  end)

  it("is written after all of its readers", function()
    local x, y, z = gpu.full(2, 1), gpu.zeros(2), gpu.zeros(2)
    on(gpu.stream(), launch.slow_copy, y, x)
    on(gpu.stream(), launch.copy, z, x)
    on(gpu.stream(), launch.set, x, 9)
    holds(x, {9, 9})
    holds(y, {1, 1})
    holds(z, {1, 1})
  end)

  it("is written in order, through any view", function()
    local x = gpu.zeros(3)
    on(gpu.stream(), launch.slow_set, x:slice(1, 2), 1)
    on(gpu.stream(), launch.set, x:slice(2, 3), 2)
    holds(x, {1, 2, 2})
  end)

  it("is ordered around replays too", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function() launch.slow_copy(y, x) end)
    on(gpu.stream(), launch.slow_set, x, 4)
    on(gpu.stream(), g.replay, g)
    on(gpu.stream(), launch.set, x, 5)
    on(gpu.stream(), launch.add, y, 10)
    holds(y, {14})
  end)

  it("carries frames through two pinned staging buffers", function()
    local upload, compute, total = gpu.stream(), gpu.stream(), gpu.zeros(2)
    local staging = {gpu.zeros(2, {pinned = true}), gpu.zeros(2, {pinned = true})}
    local frames = {gpu.zeros(2), gpu.zeros(2)}
    local g = gpu.graph(function() launch.saxpy(1, gpu.param("frame", frames[1]), total) end)
    for i = 1, 20 do
      local pinned, frame = staging[i % 2 + 1], frames[i % 2 + 1]
      pinned[1], pinned[2] = i, 2 * i
      on(upload, frame.copy_from, frame, pinned)
      on(compute, g.replay, g, {frame = frame})
    end
    holds(total, {210, 420})
  end)
end)

describe("host access", function()
  for _, pinned in ipairs {false, true} do
    local memory = pinned and "pinned memory" or "device memory"

    it("to " .. memory .. " reads after queued writers", function()
      local x = gpu.zeros(2, {pinned = pinned})
      on(gpu.stream(), launch.slow_set, x, 7)
      assert.equal(7, x[2])
    end)

    it("to " .. memory .. " writes after queued readers and writers", function()
      local x, y = gpu.full(2, 1, {pinned = pinned}), gpu.zeros(2)
      on(gpu.stream(), launch.slow_copy, y, x)
      x[1] = 5
      holds(y, {1, 1})
      on(gpu.stream(), launch.slow_set, x, 2)
      x:set(2, 6)
      holds(x, {2, 6})
    end)
  end
end)

describe("streams and events", function()
  local function slow_then_event(stream)
    local event = gpu.event()
    gpu.use(stream, function()
      launch.slow_set(gpu.zeros(1), 1)
      event:record()
    end)
    return event
  end

  it("finish with stream:sync", function()
    local stream = gpu.stream()
    local event = slow_then_event(stream)
    stream:sync()
    assert.is_true(event:done())
  end)

  it("finish with gpu.sync, on every stream", function()
    local first, second = slow_then_event(gpu.stream()), slow_then_event(gpu.stream())
    gpu.sync()
    assert.same({true, true}, {first:done(), second:done()})
  end)

  it("finish when they are only polled", function()
    local event, deadline = slow_then_event(gpu.stream()), os.time() + 60
    repeat until event:done() or os.time() > deadline
    assert.is_true(event:done())
  end)

  it("order one stream after another with stream:wait", function()
    local event, waiter = slow_then_event(gpu.stream()), gpu.stream()
    waiter:wait(event)
    on(waiter, launch.set, gpu.zeros(1), 1)
    waiter:sync()
    assert.is_true(event:done())
  end)

  it("measure the seconds between two events", function()
    local stream, earlier = gpu.stream(), gpu.event()
    on(stream, earlier.record, earlier)
    assert.is_true(slow_then_event(stream):seconds_since(earlier) > 0)
  end)

  it("refuse to measure from an event that was never recorded", function()
    local later = slow_then_event(gpu.stream())
    raises(function() later:seconds_since(gpu.event()) end, "record")
  end)

  it("refuse arguments of another type", function()
    raises(function() gpu.stream():wait(gpu.stream()) end, "vent")
    raises(function() gpu.event():seconds_since(3) end, "vent")
  end)

  it("do not cancel queued work by closing", function()
    local stream, x = gpu.stream(), gpu.zeros(1)
    on(stream, launch.slow_set, x, 7)
    stream:close()
    launch.add(x, 1)
    holds(x, {8})
  end)
end)
