-- What Pillow writes and reads is in peers_spec.lua.
local files = require "spec.support.files"
local gpu = require "gpugraph"
local support = require "spec.support"

local holds, raises, saved = support.holds, support.raises, files.saved

local function ramp() return gpu.arange(24 * 16 * 3):reshape {24, 16, 3} end

describe("a JPEG file", function()
  it("is shaded as a PNG is, and converted on loading", function()
    local flat = gpu.full({1, 2, 1}, 0.5)
    holds(files.load("b.JPG", saved("a.jpeg", flat, {range = {0, 1}})), {{128, 128}})
    local red = files.load("b.jpg", saved("a.jpg", gpu.buffer({{{254, 0, 0}}}, "uint8")), "float32")
    assert.equal("float32", red.dtype)
    holds(red, {{{254, 0, 0}}})
  end)

  it("is closer and larger at a higher quality", function()
    local exact = files.load("b.png", saved("a.png", ramp())):bytes()
    local function measure(quality)
      local file, worst = saved("a.jpg", ramp(), {quality = quality}), 0
      local bytes = files.load("b.jpg", file):bytes()
      for i = 1, #exact do worst = math.max(worst, math.abs(exact:byte(i) - bytes:byte(i))) end
      return worst, #file
    end
    local poor, small = measure(5)
    local good, large = measure(100)
    assert.is_true(good <= 2 and poor > 8 and small < large)
    assert.equal(saved("a.jpg", ramp(), {quality = 90}), saved("a.jpg", ramp()))
  end)

  it("may be several pieces long", function()
    local dark, light = ("\16"):rep(2048 * 2048), ("\240"):rep(8 * 2048)
    local b = gpu.buffer(dark .. light):reshape {2056, 2048}
    assert.is_true(files.load("b.jpg", saved("a.jpg", b, {quality = 100})):bytes() == dark .. light)
  end)

  it("may have other data after its end", function()
    local file = saved("a.jpg", ramp())
    assert.equal(files.load("b.jpg", file):bytes(),
      files.load("c.jpg", file .. ("\0"):rep(4095)):bytes())
  end)

  it("is refused if it is cut, lies about its size, or is something else", function()
    local file = saved("a.jpg", ramp())
    for size = #file - 1, 0, -13 do files.refuses_early("b.jpg", file:sub(1, size), "truncated") end
    local sizes = file:find("\xFF\xC0", 1, true) + 5
    local function claiming(height, width)
      return file:sub(1, sizes - 1) .. string.pack(">I2I2", height, width) .. file:sub(sizes + 4)
    end
    files.refuses_early("b.jpg", claiming(60000, 60000), "cannot hold 60000 x 60000 pixels")
    files.refuses_early("b.jpg", claiming(30000, 30000):gsub("\xFF\xC0", "\xFF\xC2", 1)
      .. ("\0"):rep(3 << 20), "too large for a progressive JPEG")
    files.refuses("b.jpg", claiming(200, 16), "premature end")
    files.refuses_early("b.jpg", saved("a.png", ramp()), "Not a JPEG")
  end)

  it("refuses what it cannot hold", function()
    for _, case in ipairs {
      {{2, 2, 4}, "no alpha"}, {{4}, "height x width"}, {{0, 2}, "empty"},
      {{1, 65501}, "at most 65500 pixels"}, {{1, 1}, "from 1 to 100", {quality = 0}},
      {{1, 1}, "'quality'", {quality = 0.9}}, {{1, 1}, "'bits' is for PNG", {bits = 16}},
    } do raises(function() saved("a.jpg", gpu.zeros(case[1]), case[3]) end, case[2]) end
    raises(function() saved("a.png", ramp(), {quality = 5}) end, "'quality' is for JPEG")
  end)
end)
