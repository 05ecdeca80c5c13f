-- The example host of scripts/examples/host.
local support = require "spec.support"

local example = "scripts/examples/host/spectrum.lua"

local function analyze(script, frames)
  local analyzer = support.build .. "/scripts/examples/host/analyzer"
  local result = support.execute {analyzer, script, frames}
  result.peaks = {}
  for peak in result.stdout:gmatch "peak (.-)\n" do table.insert(result.peaks, peak) end
  return result
end

describe("the analyzer", function()
  it("finds a rising tone that fades in, with the host's FFT as a node", function()
    local result = analyze(example, 4)
    support.output_of(result)
    assert.same({"0.50 in bin 100", "0.75 in bin 108", "0.94 in bin 124"},
      {result.peaks[1], result.peaks[2], result.peaks[4]})
  end)

  it("reloads a changed script, and keeps the old graph while the new one fails", function()
    local path = support.temp_dir() .. "/script.lua"
    local function level(value)
      return ("return require 'gpugraph'.graph(function() host.levels:fill(%s) end)"):format(value)
    end
    local gain = "require 'gpugraph'.param('gain', 1.0)"
    local versions = {level(gain), "error 'broken'", level "3", "return 1", level("64 * " .. gain)}
    -- Each version, as it loads, writes the next.
    local script = "local host = ... " .. table.remove(versions)
    while #versions > 0 do
      script = ("local host = ... local file = io.open(%q, 'w') file:write(%q) file:close() %s")
        :format(path, script, table.remove(versions))
    end
    local result = analyze(support.write_file(path, script), 6)
    assert.equal(0, result.status)
    assert.same(
      {"0.50 in bin 0", "0.75 in bin 0", "0.94 in bin 0", "62.00 in bin 0", "63.00 in bin 0"},
      {result.peaks[1], result.peaks[2], table.unpack(result.peaks, 4)})
    support.contains(result.stderr, "keeping the old graph", "broken", "'gain'", "expected a graph")
  end)

  it("does not start without a script that works", function()
    local result = analyze(support.write_file(support.temp_dir() .. "/bad.lua", "x ="), 1)
    assert.equal(1, result.status)
    support.contains(result.stderr, "bad.lua:1:", "cannot start")
  end)
end)
