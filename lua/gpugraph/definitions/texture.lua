---@meta

---@class gpugraph
local gpu = {}

---@alias gpugraph.AddressMode "clamp"|"border"|"wrap"|"mirror"

---@class gpugraph.TextureOptions
---@field filter? "point"|"nearest"|"linear" The nearest texel, by default, or a blend.
---@field address? gpugraph.AddressMode|gpugraph.AddressMode[] What lies past the edges, or {x, y}.
---@field normalized? boolean Coordinates go from 0 to 1. "wrap" and "mirror" need that.
---@field as_float? boolean Integers of 8 or 16 bits are read as floats, up to 1.
---@field channels? integer 1, 2 or 4, where the shape and the kernel leave that open.

---A buffer as a kernel's `cudaTextureObject_t` takes it. A launch with it reads the buffer.
---@class gpugraph.Texture: gpugraph.Closable
---@field buffer gpugraph.Buffer What it samples.
---@field options gpugraph.TextureOptions How it does, as a new table.

---A texture over a buffer of one or two axes, and perhaps a last one of 1, 2 or 4 channels. It
---keeps the buffer alive, and sees later writes to it. The buffer may be a view or a param.
---```lua
---local between = gpu.kernel [=[
---  __global__ void between(cudaTextureObject_t t, float *out) { *out = tex1D<float>(t, 1); }]=]
---local out = gpu.zeros(1)
---between {threads = 1} (gpu.texture(gpu.buffer {2, 4}, {filter = "linear"}), out)
---print(out)
---```
---@param buffer gpugraph.Buffer
---@param options? gpugraph.TextureOptions
---@return gpugraph.Texture
function gpu.texture(buffer, options) end
