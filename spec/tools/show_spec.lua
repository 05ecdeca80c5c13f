local gpu = require "gpugraph"
local support = require "spec.support"
local launch = require "spec.support.kernels".launch
local contains, raises = support.contains, support.raises

local function shown(buffer, options)
  local text
  options = options or {}
  options.file = {write = function(_, written) text = written end}
  buffer:show(options)
  return text
end

describe("b:show", function()
  it("plots a vector", function()
    assert.equal([[
ramp  float32[8]  min 0  mean 3.5  max 7
7 ┤  ⡠⠊
0 ┤⡠⠊
  └────
   1  8
]], shown(gpu.arange(8, {name = "ramp", dtype = "float32"}), {width = 16, height = 2}))
  end)

  it("shades a matrix, whatever axes of one element it has", function()
    local matrix = gpu.buffer({{0, 9}, {5, 2}}, "int32")
    assert.equal([[
int32[2, 2]  min 0  mean 4  max 9
┌────┐
│  @@│
│oo::│
└────┘
0 [  ..::--==oo**##%%@@] 9
]], shown(matrix, {height = 2}))
    contains(shown(matrix:reshape {1, 2, 1, 2}, {height = 2}), "│oo::│")
    contains(shown(matrix, {height = 2, range = {0, 4}}), "│@@oo│", "] 4")
  end)

  it("draws a picture in its own colours, without its alpha", function()
    local output = support.output_of(support.run([[
      local b = gpu.buffer "\255\0\0a\0\200\0b\0\0\255c\1\2\3d":reshape {2, 2, 4}
      for _, view in ipairs {b, b:narrow(1, 3, {axis = 3}), b:reshape {1, 2, 2, 4, 1}} do
        view:show {height = 2, color = true}
      end]], {env = {COLORTERM = "truecolor"}}))
    local function square(rgb) return ("\27[38;2;%sm\27[48;2;%sm▀"):format(rgb, rgb):rep(2) end
    local expected = square "255;0;0" .. square "0;200;0" .. "\27[0m\n"
      .. square "0;0;255" .. square "1;2;3" .. "\27[0m\n"
    assert.equal(expected:rep(3), (output:gsub("uint8.-\n", "")))
  end)

  it("shades a picture by brightness, bytes from 0 to 255 and floats over their range", function()
    local greys = {{{0, 0, 0}, {90, 90, 90}}, {{0, 60, 90}, {30, 30, 30}}}
    assert.equal([[
uint8[2, 2, 3]  min 0  mean 42.5  max 90
┌────┐
│  --│
│....│
└────┘
]], shown(gpu.buffer(greys, "uint8"), {height = 2}))
    contains(shown(gpu.buffer(greys), {height = 2}), "│  @@│", "│oo--│")
    contains(shown(gpu.buffer(greys, "uint8"), {height = 2, range = {0, 90}}), "│  @@│")
    greys[1][1][2] = 0 / 0
    contains(shown(gpu.buffer(greys), {height = 2}), "1 nan", "│??@@│")
    raises(function() shown(gpu.zeros {3, 8, 8}) end, "3 or 4 channels", "permute")
  end)

  it("marks NaN and the infinities, and scales by the rest", function()
    local odd = gpu.buffer {0 / 0, 1, math.huge, 3, -math.huge, 2}
    contains(shown(odd, {width = 18}), "min 1  mean 2  max 3", "1 nan", "1 inf", "1 -inf",
      "└?─^─v─")
    contains(shown(odd:reshape {2, 3}, {height = 2}), "│??  ^^│", "│@@vvoo│")
    contains(shown(gpu.full(3, 0 / 0)), "3 nan")
    contains(shown(gpu.full({3, 3}, math.huge)), "9 inf")
    contains(shown(gpu.buffer({-1.7e308, 1.7e308, 1.7e308}, "float64")), "mean 5.667e+307")
  end)

  it("loses no element of a large buffer, and keeps within its size", function()
    local large = gpu.zeros(1001 * 997)
    large[262145], large[#large], large[777777] = 5, -2, 0 / 0
    for _, shape in ipairs {{#large}, {1001, 997}, {7, #large // 7}, {#large // 7, 7}} do
      local text = shown(large:reshape(shape), {width = 60, height = 10})
      contains(text, "min -2", "max 5", "1 nan")
      local lines = 0
      for line in text:gmatch "\n([^\n]+)" do
        assert.is_true(utf8.len(line) <= 60)
        lines = lines + 1
      end
      assert.is_true(lines <= 13)
      assert.equal(2, select(2, text:gsub("%?", "")))
    end
  end)

  it("takes every dtype, and constant, single and empty buffers", function()
    for _, dtype in ipairs {"bool", "int8", "uint64", "float16", "bfloat16", "complex128"} do
      contains(shown(gpu.full(5, dtype == "bool" or 1, dtype)), "min 1  mean 1  max 1")
    end
    contains(shown(gpu.full({2, 2}, {3, 4}, "complex64")), "magnitude", "max 5")
    contains(shown(gpu.full({}, 7)), "7 ┤")
    assert.equal("float32[3, 0]  empty\n", shown(gpu.zeros {3, 0}))
  end)

  it("waits for queued work", function()
    local y = gpu.zeros(4)
    launch.slow_set(y, 7)
    contains(shown(y), "min 7")
  end)

  it("colours a terminal only, unless NO_COLOR is set", function()
    local matrix = gpu.arange(6):reshape {2, 3}
    assert.is_nil(shown(matrix):find "\27")
    contains(shown(matrix, {color = true}), "\27[38;", "\27[48;", "▀\27[0m\n")
    local code = "gpu.buffer {1, 2}:show()"
    local env = {GPUGRAPH_DEVICE = "cpu", TERM = "xterm", NO_COLOR = false}
    assert.matches("^float32[^\27]*$", support.output_of(support.run(code, {env = env})))
    if not os.execute "command -v script >/dev/null" then support.skip "no `script` program" end
    local command = support.quote(support.build .. "/gpugraph") .. " -e " .. support.quote(code)
    local on_terminal = {"script", "-qec", command, "/dev/null"}
    contains(support.execute(on_terminal, {env = env}).stdout, "\27[36m")
    env.NO_COLOR = "1"
    assert.matches("^float32[^\27]*$", support.execute(on_terminal, {env = env}).stdout)
  end)

  it("refuses what it cannot show", function()
    local x = gpu.zeros(4)
    raises(function() gpu.zeros {2, 3, 5}:show() end, "float32[2, 3, 5]", "reshape")
    raises(function() x:show {colour = true} end, "'color'")
    raises(function() x:show {width = 3} end, "'width'")
    raises(function() x:show {range = {1, 1}} end, "'range'")
    raises(function() x:show {file = "out.txt"} end, "'file'")
    raises(function() gpu.graph(function() x:fill(1):show() end) end, "open recording")
    x:close()
    raises(function() x:show() end, "closed")
  end)
end)
