local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, launch, live_bytes = support.holds, kernels.launch, support.live_bytes

-- Buffers that would take over any freed memory of their size.
local function squatters(size, dtype)
  local list = {}
  for i = 1, 16 do list[i] = gpu.full(size, 99, dtype) end
  return list
end

local function registry_size()
  local count = 0
  for _, value in pairs(debug.getregistry()) do
    if type(value) == "userdata" then count = count + 1 end
  end
  return count
end

describe("a graph", function()
  it("keeps its local buffers and strings, until it is dropped", function()
    local out, before = gpu.zeros(4), live_bytes()
    local function build()
      local bytes, x = string.pack("ffff", 1, 2, 3, 4), gpu.empty(4)
      return gpu.graph(function()
        x:copy_from(bytes)
        launch.saxpy(10, x, out:fill(0))
      end)
    end
    do
      local g = build()
      support.collect()
      local others = squatters(4)
      g:replay()
      holds(out, {10, 20, 30, 40})
      for _, other in ipairs(others) do holds(other, {99, 99, 99, 99}) end
    end
    assert.equal(before, live_bytes())
  end)

  it("holds its buffers through the registry", function()
    local x, y = gpu.zeros(1), gpu.zeros(1)
    support.collect()
    local before = registry_size()
    local g = gpu.graph(function() launch.copy(y, x) end)
    assert.is_true(registry_size() >= before + 2)
    g:close()
    assert.equal(before, registry_size())
  end)

  it("holds a buffer there until the last node of any graph lets go", function()
    local y, z = gpu.zeros(2), gpu.zeros(2)
    support.collect()
    local before = registry_size()
    local g = gpu.graph(function()
      launch.add(y, 1)
      launch.add(y:narrow(1, 1), 1)
    end)
    local h = gpu.graph(function() launch.add(gpu.param("y", y), 1) end)
    g.nodes[1]:remove()
    h:set {y = z}
    assert.equal(before + 2, registry_size())
    h:set {y = y}
    g:close()
    assert.equal(before + 1, registry_size())
    h.nodes[1]:set {y = z}
    assert.equal(before + 1, registry_size())
    h:close()
    assert.equal(before, registry_size())
  end)

  for _, fate in ipairs {"dropped", "closed"} do
    it("keeps its code when the module is " .. fate, function()
      local y = gpu.zeros(1)
      local g = gpu.graph(function()
        local module = gpu.module "__global__ void seven(float *y) { *y += 7; }"
        module:kernel "seven" {grid = 1, block = 1} (y)
        if fate == "closed" then module:close() end
      end)
      support.collect()
      g:replay()
      holds(y, {7})
    end)
  end

  it("keeps memory whose handle was closed, and frees it when closed itself", function()
    local y, before = gpu.zeros(1), live_bytes()
    local x = gpu.full(1, 5)
    local g = gpu.graph(function() launch.copy(y, x) end)
    x:close()
    local others = squatters(1)
    g:replay()
    holds(y, {5})
    for _, other in ipairs(others) do other:close() end
    assert.is_true(live_bytes() > before)
    g:close()
    assert.equal(before, live_bytes())
  end)

  it("finishes a queued replay after it is closed", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function() launch.slow_copy(y, gpu.full(1, 7)) end)
    g:replay()
    g:close()
    collectgarbage()
    collectgarbage()
    local _ = gpu.use(gpu.stream(), function() return squatters(1) end)
    holds(y, {7})
  end)

  it("lets go of an argument that is replaced or removed", function()
    local y, small = gpu.zeros(1), gpu.zeros(1)
    local before = live_bytes()
    local function large() return gpu.empty(1 << 18):narrow(1, 1) end
    local g = gpu.graph(function()
      launch.copy(y, large())
      launch.copy(y, large())
    end)
    g:replay()
    assert.equal(before + (2 << 20), live_bytes())
    g.nodes[1]:set {x = small}
    assert.equal(before + (1 << 20), live_bytes())
    g.nodes[2]:remove()
    assert.equal(before, live_bytes())
  end)

  it("lets go of a param's first buffer", function()
    local new = gpu.zeros(1024)
    local before = live_bytes()
    local old = gpu.zeros(1024)
    local g = gpu.graph(function() launch.add(gpu.param("y", old), 1) end)
    g:replay()
    g:set {y = new}
    old:close()
    assert.equal(before, live_bytes())
  end)

  it("keeps a replaced argument for the replays that are queued", function()
    local x, y = gpu.full(1, 7), gpu.zeros(1)
    local g = gpu.graph(function() launch.slow_copy(y, gpu.param("x", x)) end)
    g:replay()
    g:set {x = gpu.zeros(1)}
    x:close()
    collectgarbage()
    local _ = gpu.use(gpu.stream(), function() return squatters(1) end)
    holds(y, {7})
  end)

  it("is collected though its Lua step mentions it", function()
    local before, alive = live_bytes(), setmetatable({}, {__mode = "k"})
    for _ = 1, 1000 do
      local g, x = gpu.graph(), gpu.empty(16)
      g:record(function() gpu.host(function() return g, x end, {reads = {x}}) end)
      alive[g] = true
    end
    assert.equal(before, live_bytes())
    assert.is_nil(next(alive))
  end)

  it("is collected from a weak cache that is keyed by its buffer", function()
    local before, cache = live_bytes(), setmetatable({}, {__mode = "k"})
    for _ = 1, 10 do
      local x = gpu.zeros(16)
      cache[x] = gpu.graph(function() launch.add(gpu.param("x", x), 1) end)
    end
    assert.equal(before, live_bytes())
    assert.is_nil(next(cache))
  end)
end)

describe("queued work", function()
  it("keeps its memory out of the pool", function()
    local stream = gpu.stream()
    gpu.use(stream, function()
      local dropped <close> = gpu.empty(64)
      launch.slow_set(dropped, 7)
    end)
    collectgarbage()
    local others = squatters(64)
    assert.equal(99, others[16][1])
    stream:sync()
    for _, other in ipairs(others) do assert.equal(99, other[64]) end
  end)

  it("keeps its code loaded", function()
    local y = gpu.zeros(1)
    do
      local module <close> = gpu.module(kernels.source)
      module:kernel "slow_set" {grid = 1, block = 1} (1, 7, y)
    end
    collectgarbage()
    collectgarbage()
    holds(y, {7})
  end)
end)

describe("b:holders", function()
  it("lists the nodes that use the memory, through any view", function()
    local x, y = gpu.zeros(2), gpu.zeros(2)
    assert.same({}, x:holders())
    local g = gpu.graph(function()
      y:fill(1)
      launch.add(x:narrow(2, 1), 1)
    end)
    local holders = x:holders()
    assert.same({1, "node"}, {#holders, holders[1].kind})
    assert.equal(g, holders[1].graph)
    assert.equal(g.nodes[2], holders[1].node)
    g.nodes[2]:remove()
    assert.same({}, x:holders())
    g:close()
    assert.same({}, y:holders())
  end)

  it("lists a graph that has it only as a param", function()
    local x = gpu.zeros(1)
    local g = gpu.graph(function() gpu.param("x", x) end)
    assert.equal("graph", x:holders()[1].kind)
    assert.equal(g, x:holders()[1].graph)
  end)
end)
