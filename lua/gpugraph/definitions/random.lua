---@meta

---@class gpugraph
local gpu = {}

---A source of random numbers, Philox4x32-10, whose counter lives on the device.
---@class gpugraph.Generator: gpugraph.Closable
---@field device gpugraph.Device Where it lives, and the buffers that it fills.
local Generator = {}

---@class gpugraph.SeedOptions
---@field sequence? integer|gpugraph.Param One of the seed's 2^64 separate sequences; 0 by default.
---@field offset? integer|gpugraph.Param How many groups of 128 bits to skip; 0 by default.
---@field name? string What its node is called.

---@class gpugraph.RandomOptions
---@field sequence? integer One of the seed's 2^64 separate sequences; 0 by default.
---@field offset? integer How many groups of 128 bits to skip; 0 by default.
---@field device? gpugraph.Device|string Where it lives; by default the current device.

---A new generator. This is never a node, so each replay of a graph draws new numbers.
---```lua
---local rng = gpu.random(42)
---print(rng:uniform(gpu.empty(4)))
---```
---@param seed? integer from the operating system by default
---@param options? gpugraph.RandomOptions
---@return gpugraph.Generator
function gpu.random(seed, options) end

---Fills a buffer of floats evenly from [0, 1), or one of integers or bools over its whole range.
---```lua
---print(gpu.random(1):uniform(gpu.empty(4, "uint8")))
---```
---@param buffer gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer buffer
function Generator:uniform(buffer, options) end

---Fills a buffer of floats from the normal distribution with mean 0 and variance 1.
---```lua
---print(gpu.random(1):normal(gpu.empty {2, 3}))
---```
---@param buffer gpugraph.Buffer
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer buffer
function Generator:normal(buffer, options) end

---Fills a buffer of integers from `low` to `high`, both included, each as likely as any other.
---```lua
---print(gpu.random(1):integers(gpu.empty(8, "int32"), 1, 6))
---```
---@param buffer gpugraph.Buffer
---@param low integer|gpugraph.Param
---@param high integer|gpugraph.Param
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer buffer
function Generator:integers(buffer, low, high, options) end

---Draws an index from 0 along the last axis, with the probabilities of `logits:softmax()`.
---```lua
---print(gpu.random(1):categorical(gpu.buffer {{0, 0, 5}, {9, 0, -math.huge}}))
---```
---@param logits gpugraph.Buffer of floats
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer indices `int64`, without the last axis
function Generator:categorical(logits, options) end

---Starts again from a seed. In a graph this is a node, so each replay starts again.
---```lua
---local rng, b = gpu.random(), gpu.empty(4)
---local g = gpu.graph(function() rng:seed(gpu.param("seed", 1)):uniform(b) end)
---g:replay {seed = 7}
---```
---@param seed integer|gpugraph.Param
---@param options? gpugraph.SeedOptions
---@return gpugraph.Generator self
function Generator:seed(seed, options) end
