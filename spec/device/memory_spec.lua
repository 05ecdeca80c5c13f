local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local raises, launch = support.raises, kernels.launch
local device, MiB = gpu.device(), 1 << 20

local function limit(bytes)
  support.defer(function() device.memory_limit = nil end)
  device.memory_limit = bytes
end

describe("dev:memory", function()
  it("counts live, cached and peak bytes", function()
    support.collect()
    device:trim()
    local before = device:memory()
    local b = gpu.empty(8 * MiB, "uint8")
    assert.equal(before.live + 8 * MiB, device:memory().live)
    b:close()
    assert.equal(before.live, support.live_bytes())
    assert.is_true(device:memory().cached >= 8 * MiB)
    assert.is_true(device:memory().peak >= before.live + 8 * MiB)
    assert.is_true(device:memory().total > device:memory().peak)
    device:trim()
    assert.equal(before.cached, device:memory().cached)
  end)

  it("falls at close, with no collection", function()
    local before = support.live_bytes()
    do
      local b <close> = gpu.empty(MiB)
      launch.add(b:fill(0), 1)
    end
    gpu.sync()
    assert.equal(before, device:memory().live)
  end)
end)

describe("under a memory limit", function()
  for _, mode in ipairs {"incremental", "generational"} do
    it("dropped buffers make room, in " .. mode .. " mode", function()
      local previous = collectgarbage(mode)
      finally(function() collectgarbage(previous) end)
      limit(256 * MiB)
      for _ = 1, 1000 do
        gpu.empty(64 * MiB, "uint8"):narrow(1, 1):fill(1)
        assert.is_true(device:memory().live <= 256 * MiB)
      end
    end)
  end

  it("dropped graphs make room", function()
    limit(256 * MiB)
    for _ = 1, 20 do
      local b = gpu.empty(100 * MiB, "uint8")
      gpu.graph(function() b:narrow(1, 1):fill(1) end):replay()
    end
    assert.is_true(device:memory().live <= 256 * MiB)
  end)

  it("cached memory of other sizes makes room", function()
    limit(256 * MiB)
    for size = 40, 200, 40 do gpu.empty(size * MiB, "uint8"):close() end
    local memory = device:memory()
    assert.is_true(memory.live + memory.cached <= 256 * MiB)
  end)

  it("holding too much raises, with the requested, live and cached bytes", function()
    limit(256 * MiB)
    assert.equal(256 * MiB, device.memory_limit)
    local held = {}
    raises(function()
      for i = 1, 5 do held[i] = gpu.empty(64 * MiB, "uint8") end
    end, "memory", "64", "live", "cached")
    assert.equal(4, #held)
    device.memory_limit = nil
    assert.equal(64 * MiB, #gpu.empty(64 * MiB, "uint8"))
  end)

  it("a bad limit is refused", function()
    raises(function() device.memory_limit = -1 end, "memory_limit")
    raises(function() device.memory_limit = "much" end, "memory_limit")
  end)
end)

describe("with no limit", function()
  local function most_live(times, fn)
    local most = 0
    for i = 1, times do
      fn(i)
      if i % 97 == 0 then most = math.max(most, device:memory().live) end
    end
    return most
  end

  it("more than the device has is an error, not a crash", function()
    raises(function() gpu.empty(1 << 46, "uint8") end, "memory")
    support.holds(gpu.full(1, 1), {1})
  end)

  it("small buffers of the CPU take little address space", function()
    support.only_on "cpu"
    local kibibytes = support.output_of(support.run [[
      local function size() return io.open "/proc/self/status":read "a":match "VmSize:%s*(%d+)" end
      local kept = {gpu.empty(1)}
      local before = size()
      for i = 1, 5000 do kept[i] = gpu.empty(1) end
      local most = size() - before
      for _, b in ipairs(kept) do b:close() end
      gpu.device():trim()
      print(most, size() - before)]])
    local most, left = kibibytes:match "(%S+)\t(%S+)"
    assert.is_true(tonumber(most) < 1024 * 1024, most)
    assert.is_true(tonumber(left) < 64 * 1024, left)
  end)

  it("device bytes pace the collector", function()
    assert.is_true(most_live(1000, function() gpu.empty(16 * MiB, "uint8") end) < 1024 * MiB)
  end)

  -- A large heap makes Lua's own cycles rare, and each of these costs a driver far more than Lua.
  for what, make in pairs {
    executables = function(y) gpu.graph(function() y:fill(1) end):replay() end,
    streams = function() gpu.stream() end,
  } do
    it(what .. " pace the collector #huge", function()
      local counts, ballast = require "gpugraph.testing".counts, (" "):rep(6 * MiB)
      local y = gpu.zeros(1)
      support.collect()
      local before, most = counts().objects, 0
      for _ = 1, 2000 do
        make(y)
        most = math.max(most, counts().objects - before)
      end
      assert(most < 1000, ("%d were left beside %d bytes"):format(most, #ballast))
    end)
  end

  for _, mode in ipairs {"incremental", "generational"} do
    it("dropped views leave Lua's heap flat, in " .. mode .. " mode", function()
      local most = support.output_of(support.run(([[
        collectgarbage "%s"
        local x, most = gpu.zeros(1), 0
        for _ = 1, 3e5 do
          x:narrow(1, 1)
          most = math.max(most, collectgarbage "count")
        end
        print(most)]]):format(mode)))
      assert.is_true(tonumber(most) < 4096)
    end)
  end

  it("rebinding a fresh buffer on each of 10,000 replays stays bounded #huge", function()
    local total = gpu.zeros(1)
    local g = gpu.graph(function()
      local x = gpu.param("frame", gpu.empty(MiB // 4)):narrow(1, 1)
      launch.saxpy(1, x:fill(1), total)
    end)
    local most = most_live(10000, function() g:replay {frame = gpu.empty(MiB // 4)} end)
    assert.is_true(most < 1024 * MiB)
    assert.same({10000, 1}, {total:item(), g:stats().instantiations})
  end)

  it("submitting retires finished work, with no sync #huge", function()
    local counts, y = require "gpugraph.testing".counts, gpu.zeros(1)
    local before = counts().blocks
    for _ = 1, 50000 do
      local x <close> = gpu.empty(1)
      launch.copy(y, x)
    end
    assert.is_true(counts().blocks - before < 25000)
  end)
end)
