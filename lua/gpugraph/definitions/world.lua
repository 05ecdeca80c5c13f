---@meta

---@class gpugraph
local gpu = {}

---The processes of a job, as one of them sees it. All must make the same collectives, in the same
---order.
---@class gpugraph.World
---@field rank integer This process's number, from 0.
---@field size integer How many ranks there are.
---@field device gpugraph.Device Where this rank's collectives run, and their buffers must be.
local World = {}

---@alias gpugraph.Combiner "sum"|"prod"|"max"|"min"

---The processes that `mpirun` or `srun` started, or this one alone. The first call waits for all of
---them, and makes this rank's GPU current, unless a device was asked for.
---```lua
---print(gpu.world())
---```
---@return gpugraph.World
function gpu.world() end

---Combines all ranks' buffers element by element, and leaves the result in each.
---```lua
---print(gpu.world():allreduce(gpu.buffer {1, 2, 3}, "max"))
---```
---@param buffer gpugraph.Buffer
---@param reduction? gpugraph.Combiner "sum" by default
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer buffer
function World:allreduce(buffer, reduction, options) end

---Copies one rank's buffer into those of the others.
---```lua
---print(gpu.world():broadcast(gpu.buffer {1, 2, 3}, 0))
---```
---@param buffer gpugraph.Buffer
---@param root integer|gpugraph.Param
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer buffer
function World:broadcast(buffer, root, options) end

---Gives every rank all ranks' buffers, one after another.
---```lua
---local world = gpu.world()
---print(world:allgather(gpu.empty {world.size, 2}, gpu.full(2, world.rank)))
---```
---@param out gpugraph.Buffer with `size` times the elements
---@param buffer gpugraph.Buffer which may be this rank's part of `out`
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
function World:allgather(out, buffer, options) end

---Combines all ranks' buffers, and gives each rank its own part of the result.
---```lua
---local world = gpu.world()
---print(world:reduce_scatter(gpu.empty(2), gpu.full({world.size, 2}, 1)))
---```
---@param out gpugraph.Buffer
---@param buffer gpugraph.Buffer with `size` times the elements
---@param reduction? gpugraph.Combiner "sum" by default
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer out
function World:reduce_scatter(out, buffer, reduction, options) end

---Sends to one rank while it receives from another. A half whose buffer or rank is nil or false is
---left out.
---```lua
---local world = gpu.world()
---local right, left = (world.rank + 1) % world.size, (world.rank - 1) % world.size
---print(world:sendrecv(gpu.full(1, world.rank), right, gpu.empty(1), left))
---```
---@param send? gpugraph.Buffer|false
---@param to? integer|gpugraph.Param|false
---@param receive? gpugraph.Buffer|false
---@param from? integer|gpugraph.Param|false
---@param options? gpugraph.NodeOptions
---@return gpugraph.Buffer? receive
function World:sendrecv(send, to, receive, from, options) end

---Waits until every rank has finished its queued work and come here. In a graph it is a node, which
---holds up later collectives and Lua steps.
---```lua
---gpu.world():barrier()
---```
---@param options? gpugraph.NodeOptions
function World:barrier(options) end

---Fails the job, and raises. The other ranks raise the reason from their next wait.
---```lua
---local world = gpu.world()
---if world.size > 1024 then world:abort "too many ranks" end
---```
---@param reason string
function World:abort(reason) end
