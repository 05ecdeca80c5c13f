local files = require "spec.support.files"
local formats = require "spec.support.formats"
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, png, raises = support.holds, formats.png, support.raises

local function load_png(picture, options) return files.load("a.png", png(picture), options) end

local function round_trip(b, options)
  b:save(files.path "a.png", options)
  return gpu.load(files.path "a.png")
end

-- Bytes whose period is prime, so that a misplaced row or pixel shows.
local function pattern(size)
  local period = gpu.arange(251, "uint8"):bytes()
  return period:rep(size // #period + 1):sub(1, size)
end

describe("loading a PNG", function()
  it("gives grey, colour and alpha in 8 or 16 bits, interlaced or not", function()
    for colour, channels in pairs {grey = 1, grey_alpha = 2, rgb = 3, rgba = 4} do
      for _, size in ipairs {{1, 1}, {2, 5}, {9, 3}, {11, 13}} do
        for variant = 0, 3 do
          local height, width, bits = size[1], size[2], 8 << (variant & 1)
          local pixels = pattern(height * width * channels * bits // 8)
          local b = load_png {height = height, width = width, colour = colour, bits = bits,
            interlaced = variant >= 2, pixels = pixels}
          assert.same({height, width, channels > 1 and channels or nil}, b.shape)
          assert.equal("uint" .. bits, b.dtype)
          assert.equal(bits == 8 and pixels or pixels:gsub("(.)(.)", "%2%1"), b:bytes())
        end
      end
    end
  end)

  it("looks up a palette, and makes alpha of transparency", function()
    local picture = {height = 1, width = 2, colour = "palette", palette = "\1\2\3\4\5\6",
      pixels = "\1\0"}
    holds(load_png(picture), {{{4, 5, 6}, {1, 2, 3}}})
    picture.transparency = "\9"
    holds(load_png(picture), {{{4, 5, 6, 255}, {1, 2, 3, 9}}})
    holds(load_png {height = 1, width = 2, pixels = "\7\8", transparency = "\0\7"},
      {{{7, 0}, {8, 255}}})
  end)

  it("widens fewer than 8 bits to 0..255", function()
    holds(load_png {height = 1, width = 4, bits = 2, scanlines = "\0\x1b"}, {{0, 85, 170, 255}})
  end)

  it("converts to a dtype that is asked for, and keeps the values", function()
    holds(load_png({height = 1, width = 2, bits = 16, pixels = "\1\0\0\7"}, "float32"), {{256, 7}})
  end)

  it("merges the passes of an interlaced picture that spans several bands", function()
    local pixels = pattern(531 * 500)
    local picture = {height = 531, width = 500, interlaced = true, pixels = pixels}
    local b = load_png(picture, "complex128")
    local expected = files.load("b.npy", formats.npy("|u1", {#pixels}, pixels), "complex128")
    assert.is_true(expected:bytes() == b:bytes())
  end)

  it("refuses a file that is cut, damaged or no PNG", function()
    local good = png {height = 2, width = 2, pixels = "abcd"}
    for size = 0, #good - 1 do files.refuses("a.png", good:sub(1, size), "truncated") end
    files.refuses("a.png", good:gsub("cd", "ce"), "cannot decode")
    files.refuses("a.png", png {height = 2, width = 2, scanlines = "\0ab"}, "Not enough image data")
    files.refuses("a.png", "\xff\xd8\xff\xe0\0\16JFIF", "Not a PNG")
  end)

  it("refuses a size that the file cannot hold, before it sets memory aside", function()
    files.refuses("a.png", png {height = 900000, width = 900000, scanlines = "\0"},
      "truncated", "900000 x 900000")
    files.refuses("a.png", png {height = 1, width = 2000000000, scanlines = "\0"}, "too large")
  end)
end)

describe("saving a PNG", function()
  it("keeps uint8 and uint16 as they are", function()
    for _, dtype in ipairs {"uint8", "uint16"} do
      for channels = 1, 4 do
        local b = gpu.arange(6 * channels, dtype):reshape {2, 3, channels}
        local again = round_trip(b)
        assert.same({dtype, 2, 3, channels > 1 and channels or nil},
          {again.dtype, table.unpack(again.shape)})
        assert.equal(b:bytes(), again:bytes())
      end
    end
  end)

  it("scales other numbers from the least finite one to the greatest", function()
    for _, dtype in ipairs {"float16", "bfloat16", "float32", "float64", "int8", "int64"} do
      holds(round_trip(gpu.buffer({{-2, -1}, {0, 3}}, dtype)), {{0, 51}, {102, 255}})
    end
    holds(round_trip(gpu.buffer {{1, 0 / 0, 2, -math.huge, math.huge}}), {{0, 0, 255, 0, 255}})
    holds(round_trip(gpu.buffer({{-1e308, 0, 1e308}}, "float64")), {{0, 128, 255}})
    holds(round_trip(gpu.buffer {{5, 5}}), {{0, 0}})
    holds(round_trip(gpu.buffer {{0 / 0, math.huge}}), {{0, 255}})
    holds(round_trip(gpu.buffer({{true, true}}, "bool")), {{255, 255}})
  end)

  it("takes a range and a depth", function()
    local b = gpu.buffer {{-1, 0.2, 2}}
    holds(round_trip(b, {range = {0, 1}}), {{0, 51, 255}})
    holds(round_trip(b, {range = {1, 0}}), {{255, 204, 0}})
    holds(round_trip(b, {range = {0, 1}, bits = 16}), {{0, 13107, 65535}})
    holds(round_trip(gpu.buffer({{1, 9}}, "uint8"), {range = {0, 5}}), {{51, 255}})
    holds(round_trip(gpu.buffer({{257, 514}}, "uint16"), {bits = 8}), {{1, 2}})
  end)

  it("works band by band on a large picture, and finds its range in all of them", function()
    local tall = gpu.buffer(pattern(1500001 * 3)):reshape {1500001, 3}
    assert.is_true(tall:bytes() == round_trip(tall):bytes())
    local again = round_trip(gpu.full({600, 1000}, 1, "float64"):set(1, 1, 0):set(600, 1000, 5))
    assert.same({0, 51, 51, 255}, {again[1], again[2], again[#again - 1], again[#again]})
  end)

  it("refuses what is no picture", function()
    for _, shape in ipairs {{4}, {2, 2, 5}, {1, 1, 1, 1}} do
      raises(function() round_trip(gpu.zeros(shape)) end, "height x width")
    end
    raises(function() round_trip(gpu.zeros {0, 3}) end, "empty")
    raises(function() round_trip(gpu.zeros({1, 1}, "complex64")) end, "complex")
    raises(function() round_trip(gpu.zeros({1, 1000001}, "uint8")) end, "too large")
  end)

  it("refuses bad options", function()
    local b = gpu.zeros {1, 1}
    for _, range in ipairs {1, {1}, {1, 2, 3}, {0, "1"}, {0, math.huge}, {0, 0 / 0}, {2, 2}} do
      raises(function() round_trip(b, {range = range}) end, "'range'")
    end
    raises(function() round_trip(b, {bits = 12}) end, "8 or 16")
    raises(function() files.saved("a.npy", b, {range = {0, 1}}) end, "for PNG files")
  end)
end)
