---@meta

---@class gpugraph
local gpu = {}

---A GPU, or the CPU standing in for one.
---@class gpugraph.Device
---@field name string Such as "cuda:0" or "cpu:1".
---@field model string What its maker calls it.
---@field attributes table<string, integer> The driver's device attributes, in snake case.
---@field memory_limit integer? Set it to refuse allocations beyond this many bytes.
---@field limits gpugraph.Limits What its kernels may use. Each can be set.
local Device = {}

---Bytes. A GPU may round them up.
---@class gpugraph.Limits
---@field stack_size integer For each thread. Only recursion needs more than the default of 1,024.
---@field malloc_heap_size integer For `malloc` and `new`. Set it before a kernel calls those.
---@field printf_fifo_size integer For what `printf` holds until a wait. Set it before that, too.

---The current device, or the one with that name.
---```lua
---print(gpu.device().model, gpu.device "cpu:1")
---```
---@param name? string such as "cuda:1"; "cuda" and "cpu" mean the first
---@return gpugraph.Device
function gpu.device(name) end

---Every device of this machine.
---```lua
---for _, device in ipairs(gpu.devices()) do print(device.name) end
---```
---@return gpugraph.Device[]
function gpu.devices() end

---Makes a device or a stream current for this coroutine, or only while `fn` runs.
---```lua
---local b = gpu.use("cpu:1", function() return gpu.zeros(4) end)
---print(b.device)
---```
---@param target gpugraph.Device|gpugraph.Stream|string
---@param fn? fun(): ...
---@return any ... what `fn` returns
function gpu.use(target, fn) end

---Waits for all queued work. Reading a buffer waits by itself, so this is mostly for timing.
---```lua
---gpu.zeros(1e6):fill(1)
---gpu.sync()
---```
function gpu.sync() end

---Describes the devices, the compilers and the cache, as `gpugraph --info` does. Given a saved
---graph, it checks that file and lists its targets, params, buffers and nodes instead.
---```lua
---print(gpu.info())
---```
---@param path? string a .gpugraph file
---@return string
function gpu.info(path) end

---Bytes in use, bytes kept for reuse, the most that were in use at once, and all that there are.
---```lua
---print(gpu.device():memory().live)
---```
---@return {live: integer, cached: integer, peak: integer, total: integer}
function Device:memory() end

---Gives the memory that is kept for reuse back to the driver.
---```lua
---gpu.device():trim()
---```
function Device:trim() end

---A queue of work. A buffer that two streams use is ordered between them automatically.
---@class gpugraph.Stream: gpugraph.Closable
---@field device gpugraph.Device Where its work runs.
local Stream = {}

---A new stream. `gpu.use` sends work to it.
---```lua
---local b = gpu.zeros(4)
---gpu.use(gpu.stream(), function() b:fill(1) end)
---```
---@param device? gpugraph.Device|string the current one by default
---@return gpugraph.Stream
function gpu.stream(device) end

---Waits for the work that is queued on this stream.
---```lua
---gpu.stream():sync()
---```
function Stream:sync() end

---Makes later work on this stream wait for the event. The host does not wait.
---```lua
---gpu.stream():wait(gpu.event():record())
---```
---@param event gpugraph.Event
function Stream:wait(event) end

---A point in a stream's work, to wait for or to time.
---@class gpugraph.Event: gpugraph.Closable
local Event = {}

---A new event, not yet recorded.
---```lua
---local start = gpu.event():record()
---gpu.zeros(1e6):fill(1)
---print(gpu.event():record():seconds_since(start))
---```
---@return gpugraph.Event
function gpu.event() end

---Places the event behind the work that is queued so far.
---```lua
---local event = gpu.event():record()
---```
---@param stream? gpugraph.Stream the current one by default
---@return gpugraph.Event self
function Event:record(stream) end

---Whether the work before the event has finished. It does not wait.
---```lua
---print(gpu.event():record():done())
---```
---@return boolean
function Event:done() end

---Waits for the work before the event.
---```lua
---gpu.event():record():sync()
---```
function Event:sync() end

---Waits for this event, and gives the device's time from an earlier one to it.
---```lua
---local start = gpu.event():record()
---print(gpu.event():record():seconds_since(start))
---```
---@param earlier gpugraph.Event
---@return number seconds
function Event:seconds_since(earlier) end
