local gpu = require "gpugraph"
local support = require "spec.support"
local launch = require "spec.support.kernels".launch
local contains, raises = support.contains, support.raises

describe("a benchmark", function()
  it("makes the calls that it reports", function()
    local calls = 0
    local function count() calls = calls + 1 end
    local result = gpu.benchmark(count, {warmup = 7, samples = 4, batch = 3})
    assert.same({7, 4, 3, 19}, {result.warmup, result.samples, result.batch, calls})
    contains(tostring(result), "median", "spread", "4 samples of 3 calls", "7 calls to warm up")
    calls = 0
    result = gpu.benchmark(count, {seconds = 0.02})
    assert.equal(result.warmup + result.samples * result.batch, calls)
    assert.is_true(result.samples >= 5 and result.warmup >= 2)
  end)

  it("replays a graph on the graph's own device", function()
    local y = gpu.zeros(1, {device = support.other_device})
    local g = gpu.graph(function() y:fill(1) end)
    local result = gpu.benchmark(g, {warmup = 0, samples = 2})
    assert.equal(2, g:stats().replays)
    assert.equal(support.other_device.name, result.device_name)
  end)

  it("tells the device's time from the host's", function()
    local y = gpu.zeros(1)
    local result = gpu.benchmark(function() launch.slow_set(y, 1) end, {warmup = 1, samples = 5})
    assert.is_true(result.host.min < result.device.max)
    assert.is_true(result.host.median <= result.total.median)
    for _, times in ipairs {result.device, result.host, result.total} do
      assert.is_true(0 < times.min and times.min <= times.median and times.median <= times.max)
      assert.is_true(0 <= times.spread and times.spread <= (times.max - times.min) / 2)
    end
  end)

  it("keeps nothing alive", function()
    local device, results = gpu.device(), {}
    local before, limit = support.live_bytes(), device.memory_limit
    finally(function() device.memory_limit = limit end)
    device.memory_limit = before + (16 << 20)
    local function measure(as_graph)
      local x, y = gpu.zeros(1 << 20), gpu.zeros(1 << 20)
      local function copy() y:copy_from(x) end
      return gpu.benchmark(as_graph and gpu.graph(copy) or copy, {warmup = 1, samples = 2})
    end
    for i = 1, 5 do results[i] = measure(i % 2 == 0) end
    assert.equal(before, support.live_bytes())
    assert.equal(5, #results)
  end)

  it("passes errors on, and refuses bad arguments", function()
    local function idle() end
    raises(function() gpu.benchmark(function() error "it broke" end) end, "it broke")
    raises(function() gpu.benchmark(3) end, "function or graph")
    raises(function() gpu.benchmark(idle, {second = 1}) end, "'seconds'")
    raises(function() gpu.benchmark(idle, {seconds = 0 / 0}) end, "'seconds'")
    raises(function() gpu.benchmark(idle, {samples = 0}) end, "'samples'")
    raises(function() gpu.graph(function() gpu.benchmark(idle) end) end, "cannot be recorded")
  end)

  it("reports on a long run if asked, wipes that away, and is silent in a pipe", function()
    local result = support.run [[
      local function slow() os.execute "sleep 1.05" end
      gpu.benchmark(slow, {warmup = 0, samples = 1})
      gpu.benchmark(function() end, {warmup = 0, samples = 1, progress = true})
      io.stderr:write "|"
      gpu.benchmark(slow, {warmup = 0, samples = 1, progress = true})]]
    assert.matches("^|\rbenchmark: 100%%[^\r]*\r\27%[K$", result.stderr)
  end)
end)

describe("NVTX", function()
  it("gives a tool a range with the graph's name around each launch", function()
    support.only_on "cuda"
    local tool = support.compile_c("spec/support/nvtx_tool.c", "tool.so", "-shared", "-fPIC")
    contains(support.output_of(support.run([[
      local x = gpu.zeros(1)
      gpu.graph(function() x:fill(1) end, {name = "step %s"}):replay(2)
      gpu.graph(function() x:fill(2) end):replay()]], {env = {NVTX_INJECTION64_PATH = tool}})),
      "[step %s][step %s][gpugraph]")
  end)
end)
