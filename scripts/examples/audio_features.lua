-- Turns sound into what a speech model takes: frames, a window, an FFT, mel bands, normalising, and
-- the loudest bands. That is one graph, which is replayed for each chunk of the sound.
--   gpugraph audio_features.lua [sound.wav [features.npy]]
local gpu = require "gpugraph"

local width, hop, bands, peak_count = 512, 160, 40, 3

-- The edges of the bands in Hz, which are evenly spaced in mels. Band i peaks at edge i + 1.
local function band_edges(rate)
  local top, edges = math.log(1 + rate / 2 / 700), {}
  for i = 0, bands + 1 do edges[i + 1] = 700 * (math.exp(top * i / (bands + 1)) - 1) end
  return gpu.buffer(edges)
end

-- A triangle for each band, as frequencies x bands.
local function mel_filters(rate)
  local hertz, edges = gpu.linspace(0, rate / 2, width // 2 + 1):reshape {-1, 1}, band_edges(rate)
  local low, middle, high = edges:slice(1, -3), edges:slice(2, -2), edges:slice(3, -1)
  return ((hertz - low) / (middle - low)):minimum((high - hertz) / (high - middle)):maximum(0)
end

local function samples_in(frames) return (frames - 1) * hop + width end

-- A graph whose param is a chunk of so many frames, and the two buffers that it writes.
local function extractor(rate, frames)
  local hann = 0.5 - 0.5 * (gpu.arange(width) * (2 * math.pi / width)):cos()
  local filters, chunk = mel_filters(rate), gpu.zeros(samples_in(frames))
  local features, peaks = gpu.empty {frames, bands}, gpu.empty({frames, peak_count}, "int64")
  local in_frame = {axis = -1, keepdims = true}
  return gpu.graph(function()
    local spectrum = (gpu.param("chunk", chunk):windows(width, {step = hop}) * hann):rfft()
    local re, im = spectrum:real(), spectrum:imag()
    local levels = ((re * re + im * im):matmul(filters) + 1e-6):log()
    features:assign((levels - levels:mean(in_frame)) * (levels:var(in_frame) + 1e-5):rsqrt())
    local _, loudest = features:topk(peak_count)
    peaks:assign(loudest)
  end), features, peaks
end

-- The features and the peaks of each whole frame of a sound. Silence fills up the last chunk.
local function analyse(sound, rate)
  assert(#sound >= width, "the sound is shorter than one frame")
  local each, frames = 100, (#sound - width) // hop + 1
  local rows = (frames + each - 1) // each * each
  local padded = gpu.concat {sound, gpu.zeros(samples_in(rows) + hop - #sound)}
  local extract, features, peaks = extractor(rate, each)
  local all_features, all_peaks = gpu.empty {rows, bands}, gpu.empty({rows, peak_count}, "int64")
  for first = 0, rows - 1, each do
    extract:replay {chunk = padded:narrow(first * hop + 1, samples_in(each))}
    all_features:narrow(first + 1, each):copy_from(features)
    all_peaks:narrow(first + 1, each):copy_from(peaks)
  end
  return all_features:narrow(1, frames), all_peaks:narrow(1, frames)
end

-- The test sound is a second at the middle of each of three bands, in noise.
local rate, tones, parts = 16000, {5, 30, 17}, {}
for i, band in ipairs(tones) do
  parts[i] = (gpu.arange(rate) * (2 * math.pi * band_edges(rate)[band + 2] / rate)):sin()
end
local _, peaks = analyse(gpu.concat(parts) + 0.1 * gpu.random(1):normal(gpu.empty(3 * rate)), rate)
for i, band in ipairs(tones) do
  local loudest = peaks[{{100 * i - 99, 100 * i - 3}, 1}]:totable()
  for _, found in ipairs(loudest) do assert(found == band, "a tone is in the wrong band") end
end

if arg[1] then
  local sound, its_rate = gpu.load(arg[1])
  local features, loudest = analyse(#sound.shape == 2 and sound:mean(2) or sound, its_rate)
  local edges = band_edges(its_rate):totable()
  for frame = 1, features.shape[1], math.ceil(features.shape[1] / 10) do
    local a, b, c = table.unpack(loudest:at(frame):totable())
    print(("%6.2f s: loudest near %.0f, %.0f and %.0f Hz"):format((frame - 1) * hop / its_rate,
      edges[a + 2], edges[b + 2], edges[c + 2]))
  end
  if arg[2] then features:save(arg[2]) end
end
print(("The result is right, on %s (%s)."):format(peaks.device.name, peaks.device.model))
return extractor -- for the benchmark
