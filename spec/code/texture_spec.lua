local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local SOURCE = [[
  #define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
  __global__ void fetch(cudaTextureObject_t t, int first, float *out) {
    out[INDEX] = tex1Dfetch<float>(t, first + INDEX);
  }
  __global__ void fetch_ints(cudaTextureObject_t t, int2 *out) {
    out[INDEX] = tex1Dfetch<int2>(t, INDEX);
  }
  __global__ void line(cudaTextureObject_t t, const float2 *at, float *out) {
    out[INDEX] = tex1D<float>(t, at[INDEX].x);
  }
  __global__ void image(cudaTextureObject_t t, const float2 *at, float *out) {
    out[INDEX] = tex2D<float>(t, at[INDEX].x, at[INDEX].y);
  }
  __global__ void colour(cudaTextureObject_t t, const float2 *at, float4 *out) {
    out[INDEX] = tex2D<float4>(t, at[INDEX].x, at[INDEX].y);
  }
  struct Layer { float gain; cudaTextureObject_t texture; };
  __global__ void layer(Layer l, float *out) {
    out[INDEX] = l.gain * tex2D<float>(l.texture, INDEX, 1);
  }
]]
local module = gpu.module(SOURCE)

local function launch(name, threads, ...)
  return module:kernel(name) {grid = threads, block = 1} (...)
end

local function sample(name, texture, points)
  local device = texture.buffer.device
  local out = gpu.zeros(name == "colour" and {#points, 4} or #points, {device = device})
  launch(name, #points, texture, gpu.buffer(points, {device = device}), out)
  return out
end

local function along_x(...)
  local points = {}
  for i, x in ipairs {...} do points[i] = {x, 0} end
  return points
end

describe("a texture", function()
  it("is fetched by index, with zeros outside", function()
    local out = gpu.zeros(5)
    launch("fetch", 5, gpu.texture(gpu.buffer {1, 2, 3}), -1, out)
    holds(out, {0, 1, 2, 3, 0})
  end)

  it("gives channels from a last axis, or from the halves of a wide element", function()
    local out = gpu.zeros({2, 2}, "int32")
    launch("fetch_ints", 2, gpu.texture(gpu.buffer({{1, -2}, {3, 4}}, "int16")), out)
    holds(out, {{1, -2}, {3, 4}})
    launch("fetch_ints", 2, gpu.texture(gpu.buffer({5 << 32 | 6, 7}, "int64")), out)
    holds(out, {{6, 5}, {7, 0}})
    holds(sample("colour", gpu.texture(gpu.arange(24):reshape {2, 3, 4}), {{2.5, 0.5}, {0, 1}}),
      {{8, 9, 10, 11}, {12, 13, 14, 15}})
  end)

  it("has each address mode", function()
    local x, points = gpu.buffer {1, 2, 3, 4}, along_x(-0.375, -0.125, 0.375, 1.125, 1.375)
    for address, expected in pairs {clamp = {1, 1, 2, 4, 4}, border = {0, 0, 2, 0, 0},
      wrap = {3, 4, 2, 1, 2}, mirror = {2, 1, 2, 4, 3}} do
      holds(sample("line", gpu.texture(x, {address = address, normalized = true}), points),
        expected)
    end
    local square = gpu.texture(x:reshape {2, 2}, {address = {"border", "clamp"}})
    holds(sample("image", square, {{2, 0}, {1, 2}}), {0, 4})
  end)

  it("blends between the centres of texels", function()
    local linear = {filter = "linear"}
    holds(sample("line", gpu.texture(gpu.buffer {0, 8}, linear), along_x(0, 0.5, 0.75, 1, 9)),
      {0, 0, 2, 4, 8})
    holds(sample("image", gpu.texture(gpu.buffer {{0, 4}, {8, 16}}, linear), {{1, 1}, {1.5, 0.75}}),
      {7, 7})
  end)

  it("reads halves, and small integers up to 1, as floats", function()
    local points = along_x(0, 1)
    holds(sample("line", gpu.texture(gpu.buffer({0.5, -3}, "float16")), points), {0.5, -3})
    holds(sample("line", gpu.texture(gpu.buffer({0, 255}, "uint8"), {as_float = true}), points),
      {0, 1})
    holds(sample("line", gpu.texture(gpu.buffer({-128, 127}, "int8"), {as_float = true}), points),
      {-1, 1})
  end)

  it("takes any view, and sees what was written since it was made", function()
    local x = gpu.arange(15):reshape {3, 5}
    local turned, inner = gpu.texture(x:transpose()), gpu.texture(x[{{2, 3}, {2, 4}}])
    holds(sample("image", turned, {{2, 1}}), {11})
    holds(sample("image", inner, {{2, 1}, {9, 0}}), {13, 8})
    x:assign(x + 100)
    x:close()
    support.collect()
    holds(sample("image", inner, {{2, 1}}), {113})
  end)

  it("says what it cannot be", function()
    local x = gpu.zeros(4)
    raises(function() gpu.texture(gpu.zeros {2, 2, 3}) end, "1, 2 or 4 channels")
    raises(function() gpu.texture(gpu.zeros {1, 1, 1, 1}) end, "one or two axes")
    raises(function() gpu.texture(gpu.zeros(0)) end, "elements")
    raises(function() gpu.texture(x, {filter = "cubic"}) end, "'filter'", "cubic")
    raises(function() gpu.texture(x, {address = "repeat"}) end, "'address'", "repeat")
    raises(function() gpu.texture(x, {address = "wrap"}) end, "normalized = true")
    raises(function() gpu.texture(x, {normalised = true}) end, "did you mean 'normalized'")
    raises(function() gpu.texture(x:view "int32", {filter = "linear"}) end, "linear", "int32")
    raises(function() sample("line", gpu.texture(x:at(1):broadcast {1 << 18}), {{0, 0}}) end,
      "'t'", "131072 texels")
    raises(function() launch("fetch", 1, gpu.texture(x), gpu.texture(x), x) end, "first", "texture")
    raises(function() launch("fetch", 1, x, 0, x) end, "'t'", "gpu.texture")
  end)

  it("is refused for a kernel that reads another number of axes", function()
    raises(function() sample("image", gpu.texture(gpu.zeros(8)), {{0, 0}}) end, "'t'", "tex2D")
    raises(function() sample("line", gpu.texture(gpu.zeros {8, 8}), {{0, 0}}) end, "'t'", "tex1D")
    raises(function()
      launch("fetch", 1, gpu.texture(gpu.zeros(8), {filter = "linear"}), 0, gpu.zeros(1))
    end, "'t'", "tex1Dfetch")
  end)

  -- The tolerances are those of docs/arguments.md.
  it("gives on a GPU what it gives on the CPU", function()
    support.only_on "cuda"
    math.randomseed(20)
    for _, dtype in ipairs {"float32", "float16", "uint8", "int16"} do
      for _, mode in ipairs {"clamp", "border", "clamp 1", "border 1", "wrap 1", "mirror 1"} do
        local address, normalized = mode:match "%a+", mode:find "1" ~= nil
        local texels, points, centres = {}, {}, {}
        local most = ({uint8 = 255, int16 = 32767})[dtype]
        for i = 1, 11 * 37 do texels[i] = most and math.random(0, most) or math.random() end
        local width, height = normalized and 37 or 1, normalized and 11 or 1
        for i = 1, 2000 do
          local x, y = math.random(-40, 80), math.random(-12, 24)
          points[i] = {(x + math.random()) / width, (y + math.random()) / height}
          centres[i] = {(x + 0.01 + 0.98 * math.random()) / width, (y + 0.5) / height}
        end
        for filter, tolerance in pairs {point = 1e-6, linear = 1 / 128} do
          local results = {}
          for i, device in ipairs {gpu.device(), "cpu:0"} do
            local texture = gpu.texture(gpu.buffer(texels, {dtype = dtype, device = device})
              :reshape {11, 37}, {filter = filter, address = address, normalized = normalized,
              as_float = most ~= nil})
            results[i] = sample("image", texture, filter == "point" and centres or points):totable()
          end
          local worst = 0
          for i, value in ipairs(results[1]) do
            worst = math.max(worst, math.abs(value - results[2][i]))
          end
          assert(worst <= tolerance, ("%s %s %s differs by %g"):format(dtype, mode, filter, worst))
        end
      end
    end
  end)

  it("faults on the CPU where a GPU would give junk", function()
    local function fault_of(texture)
      return support.output_of(support.run(([[
        gpu.module(%q):kernel "fetch" {grid = 1, block = 1} (%s, 0, gpu.zeros(1))
        print(pcall(gpu.sync))]]):format(SOURCE, texture), {env = {GPUGRAPH_DEVICE = "cpu"}}))
    end
    support.contains(fault_of "gpu.texture(gpu.zeros(1, 'int32'))", "a texture of integers")
    support.contains(fault_of "1", "did not come from gpu.texture")
  end)
end)

describe("a texture in a graph", function()
  it("counts as a read of its buffer", function()
    local x, a, b = gpu.zeros(2), gpu.zeros(2), gpu.zeros(2)
    local g = gpu.graph(function()
      kernels.launch.slow_set(x, 3)
      launch("fetch", 2, gpu.texture(x), 0, a)
      launch("fetch", 2, gpu.texture(x), 1, b)
      kernels.launch.set(x, 4)
    end)
    support.has_edges(g, {{}, {1}, {1}, {2, 3}})
    g:replay()
    assert.same({{3, 3}, {3, 0}}, {a:totable(), b:totable()})
  end)

  -- A width of 8 is sampled in place, and one of 3 from a copy.
  it("sees each write of a chain or a loop, which could otherwise start early or merge", function()
    for _, width in ipairs {8, 3} do
      local x, left = gpu.zeros {2, width}, gpu.full(1, 1, "int32")
      local function pass()
        launch("layer", width, {gain = 1, texture = gpu.texture(x)}, x:at(1))
        kernels.launch.add(x:at(1), 1)
        kernels.launch.copy(x:at(2), x:at(1))
      end
      gpu.graph(function()
        for _ = 1, 10 do pass() end
        gpu.while_(left, pass, {max = 10})
      end):replay(5)
      assert.equal(100, x[#x])
    end
  end)

  it("is said to keep its kernel from merging", function()
    if support.backend == "cpu" and not os.getenv "GPUGRAPH_CROSS_COMPILE" then
      support.skip "nothing merges here"
    end
    local x, y = gpu.zeros(2), gpu.zeros(2)
    local g = gpu.graph(function()
      kernels.launch.add(x, 1)
      launch("fetch", 2, gpu.texture(x), 0, y)
    end)
    g:replay()
    support.contains(tostring(g), "it reads a texture")
  end)

  it("follows a param, takes a temporary, and is edited", function()
    local out, x = gpu.zeros(3), gpu.arange(6):reshape {2, 3}
    local g = gpu.graph(function()
      local texture = gpu.texture(gpu.param("x", x))
      launch("layer", 3, {gain = gpu.param("gain", 1), texture = texture}, out)
    end)
    for gain = 1, 3 do
      g:replay {gain = gain}
      holds(out, {3 * gain, 4 * gain, 5 * gain})
    end
    g:replay {x = x + 10, gain = 1}
    holds(out, {13, 14, 15})
    assert.equal(1, g:stats().instantiations)
    g.nodes[1].args.l.texture = gpu.texture(gpu.buffer {{0, 0}, {1, 2}}, {address = "border"})
    support.collect()
    g:replay()
    holds(out, {1, 2, 0})
    assert.equal("border", g.nodes[1].args.l.texture.options.address)
    gpu.graph(function()
      launch("layer", 3, {gain = 1, texture = gpu.texture(x * 2)}, out)
    end):replay()
    holds(out, {6, 8, 10})
  end)

  it("is a param of a graphed function, which does not keep it", function()
    local recordings, out = 0, gpu.zeros(1)
    local first = gpu.graphed(function(texture)
      recordings = recordings + 1
      launch("fetch", 1, texture, 0, out)
    end)
    local before = support.live_bytes()
    for value = 1, 3 do
      first(gpu.texture(gpu.full(1000, value)))
      holds(out, {value})
    end
    assert.same({1, before}, {recordings, support.live_bytes()})
  end)

  it("is saved, for a GPU too", function()
    local path, x = support.temp_dir() .. "/layer.gpugraph", gpu.arange(6):reshape {2, 3}
    local out = gpu.zeros(3)
    local g = gpu.graph(function()
      local texture = gpu.texture(gpu.param("x", x), {filter = "linear"})
      launch("layer", 3, {gain = 4, texture = texture}, out)
    end)
    local cross = os.getenv "GPUGRAPH_CROSS_COMPILE"
    g:save(path, {buffers = {out = out}, targets = cross and {"cpu", cross}})
    local loaded = gpu.load(path)
    loaded:replay()
    holds(loaded.buffers.out, {6, 8, 12})
    loaded:replay {x = x + 1}
    holds(loaded.buffers.out, {10, 12, 16})
  end)
end)
