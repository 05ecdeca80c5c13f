---@meta

---@class gpugraph.Buffer
local Buffer = {}

---@class gpugraph.ResultOptions: gpugraph.NodeOptions
---@field out? gpugraph.Buffer Receives the result, and is returned. It may overlap an operand.

---@class gpugraph.FftOptions: gpugraph.ResultOptions
---@field axis? integer|integer[] The axes to transform; the last by default.
---@field n? integer|integer[] The signal's length along each, which it is cropped or padded to.
---@field norm? "backward"|"ortho"|"forward" Which direction is scaled; the inverse by default.

---The discrete Fourier transform, as NumPy's. It gives complex numbers.
---```lua
---print(gpu.buffer({1, 2, 3, 4}, "complex64"):fft())
---```
---@param options? gpugraph.FftOptions
---@return gpugraph.Buffer
function Buffer:fft(options) end

---The inverse of `fft`, which divides by the number of points.
---```lua
---print(gpu.buffer({4, 0, 0, 0}, "complex64"):ifft())
---```
---@param options? gpugraph.FftOptions
---@return gpugraph.Buffer
function Buffer:ifft(options) end

---The transform of n real numbers: the first n // 2 + 1 frequencies, which the others mirror.
---```lua
---print(gpu.buffer {1, 2, 3, 4}:rfft())
---```
---@param options? gpugraph.FftOptions
---@return gpugraph.Buffer
function Buffer:rfft(options) end

---The inverse of `rfft`. From m frequencies it gives 2 * (m - 1) real numbers, unless `n` is given.
---```lua
---print(gpu.buffer {1, 2, 3}:rfft():irfft {n = 3})
---```
---@param options? gpugraph.FftOptions
---@return gpugraph.Buffer
function Buffer:irfft(options) end
