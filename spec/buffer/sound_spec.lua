-- What SciPy writes and reads is in peers_spec.lua.
local files = require "spec.support.files"
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises, saved = support.holds, support.raises, files.saved

local function round_trip(name, b, options)
  options = options or {}
  options.rate = options.rate or 8000
  b:save(files.path(name), options)
  return gpu.load(files.path(name))
end

local function noise(count)
  local samples = {}
  for i = 1, count do samples[i] = i * i * 7919 % 65536 - 32768 end
  return gpu.buffer(samples, "int16")
end

-- Mono, of 16 bits. `length` is what the header claims.
local function wav(data, length, before)
  return "RIFF" .. string.pack("<s4", "WAVEfmt " .. string.pack("<I4I2I2I4I4I2I2", 16, 1, 1, 8000,
    16000, 2, 16) .. (before or "") .. "data" .. string.pack("<I4", length or #data) .. data)
end

for _, name in ipairs {"a.wav", "a.FLAC"} do
  describe(name, function()
    it("gives float32 frames by channels, or one axis if mono, and the rate", function()
      local frames = {{0, -1}, {0.5, 0.25}, {-0.125, 0.75}}
      local b, rate = round_trip(name, gpu.buffer(frames, "float64"), {rate = 44100})
      assert.same({"float32", 44100}, {b.dtype, rate})
      holds(b, frames)
      holds(round_trip(name, b:narrow(1, 1, {axis = 2})), {0, 0.5, -0.125})
      assert.same({0, 2}, round_trip(name, gpu.zeros {0, 2}).shape)
    end)

    it("keeps integer samples, which span their dtype", function()
      holds(round_trip(name, gpu.buffer({-32768, 16384, 32767}, "int16")), {-1, 0.5, 32767 / 32768})
      holds(gpu.load(files.path(name), "int16"), {-32768, 16384, 32767})
      holds(gpu.load(files.path(name), "int32"), {-1 << 31, 1 << 30, 32767 << 16})
      holds(gpu.load(files.path(name), "float16"), {-1, 0.5, 1})
      raises(function() gpu.load(files.path(name), "uint8") end, "floats, int16 or int32")
    end)

    it("clips floats that become integers", function()
      holds(round_trip(name, gpu.buffer {2, -2, 0 / 0}, {bits = 16}), {32767 / 32768, -1, 0})
    end)

    it("may be several pieces long, which do not end with a frame", function()
      local b = gpu.buffer(noise(3001):bytes():rep(180)):view "int16":reshape {-1, 3}
      b:save(files.path(name), {rate = 8000})
      assert.is_true(gpu.load(files.path(name), "int16"):bytes() == b:bytes())
    end)

    it("is refused if it is cut, or is something else", function()
      local file = saved(name, noise(10000), {rate = 8000})
      for _, size in ipairs {#file - 1, #file // 2, 100} do
        files.refuses_early(name, file:sub(1, size), "truncated")
      end
      for size = 0, 50 do files.refuses_early(name, file:sub(1, size)) end
      files.refuses_early(name, "OggS" .. file, "not a WAV or FLAC")
    end)

    it("refuses what it cannot hold", function()
      raises(function() saved(name, gpu.zeros(1)) end, "needs its rate")
      for _, case in ipairs {
        {gpu.zeros(1), "'rate' must be from 1", {rate = 0}},
        {gpu.zeros(1), "'rate' must be from 1", {rate = 1 << 31}},
        {gpu.zeros(1), "'bits' must be 16", {bits = 8}},
        {gpu.zeros {2, 2000}, "channels, got float32[2, 2000]"},
        {gpu.zeros {}, "one axis"}, {gpu.zeros(1, "complex64"), "not complex64"},
      } do raises(function() round_trip(name, case[1], case[3]) end, case[2]) end
    end)
  end)
end

describe("a sound that was written to a pipe or never closed, and so has no length", function()
  it("loads as a WAV", function()
    for _, length in ipairs {0, 0xFFFFFFFF, 0x7FFF0000, 0x7FFFF000, 0x7FFFFFFF, 0x80000000} do
      holds(files.load("a.wav", wav("\0\64\0\192", length)), {0.5, -0.5})
      local bare = "RIFF" .. string.pack("<I4", 36) .. wav(noise(99):bytes(), length):sub(9)
      assert.equal(noise(99):bytes(), files.load("a.wav", bare, "int16"):bytes())
    end
    holds(files.load("a.wav", wav("LIST\4\0\0\0INFO", 0)), {})
  end)

  it("is refused where its samples cannot be counted", function()
    files.refuses_early("a.wav", "RF64\0\0\0\0WAVEds64" .. string.pack("<s4", ("\0"):rep(28))
      .. wav("\0\64", 0xFFFFFFFF):sub(13), "never finished")
    local file <close> = assert(io.open(files.path "long.wav", "wb"))
    assert(file:write(wav "\0\64") and file:seek("cur", 1 << 32) and file:write "\0\0")
    assert(file:flush())
    raises(function() gpu.load(files.path "long.wav") end, "over 4 GiB")
  end)

  it("loads as a FLAC", function()
    local file = saved("a.flac", noise(5000), {rate = 8000})
    assert.equal(noise(5000):bytes(),
      files.load("b.flac", file:sub(1, 22) .. "\0\0\0\0" .. file:sub(27), "int16"):bytes())
  end)
end)

describe("a sound's header", function()
  it("may have other chunks, up to a limit", function()
    holds(files.load("a.wav", wav("\0\64", nil, "note\3\0\0\0odd\0")), {0.5})
    files.refuses_early("a.wav", wav("", nil, ("JUNK\0\0\0\0"):rep(1000)), "1000 chunks")
  end)

  it("cannot claim more than there is", function()
    files.refuses_early("a.wav", wav("\0\0", 1 << 30), "take 1073741824 bytes", "only 2")
    local file = saved("a.flac", noise(5000), {rate = 8000})
    files.refuses_early("a.flac", file:sub(1, 22) .. "\255\0\0\0" .. file:sub(27), "truncated")
  end)
end)

describe("a FLAC file", function()
  it("counts high rates in tens", function()
    assert.equal(65540, select(2, round_trip("a.flac", noise(1), {rate = 65540})))
    raises(function() round_trip("a.flac", noise(1), {rate = 65537}) end, "multiple of 10")
  end)

  it("is refused if a frame is damaged", function()
    local file = saved("a.flac", noise(50000), {rate = 8000})
    files.refuses("a.flac", file:sub(1, 20000) .. ("\1"):rep(9) .. file:sub(20010), "FLAC")
  end)
end)
