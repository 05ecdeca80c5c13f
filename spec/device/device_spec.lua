local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises, launch = support.holds, support.raises, kernels.launch
local here, other = gpu.device(), support.other_device

describe("devices", function()
  it("include two separate CPUs", function()
    local listed = {}
    for _, device in ipairs(gpu.devices()) do listed[device.name] = device end
    assert.equal(gpu.device "cpu:0", listed["cpu:0"])
    assert.equal(gpu.device "cpu:1", listed["cpu:1"])
    assert.equal(here, listed[here.name])
    assert.are_not.equal(listed["cpu:0"], listed["cpu:1"])
  end)

  it("take a bare kind to mean its first device", function()
    assert.equal("cpu:0", gpu.device "cpu".name)
    assert.equal(support.backend .. ":0", gpu.device(support.backend).name)
  end)

  it("refuse names that do not exist, and never fall back", function()
    for _, name in ipairs {"cuda:99", "cpu:99", "tpu", "cpu:", "cpu:-1", "cpu:0x"} do
      raises(function() gpu.device(name) end, name)
    end
    assert.equal(here, gpu.device())
  end)

  it("have a model and attributes in snake case", function()
    assert.matches("%S", here.model)
    assert.equal(1024, here.attributes.max_threads_per_block)
    assert.equal(32, here.attributes.warp_size)
    assert.is_true(here.attributes.multiprocessor_count >= 1)
    for name in pairs(here.attributes) do assert.matches("^[a-z][a-z0-9_]*$", name) end
  end)

  it("count their memory separately", function()
    local before = support.live_bytes(here)
    local _ <close> = gpu.zeros(1024, {device = other})
    assert.equal(before, support.live_bytes(here))
    assert.is_true(other:memory().live >= 4096)
  end)
end)

describe("the default device", function()
  local function report(env)
    return support.run("gpu.zeros(1) gpu.zeros(1) io.write(gpu.device().name)", {env = env})
  end

  it("is the one that GPUGRAPH_DEVICE names", function()
    assert.equal("cpu:1", support.output_of(report {GPUGRAPH_DEVICE = "cpu:1"}))
  end)

  it("is the first GPU otherwise", function()
    support.only_on "cuda"
    assert.equal("cuda:0", support.output_of(report {GPUGRAPH_DEVICE = false}))
  end)

  it("is the CPU without a GPU, with one line that says why", function()
    local result = report {
      GPUGRAPH_DEVICE = false, GPUGRAPH_CHECK = false, CUDA_VISIBLE_DEVICES = ""}
    assert.same({0, "cpu:0"}, {result.status, result.stdout})
    assert.matches("^[^\n]*cuda[^\n]*\n$", result.stderr:lower())
  end)

  it("does not fall back when it was asked for", function()
    local result = report {GPUGRAPH_DEVICE = "cuda", CUDA_VISIBLE_DEVICES = ""}
    assert.same({1, ""}, {result.status, result.stdout})
    support.contains(result.stderr, "cuda")
  end)
end)

describe("gpu.use", function()
  it("takes a device, a name or a stream, and new buffers go there", function()
    finally(function() gpu.use(here) end)
    for _, target in ipairs {other, other.name, gpu.use(other, gpu.stream)} do
      gpu.use(here)
      gpu.use(target)
      assert.equal(other, gpu.device())
      assert.equal(other, gpu.zeros(1).device)
    end
  end)

  it("lasts only while its function runs, and returns the results", function()
    assert.same({other.name, 2}, {gpu.use(other, function() return gpu.device().name, 2 end)})
    assert.equal(here, gpu.device())
  end)

  it("is undone when its function raises", function()
    raises(function() gpu.use(other, function() error "inside" end) end, "inside")
    assert.equal(here, gpu.device())
  end)

  it("belongs to its coroutine", function()
    local resume = coroutine.wrap(function()
      gpu.use(other)
      coroutine.yield()
      return gpu.device()
    end)
    resume()
    assert.equal(here, gpu.device())
    assert.equal(other, resume())
  end)

  it("lets its function yield", function()
    local resume = coroutine.wrap(function()
      return gpu.use(other, function() return coroutine.yield(), gpu.device() end)
    end)
    resume()
    assert.equal(here, gpu.device())
    assert.equal(other, select(2, resume(1)))
  end)

  it("is inherited from a coroutine's resumer", function()
    local ask = coroutine.wrap(function()
      while true do coroutine.yield(gpu.device()) end
    end)
    assert.equal(other, gpu.use(other, ask))
    assert.equal(here, ask())
  end)

  it("refuses anything else, and changes nothing", function()
    raises(function() gpu.use {} end, "device")
    raises(function() gpu.use "cpu:7" end, "cpu:7")
    raises(function() gpu.use(other, 3) end, "function")
    assert.equal(here, gpu.device())
  end)
end)

describe("work on several devices", function()
  it("runs where its buffers are", function()
    local y = gpu.zeros(2, {device = other})
    launch.add(y, 3)
    holds(y, {3, 3})
  end)

  it("cannot mix them in one launch", function()
    local x, y = gpu.full(2, 1, {device = other}), gpu.zeros(2)
    raises(function() launch.saxpy(1, x, y) end, here.name, other.name)
    holds(y, {0, 0})
  end)

  it("can in a copy, which is ordered on both", function()
    local x, y = gpu.zeros(2), gpu.zeros(2, {device = other})
    launch.slow_set(x, 7)
    y:copy_from(x)
    x:fill(1)
    launch.add(y, 1)
    local back = y:to(here)
    y:fill(2)
    assert.equal(here, back.device)
    holds(back, {8, 8})
  end)

  it("can be one graph", function()
    local x, y = gpu.zeros(2), gpu.zeros(2, {device = other})
    local g = gpu.graph(function()
      launch.add(x, 1)
      y:copy_from(x)
      launch.scale(y, 3)
      x:copy_from(y)
    end)
    g:replay(2)
    holds(x, {12, 12})
  end)
end)
