---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Buffer
local Buffer = {}

---@alias gpugraph.FileFormat "npy"|"npz"|"safetensors"|"png"|"jpeg"|"wav"|"flac"|"mtx"|"raw"

---@class gpugraph.LoadOptions
---@field dtype? gpugraph.DType What a raw file holds, or what to convert to (of tensors, floats).
---@field shape? gpugraph.Shape Of a raw file; by default one axis, up to the end of the file.
---@field offset? integer How many bytes to skip at the start of a raw file.
---@field names? string[] The tensors to read from a .safetensors or a .npz; by default all.
---@field format? gpugraph.FileFormat|"gpugraph" Overrides the extension.
---@field device? gpugraph.Device|string Where the buffer goes; by default the current device.
---@field pinned? boolean Puts the buffer in pinned host memory.
---@field name? string The buffer's name in messages and drawings.

---@class gpugraph.SaveOptions
---@field range? number[] The values that become black and white in a picture.
---@field bits? 8|16|24|32 The depth of a PNG, or of a sound's integer samples.
---@field quality? integer Of a JPEG, from 1 to 100; by default 90.
---@field rate? integer A sound's frames a second, which it must be given.
---@field compress? boolean Deflates a .npz.
---@field metadata? table<string, string> For the header of a .safetensors.
---@field format? gpugraph.FileFormat Overrides the extension.

---Reads a .npy, a picture, a sound or raw bytes into a new buffer. A .png or .jpg is height x width
---[x channels]. A .wav or .flac is float32 frames [x channels]. Raw bytes need a dtype. A
---.safetensors or .npz gives a table of buffers by name, and a .mtx a sparse matrix or a buffer. A
---.gpugraph gives the graph that `g:save` wrote.
---```lua
---local path = os.tmpname()
---gpu.arange(6):save(path)
---print(gpu.load(path, {dtype = "float32", shape = {2, 3}}))
---os.remove(path)
---```
---@param path string
---@param options? gpugraph.DType|gpugraph.LoadOptions A dtype, or options.
---@return gpugraph.Buffer|table<string, gpugraph.Buffer>|gpugraph.Sparse|gpugraph.Graph
---@return integer? rate Of a sound.
function gpu.load(path, options) end

---Writes buffers by name as a .safetensors or a .npz, by the extension. One buffer alone is saved
---as by its own `save`. A failed save leaves the old file whole.
---```lua
---local path = os.tmpname()
---gpu.save(path, {weight = gpu.eye(2), bias = gpu.zeros(2)}, {format = "safetensors"})
---print(gpu.load(path, {format = "safetensors"}).weight)
---os.remove(path)
---```
---@param path string
---@param buffers table<string, gpugraph.Buffer>|gpugraph.Buffer
---@param options? gpugraph.SaveOptions
function gpu.save(path, buffers, options) end

---Writes the buffer as .npy, .png, .jpg, .wav, .flac or raw bytes, by the extension. In a picture,
---floats are scaled from their least to their greatest, or over `range`. A sound needs its `rate`.
---A failed save leaves the old file whole.
---```lua
---local path = os.tmpname()
---gpu.arange(64):reshape {8, 8}:save(path, {format = "png", range = {0, 100}})
---os.remove(path)
---```
---@param path string
---@param options? gpugraph.SaveOptions
---@return gpugraph.Buffer self
function Buffer:save(path, options) end
