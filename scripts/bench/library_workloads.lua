-- The workloads of cases/libraries.lua, with each element of their answers worked out in Lua.
local case = require "case"
local probe = require "probe"

local function sawtooth(i) return i % 251 / 256 end

---One frequency of the transform of n samples, which count from 0.
---@return number real
---@return number imaginary
local function frequency(k, n, sample)
  local re, im = 0, 0
  for j = 0, n - 1 do
    local x, angle = sample(j), -2 * math.pi * (j * k % n) / n
    re, im = re + x * math.cos(angle), im + x * math.sin(angle)
  end
  return re, im
end

---@return bench.Workload
local function against_cupy(title, name, rows, columns, expected)
  local numbers = {rows, columns, 20}
  return {name = name, unit = "us", rounds = 9, tolerance = 1e-4, expected = expected,
    cases = {case("gpugraph", "libraries." .. name, numbers),
      case("in a graph", "libraries." .. name, {rows, columns, 20, "recorded"}),
      case("CuPy", name, numbers, {peer = "CuPy"})},
    targets = {{title:format(rows, columns), to = "CuPy", at_most = 1.1}}}
end

local function fft(rows, n)
  return against_cupy("%d FFTs of %d points", "fft", rows, n, probe(2 * rows * n, function(i)
    local first = i // 2 // n * n
    return (select(i % 2 + 1, frequency(i // 2 % n, n, function(j) return sawtooth(first + j) end)))
  end))
end

local function sparse(rows, each)
  return against_cupy("Sparse product, %d rows of %d entries", "sparse", rows, each,
    probe(rows, function(row)
      local sum = 0
      for k = 0, each - 1 do
        sum = sum + sawtooth(row * each + k) * sawtooth((row + k * 1021) % rows)
      end
      return sum
    end))
end

-- The sound repeats after a few frames, so only those are worked out.
local RATE, WIDTH, HOP, BANDS, PEAKS, PERIOD = 16000, 512, 160, 40, 3, 7

local function band_levels(frame)
  local function sample(j)
    local at = (frame * HOP + j) % (PERIOD * HOP)
    return (sawtooth(at * at) - 0.5) * (0.5 - 0.5 * math.cos(2 * math.pi * j / WIDTH))
  end
  local function edge(i) return 700 * ((1 + RATE / 2 / 700) ^ (i / (BANDS + 1)) - 1) end
  local levels = {}
  for k = 0, WIDTH // 2 do
    local hertz, re, im = k * RATE / WIDTH, frequency(k, WIDTH, sample)
    for band = 1, BANDS do
      local low, middle, high = edge(band - 1), edge(band), edge(band + 1)
      local weight = math.min((hertz - low) / (middle - low), (high - hertz) / (high - middle))
      levels[band] = (levels[band] or 1e-6) + math.max(weight, 0) * (re * re + im * im)
    end
  end
  for band = 1, BANDS do levels[band] = math.log(levels[band]) end
  return levels
end

---By frame: the normalised levels, and the bands in order of loudness.
local analysed = {}
for frame = 0, PERIOD - 1 do
  local levels, order, mean, variance = band_levels(frame), {}, 0, 1e-5
  for _, level in ipairs(levels) do mean = mean + level / BANDS end
  for _, level in ipairs(levels) do variance = variance + (level - mean) ^ 2 / BANDS end
  for band, level in ipairs(levels) do
    levels[band], order[band] = (level - mean) / math.sqrt(variance), band - 1
  end
  table.sort(order, function(a, b) return levels[a + 1] > levels[b + 1] end)
  analysed[frame] = {features = levels, peaks = order}
end

---@return bench.Workload
local function audio(frames, chunks)
  local function last_chunk(what, columns)
    return probe(frames * columns, function(i)
      return analysed[((chunks - 1) * frames + i // columns) % PERIOD][what][i % columns + 1]
    end)
  end
  local whole = last_chunk("features", BANDS) + last_chunk("peaks", PEAKS)
  return {name = "audio", unit = "us", rounds = 9, tolerance = 1e-5, expected = whole,
    cases = {case("gpugraph", "libraries.audio", {frames, chunks}),
      case("CuPy", "audio", {frames, chunks, 1}, {peer = "CuPy"}),
      case("CuPy less the peaks", "audio", {frames, chunks, 0}, {peer = "CuPy"})},
    targets = {{("Audio features, %d frames a chunk"):format(frames),
      to = "CuPy", at_most = 0.5}}}
end

return {fft = fft, sparse = sparse, audio = audio}
