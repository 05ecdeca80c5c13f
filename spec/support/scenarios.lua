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

function scenarios.driving()
  local y, far = gpu.zeros(1), gpu.zeros(1, {device = "cpu:1"})
  gpu.while_(gpu.full(1, 1), function()
    gpu.if_(gpu.full(1, 1), function() launch.add(far, 2) end)
    gpu.host(function() end, {reads = {far}})
  end, {max = 3, count = y})
  return y:item() + far:item() / 2
end

function scenarios.exchanging()
  local world, x, y = gpu.world(), gpu.buffer {{1, 6}, {2, 0}}, gpu.zeros(2)
  gpu.graph(function()
    world:allgather(y, world:allreduce(x:at(2, {axis = 2})))
    world:barrier()
  end):replay()
  return y[1]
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

function scenarios.loading_tensors()
  local _ <close> = setmetatable({}, {__close = function() os.remove(path) end})
  gpu.buffer(string.pack("<s8fB", [[{"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]},
    "n": {"dtype": "U8", "shape": [], "data_offsets": [4, 5]}}]], 2, 4)):save(path)
  local all = gpu.load(path, {format = "safetensors", dtype = "float64"})
  return all.w:item() + gpu.load(path, {format = "safetensors", names = {"n"}}).n:item()
end

function scenarios.saving_tensors()
  local _ <close> = setmetatable({}, {__close = function() os.remove(path) end})
  gpu.save(path, {w = gpu.buffer {{2}}, n = gpu.buffer "\4"}, {format = "npz", compress = true})
  gpu.save(path, gpu.load(path, {format = "npz"}), {format = "safetensors", metadata = {a = "b"}})
  local all = gpu.load(path, {format = "safetensors"})
  return all.w:item() + all.n:item()
end

function scenarios.loading_media()
  local _ <close> = setmetatable({}, {__close = function() os.remove(path) end})
  gpu.buffer({{6}}, "uint8"):save(path, {format = "jpeg", quality = 100})
  gpu.load(path, {format = "jpeg", dtype = "int16"}):save(path, {format = "wav", rate = 8000})
  gpu.load(path, {format = "wav"}):save(path, {format = "flac", rate = 8000})
  return gpu.load(path, {format = "flac", dtype = "int16"}):item()
end

function scenarios.loading_matrices()
  local _ <close> = setmetatable({}, {__close = function() os.remove(path) end})
  local function matrix(text)
    gpu.buffer("%%MatrixMarket matrix " .. text):save(path)
    return gpu.load(path, {format = "mtx"})
  end
  return matrix "coordinate real symmetric\n2 2 2\n2 2 1\n2 1 4".values[1]
    + matrix "array integer general\n1 1\n2":item()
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

local parts = gpu.kernel [[
  struct Sum { float2 gains; const float *const *terms; cudaTextureObject_t last; };
  __global__ void parts(Sum s, float *y) {
    *y = s.gains.x * *s.terms[0] + s.gains.y * *s.terms[1] + tex1Dfetch<float>(s.last, 0);
  }]] {grid = 1, block = 1}

function scenarios.passing_tables()
  local x, y = gpu.buffer {1, 2, 3}, gpu.zeros(1)
  local g = gpu.graph(function()
    parts({gains = {1, gpu.param("a", 0)}, terms = {x, x}, last = gpu.texture(x:narrow(2, 1))}, y)
  end)
  g:replay()
  g.nodes[1].args.s.terms[2] = x:narrow(3, 1)
  g:replay {a = 1}
  return y:item() * gpu.device "cpu:1".limits.stack_size // 1024
end

function scenarios.sweeping()
  local y = gpu.zeros(1)
  local g = gpu.graph(function() launch.add(y, gpu.param("a", 0)) end)
  for a = 0, 3 do g:replay {a = a} end
  return y:item()
end

function scenarios.multiplying()
  local x, rng, y = gpu.empty(2), gpu.random(1), gpu.zeros(1)
  gpu.graph(function()
    rng:seed(2):normal(x)
    gpu.matmul(x:fill(1), x, y)
  end):replay()
  return gpu.matmul(y, gpu.full(1, 3)):item()
end

function scenarios.replaying()
  local x, y, far = gpu.buffer {1, 2, 3}, gpu.zeros(1), gpu.zeros(1, {device = "cpu:1"})
  local g = gpu.graph(function()
    local sum = gpu.buffer {0}
    launch.saxpy(gpu.param("a", 1), gpu.param("x", x):narrow(gpu.param("first", 1), 1), sum)
    far:copy_from(y:copy_from(sum))
  end)
  g:replay(2)
  g:replay {x = gpu.buffer {3, 2, 1}, first = 2}
  gpu.use(gpu.stream(), function() g:replay {a = 3} end)
  return far:item()
end

function scenarios.merging()
  local x, y, left = gpu.full(300, 1), gpu.zeros(300), gpu.full(1, 1, "int32")
  local g = gpu.graph(function()
    launch.saxpy(gpu.param("a", 0), x, y)
    launch.copy(x, gpu.param("from", y))
    gpu.while_(left, function() launch.add_int(left, -1) end)
  end)
  g:replay {a = 1}
  g:replay {a = 5, from = x}
  return #tostring(g) > 0 and y[300]
end

function scenarios.branching()
  local y, index, passes = gpu.zeros(1), gpu.full(1, 2, "int32"), gpu.zeros(1, "int32")
  local function add(amount) return function() launch.add(y, amount) end end
  local g = gpu.graph(function()
    gpu.while_(index, function()
      gpu.switch(index, {add(1), add(2)})
      launch.add_int(index, -1)
    end, {max = gpu.param("max", 5), count = passes})
  end)
  g:replay()
  g.nodes[1].enabled = false
  g:replay {max = 0}
  gpu.if_(index, add(100), add(1))
  return y:item() + passes:item()
end

function scenarios.nesting()
  local y = gpu.zeros(1)
  local inner = gpu.graph(function()
    local first = launch.add(gpu.param("y", gpu.zeros(1)), gpu.param("a", 0))
    gpu.host(function() y[1] = y[1] + 1 end):after(first)
  end)
  local middle = gpu.graph(function() inner:replay({y = y, a = gpu.param("b", 0) - 1}, 2) end)
  local outer = gpu.graph(function() middle:replay {b = gpu.param("c", 1)} end)
  outer:replay()
  outer.nodes[1]:set {b = 2}
  outer:replay()
  local idle = gpu.graph(function() launch.add(y, 0) end)
  gpu.graph(function() idle:replay(5000) end):stats() -- as a loop
  return y:item()
end

function scenarios.mapping()
  local x = gpu.buffer {1, 2}
  gpu.map("x = x * a", {x = x, a = 1.5})
  return (x + x)[2]
end

function scenarios.reducing()
  local x = gpu.arange(4)
  return gpu.reduce("max", "fabs(x)", {x = x}):item() + x:sum():item() - 3
end

function scenarios.fusing()
  local x, z, total = gpu.buffer {1, 2}, gpu.empty(2), gpu.zeros(1)
  local g = gpu.graph(function()
    gpu.map("z = a * x", {z = z, a = gpu.param("a", 1.5), x = gpu.param("x", x)})
    gpu.reduce("sum", "z", {z = z}, total)
  end)
  g:replay()
  g:replay {a = 2, x = x:clone()}
  return total:item()
end

function scenarios.viewing()
  local x = gpu.arange(6):reshape {2, 3}
  x[{{}, 1}] = x:flip(2):at(1, {axis = 2})
  local frames = x:permute {2, 1}:windows(2):broadcast {1, 2, 2, 2}
  local packed = x:transpose():contiguous():slice(1, -1, 2)
  return frames:totable()[1][1][2][1] + packed[{1, 1}]:item() - 1
end

function scenarios.computing()
  local x, y = gpu.buffer {{1}, {4}}, gpu.zeros {2, 2}
  gpu.graph(function()
    local roots = (gpu.param("x", x) * gpu.param("a", 1)):sqrt()
    y:assign(gpu.where(roots:gt(1), roots:clip(0, 9) + x:transpose(), -roots))
  end):replay()
  return y:astype "int32":totable()[2][2]
end

function scenarios.summarizing()
  local x, y = gpu.buffer {{1, 3}, {5, 7}}, gpu.zeros(2)
  gpu.graph(function() y:assign(x:softmax():argmax(2) + x:var {axis = 1}) end):replay()
  return y:mean():item() + x:std(2)[1]
end

function scenarios.gathering()
  local x, y, at = gpu.buffer {1, 2}, gpu.zeros(2), gpu.buffer({1, 0}, "int32")
  x:put(at, x)
  gpu.graph(function() y:put(at, gpu.param("x", x):take(at) * 3) end):replay()
  return y[1]
end

function scenarios.scattering()
  local y, at = gpu.zeros(2), gpu.zeros(66, "int32")
  y:put(at, -60)
  gpu.graph(function() y:put(gpu.param("at", at), 1, {add = true}) end):replay()
  return y[1]
end

function scenarios.sorting()
  local x, y = gpu.arange(2100), gpu.zeros(2)
  gpu.graph(function() y:assign((gpu.param("x", x):topk(2))) end):replay()
  return y[1] - x:argsort {descending = true}[7] + x:slice(1, 3):sort()[1]
end

function scenarios.counting()
  local x, y = gpu.buffer {1, 0, 2}, gpu.zeros(3)
  gpu.graph(function() y:assign((x:select(x)):cumsum()) end):replay()
  return y[3] + x:histogram(1)[1]
end

function scenarios.choosing()
  local rng, y = gpu.random(1), gpu.zeros(1, "int64")
  gpu.graph(function() rng:integers(y, 5, gpu.param("high", 5)) end):replay()
  return y[1] + rng:categorical(gpu.buffer {-math.huge, 0}):item()
end

function scenarios.joining()
  local y, row = gpu.zeros {2, 3}, gpu.concat {gpu.eye(1, {name = "one"}):at(1), gpu.buffer {2, 3}}
  gpu.graph(function()
    y:assign(gpu.stack {row, gpu.linspace(4, gpu.param("b", 6), 3)})
  end):replay()
  return y:totable()[2][3]
end

function scenarios.multiplying_views()
  local x, y = gpu.full({2, 4}, 1), gpu.zeros {2, 2}
  local gaps = x[{{}, {1, -1, 2}}]
  gpu.graph(function() y:assign(gaps:matmul(gaps:transpose())) end):replay()
  return y:totable()[1][1] + x:matmul(x:transpose()):totable()[2][2]
end

function scenarios.multiplying_few_rows()
  local x, w, y = gpu.full(16, 0.125), gpu.full({16, 2}, 1), gpu.zeros(2)
  gpu.graph(function() y:assign((x * 2):matmul(w):abs()) end):replay()
  return y[1] + x:matmul(w)[2]
end

-- Where an optional library is not installed, its part of the tour is left out.
local function if_installed(fn, ...)
  local ok, message = pcall(fn, ...)
  if not ok and not tostring(message):find "install" then error(message, 0) end
end

function scenarios.calling_libraries()
  local a, x = gpu.sparse({0, 2}, {1, 0}, {2, 4}, {1, 2}), gpu.full(7, 1)
  local y, spectrum = gpu.zeros(1), gpu.zeros(4, "complex64")
  gpu.graph(function()
    a:matmul(x:narrow(1, 2), {out = y})
    if_installed(x.rfft, x, {out = spectrum})
  end):replay()
  if_installed(gpu.solve, x:narrow(1, 1):reshape {1, 1}, y, {out = y})
  return y:item()
end

-- The temporaries here are stored: a kernel takes one, and others outlast a loop and a Lua step.
function scenarios.keeping_temporaries()
  local y, flag = gpu.zeros(1), gpu.full(1, 1)
  gpu.graph(function()
    local one = y + 1
    gpu.while_(flag, function() launch.saxpy(1, one * 2, y) end, {max = 2})
    gpu.host(function() y[1] = y[1] + 1 end, {writes = {y}})
    y:assign(y + one)
  end):replay()
  return y:item()
end

function scenarios.graphing_a_function()
  local scaled = gpu.graphed(function(t, a) return {y = t.x * a} end)
  scaled({x = gpu.buffer {1, 1}}, 1)
  return scaled({x = gpu.buffer {2, 3}}, 2).y[2]
end

function scenarios.drawing_numbers()
  local rng, first, again = gpu.random(1), gpu.empty(4), gpu.empty(4)
  rng:uniform(first)
  gpu.graph(function() rng:seed(gpu.param("seed", 2)):uniform(again) end):replay {seed = 1}
  return first:bytes() == again:bytes() and 6
end

function scenarios.streaming()
  local x, y, done = gpu.zeros(1), gpu.zeros(1), gpu.event()
  local producer <close>, consumer = gpu.stream(), gpu.stream()
  gpu.use(producer, function() launch.set(x, 3) end)
  consumer:wait(done:record(producer))
  gpu.use(consumer, function() launch.saxpy(2, x, y) end)
  x[1] = 0
  consumer:close()
  done:sync()
  return y:item()
end

return scenarios
