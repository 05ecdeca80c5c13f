-- A batch of FFTs, a sparse product, and the audio example. Each checks the probes of its output.
local common = require "cases.common"
local gpu = require "gpugraph"
local paths = require "paths"
local probe = require "probe"

local libraries = {}

local function probe_of(y) return probe(#y, function(i) return y[i + 1] end) end

---At once, each pass makes a new buffer, as CuPy's does. A graph writes the same one each time.
---@param passes integer
---@param recorded string?
---@param work fun(options: table?): gpugraph.Buffer
local function producing(passes, recorded, work)
  local y = work()
  local graph = recorded and gpu.graph(function() work {out = y} end)
  return function()
    y:fill(0)
    local seconds = common.seconds(function()
      for _ = 1, passes do
        if graph then
          graph:replay()
        else
          y:close()
          y = work()
        end
      end
      gpu.sync()
    end)
    local floats <close> = y:view "float32"
    return seconds / passes, probe_of(floats)
  end
end

function libraries.fft(rows, n, passes, recorded)
  local z = common.sawteeth(gpu.empty {rows, n}):astype "complex64"
  return producing(passes, recorded, function(options) return z:fft(options) end)
end

function libraries.sparse(rows, each, passes, recorded)
  local offsets, columns = gpu.empty(rows + 1, "int32"), gpu.empty(rows * each, "int32")
  gpu.map("offsets = i * each", {offsets = offsets, each = each})
  gpu.map("columns = (i / each + i % each * 1021) % rows",
    {columns = columns, each = each, rows = rows})
  local a = gpu.sparse(offsets, columns, common.sawteeth(gpu.empty(rows * each)), {rows, rows})
  local x = common.sawteeth(gpu.empty(rows))
  return producing(passes, recorded, function(options) return a:matmul(x, options) end)
end

---The example's own graph, on one chunk after another. The result is that of the last.
function libraries.audio(frames, chunks)
  local globals = setmetatable({arg = {}, print = function() end}, {__index = _G})
  local path = paths.source .. "/../examples/audio_features.lua"
  local extractor = assert(loadfile(path, "t", globals))()
  local extract, features, peaks = extractor(16000, frames)
  local step, length = frames * 160, #extract.params.chunk
  local sound = gpu.empty((chunks - 1) * step + length)
  gpu.map("sound = i % 1120 * (i % 1120) % 251 / 256.f - 0.5f", {sound = sound})
  return function()
    features:fill(0)
    peaks:fill(0)
    local seconds = common.seconds(function()
      for i = 0, chunks - 1 do extract:replay {chunk = sound:narrow(i * step + 1, length)} end
      gpu.sync()
    end)
    return seconds / chunks, probe_of(features) + probe_of(peaks)
  end
end

return libraries
