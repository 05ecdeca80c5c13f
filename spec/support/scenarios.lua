-- Short tours of the library for allocations to fail in. Each returns 6.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"

local launch = kernels.launch

local source = [[
  __constant__ float gain = 2;
  __global__ void amplify(float *y) { *y *= gain; }
]]

local scenarios = {}

function scenarios.compiling()
  local module, y = gpu.module(source, {defines = {UNUSED = 1}}), gpu.full(1, 2)
  module:global "gain":fill(3)
  module:reload(source)
  module:kernel "amplify" {grid = 1, block = 1} (y)
  return y:item()
end

function scenarios.copying()
  local x, event = gpu.buffer({{1, 2}, {3, 4}}, {name = "x", pinned = true}), gpu.event()
  gpu.use(gpu.stream(), function()
    x:at(2):copy_from {5, 6}
    event:record()
  end)
  return x:clone():to("cpu:1"):totable()[2][2]
end

local path = os.tmpname()
os.remove(path)

function scenarios.loading()
  local _ <close> = setmetatable({}, {__close = function() os.remove(path) end})
  gpu.buffer {{1, 2}}:save(path, {format = "npy"})
  gpu.load(path, {format = "npy"}):save(path, {format = "png", range = {0, 85}})
  return gpu.load(path, {format = "png"})[2]
end

function scenarios.recording()
  local y = gpu.zeros(2)
  local inner = gpu.graph(function() launch.saxpy(gpu.param("a", 1), gpu.buffer {1, 1}, y) end)
  gpu.graph(function()
    gpu.while_(gpu.full(1, 1), function() inner:replay {a = gpu.param("b", 1) * 2} end, {max = 2})
    gpu.host(function() y[1] = y[1] + 2 end, {writes = {y}})
  end):replay()
  return y[1]
end

function scenarios.editing()
  local y, z = gpu.zeros(1), gpu.zeros(1)
  local g = gpu.graph(function()
    launch.add(gpu.param("y", y), 1)
    launch.add(y, 2)
    y:fill(0)
  end)
  g:replay()
  g.nodes[3]:remove()
  g.nodes[2]:set {y = z, value = 3}
  g.nodes[2]:after(g.nodes[1])
  g.nodes[2].kernel = kernels.scale
  g:replay {y = z}
  assert(#z:holders() > 0 and #g.nodes[2]:dependencies() == 1)
  g:record(function() launch.scale(z, 2) end)
  z:fill(0)
  g:replay()
  return z:item()
end

function scenarios.multiplying()
  local x, rng, y = gpu.empty(2), gpu.random(1), gpu.zeros(1)
  gpu.graph(function()
    rng:seed(2):normal(x)
    gpu.matmul(x:fill(1), x, y)
  end):replay()
  return gpu.matmul(y, gpu.full(1, 3)):item()
end

return scenarios
