---@meta

---@class gpugraph
local gpu = {}

---@class gpugraph.Buffer
local Buffer = {}

---@alias gpugraph.FileFormat "npy"|"png"|"safetensors"|"raw"

---@class gpugraph.LoadOptions
---@field dtype? gpugraph.DType What a raw file holds, or what to convert to (of tensors, floats).
---@field shape? gpugraph.Shape Of a raw file; by default one axis, up to the end of the file.
---@field offset? integer How many bytes to skip at the start of a raw file.
---@field names? string[] The tensors to read from a .safetensors; by default all.
---@field format? gpugraph.FileFormat Overrides the extension.
---@field device? gpugraph.Device|string Where the buffer goes; by default the current device.
---@field pinned? boolean Puts the buffer in pinned host memory.
---@field name? string The buffer's name in messages and drawings.

---@class gpugraph.SaveOptions
---@field range? number[] The values that become black and white in a PNG.
---@field bits? 8|16 The depth of a PNG; by default 16 for uint16, and otherwise 8.
---@field format? gpugraph.FileFormat Overrides the extension.

---Reads a .npy, a .png or raw bytes into a new buffer. A picture is height x width [x channels],
---in uint8 or uint16. Raw bytes need a dtype. A .safetensors gives a table of buffers by name.
---```lua
---local path = os.tmpname()
---gpu.arange(6):save(path)
---print(gpu.load(path, {dtype = "float32", shape = {2, 3}}))
---os.remove(path)
---```
---@param path string
---@param options? gpugraph.DType|gpugraph.LoadOptions A dtype, or options.
---@return gpugraph.Buffer|table<string, gpugraph.Buffer>
function gpu.load(path, options) end

---Writes the buffer as .npy, .png or raw bytes, by the extension. In a picture, floats are scaled
---from their least to their greatest, or over `range`. A failed save leaves the old file whole.
---```lua
---local path = os.tmpname()
---gpu.arange(64):reshape {8, 8}:save(path, {format = "png", range = {0, 100}})
---os.remove(path)
---```
---@param path string
---@param options? gpugraph.SaveOptions
---@return gpugraph.Buffer self
function Buffer:save(path, options) end
