-- What every rank runs for ranks_spec.lua, in one job, since a job takes long to start. Rank 0
-- prints the name of each case once all have passed it.
local gpu = require "gpugraph"

local world = gpu.world()
local rank, size = world.rank, world.size
local right, left = (rank + 1) % size, (rank - 1) % size
local triangle = size * (size + 1) // 2

local function text(value)
  if type(value) ~= "table" then return tostring(math.tointeger(value) or value) end
  local parts = {}
  for i, part in ipairs(value) do parts[i] = text(part) end
  return "{" .. table.concat(parts, ", ") .. "}"
end

local function same(actual, expected)
  if text(actual) == text(expected) then return end
  error(("got %s, expected %s"):format(text(actual), text(expected)), 2)
end

local function holds(buffer, expected) return same(buffer:totable(), expected) end
local function ints(values) return gpu.buffer(values, "int32") end

local function each_rank(fn)
  local list = {}
  for r = 0, size - 1 do list[r + 1] = fn(r) end
  return list
end

local function case(name, fn)
  fn()
  world:barrier()
  if rank == 0 then print("passed: " .. name) end
end

local single = gpu.module [[
  __global__ void mix(unsigned a, const unsigned *x, unsigned *y) { *y = *y * 3 + *x + a; }
  __global__ void add(int a, int *y) { *y += a; }]]
local mix = single:kernel "mix" {grid = 1, block = 1}
local add = single:kernel "add" {grid = 1, block = 1}

case("reductions", function()
  local factorial = ({1, 2, 6, 24})[size]
  local dtypes = "int8 uint8 int32 uint32 int64 uint64 float16 bfloat16 float32 float64"
  for dtype in dtypes:gmatch "%S+" do
    holds(world:allreduce(gpu.buffer({rank + 1, 0}, dtype)), {triangle, 0})
    holds(world:allreduce(gpu.buffer({rank + 1}, dtype), "prod"), {factorial})
    holds(world:allreduce(gpu.buffer({rank + 1}, dtype), "max"), {size})
    holds(world:allreduce(gpu.buffer({rank + 1}, dtype), "min"), {1})
  end
  holds(world:allreduce(gpu.buffer({-rank}, "int8"), "min"), {1 - size})
  holds(world:allreduce(gpu.buffer({rank == 0 and -1 or 1}, "uint64"), "max"), {-1})
  same(world:allreduce(gpu.full(256, 200, "uint8"))[100], 200 * size % 256)
  holds(world:allreduce(gpu.buffer({rank == 0, true, false}, "bool")), {true, true, false})
  holds(world:allreduce(gpu.buffer({rank == 0, true}, "bool"), "prod"), {size == 1, true})
  holds(world:allreduce(gpu.full(1, {rank + 1, -1}, "complex128")), {{triangle, -size}})
  holds(world:allreduce(gpu.empty(0)), {})
  for _, count in ipairs {64, 65} do -- the CPU has another way for short ones
    same(world:allreduce(gpu.full(count, rank + 1, "int32"))[-1], triangle)
    same(world:allreduce(gpu.full(2 * count, rank + 1, "float16"), "max")[-1], size)
  end
  local rounded = world:allreduce(gpu.full(1, ({1e8, 3, -1e8, 3})[rank + 1]))
  holds(world:allgather(gpu.empty(size), rounded), each_rank(function() return rounded[1] end))
  same(world:allreduce(gpu.full(1 << 18, rank + 1))[-1], triangle)
end)

case("moves", function()
  holds(world:broadcast(gpu.full(2, rank, "int16"), size - 1), {size - 1, size - 1})
  local pairs_of = each_rank(function(r) return {r, -r} end)
  holds(world:allgather(gpu.empty({size, 2}, "int32"), ints {rank, -rank}), pairs_of)
  local whole = gpu.zeros({size, 2}, "int32")
  holds(world:allgather(whole, whole:at(rank + 1):copy_from(ints {rank, -rank})), pairs_of)
  holds(world:reduce_scatter(gpu.empty(2, "int32"), whole), {rank * size, -rank * size})
  holds(world:sendrecv(ints {rank}, right, ints {-1}, left), {left})
  holds(world:sendrecv(ints {rank}, rank < size - 1 and right, ints {-1}, rank > 0 and left),
    {rank - 1})
  holds(world:sendrecv(ints {rank}, rank, ints {-1}, rank), {rank})
end)

case("views with gaps", function()
  local grid = ints {{rank, 1, -1}, {10 * rank, 2, -1}}
  local function column(i) return grid:at(i, {axis = 2}) end
  world:sendrecv(column(1), right, column(3), left)
  gpu.graph(function() world:allreduce(column(2)) end):replay()
  holds(grid, {{rank, size, left}, {10 * rank, 2 * size, 10 * left}})
end)

case("loops and branches", function()
  local total, going, passes, inner = ints {0}, ints {1}, ints {0}, ints {0}
  local g = gpu.graph(function()
    gpu.while_(going, function()
      local step = ints {rank + 1}
      gpu.if_(going, function() world:allreduce(step) end)
      world:allreduce(step, "max")
      gpu.while_(going, function() add(1, inner) end, {max = 2})
      world:barrier()
      total:assign(total + world:allreduce(step * 1, "min"))
      going:assign(total:lt(3 * triangle))
    end, {count = passes})
  end)
  g:replay()
  same({total[1], passes[1], inner[1]}, {3 * triangle, 3, 6})
end)

case("overlap", function()
  if size == 1 then return end
  local grid = gpu.zeros(6, "int32")
  local g = gpu.graph(function()
    add(rank + 1, grid:narrow(2, 4))
    world:sendrecv(grid:narrow(2, 1), left, grid:narrow(6, 1), right, {name = "up"})
    world:sendrecv(grid:narrow(5, 1), right, grid:narrow(1, 1), left, {name = "down"})
    add(10, grid:narrow(3, 2))
    add(100, grid:narrow(6, 1))
  end)
  same(require "gpugraph.testing".lowered(g, "edges"),
    "0:add 1:up<0@1 2:down<1@2 3:add<0@3-2 4:add<1@4")
  g:replay()
  holds(grid, {0, rank + 1, 10, 0, 0, right + 101})
end)

case("streams", function()
  local a, b = ints {1}, ints {rank + 1}
  local streams = {gpu.stream(), gpu.stream()}
  gpu.use(streams[1], function() world:allreduce(a) end)
  gpu.use(streams[rank % 2 + 1], function() world:allreduce(b) end)
  same({b[1], a[1]}, {triangle, size})
end)

case("edits on one rank", function()
  local x, other = ints {0}, ints {0}
  local g = gpu.graph(function()
    local y = gpu.param("y", x)
    add(1, y:fill(rank))
    world:allreduce(y)
  end)
  local function check(y)
    g:replay()
    holds(y, {triangle})
  end
  check(x)
  if rank == 0 then g:set {y = other} end
  check(rank == 0 and other or x)
  same(g:stats().instantiations, 1)
  if rank == 0 then g:set {y = x}:record(function() add(1, other) end) end
  check(x)
  same(g:stats().instantiations, rank == 0 and 2 or 1)
  if rank == 0 then g.nodes[3].enabled = false end
  g:replay()
  if rank == 0 then world:allreduce(x) end
  g:close()
  holds(x, {triangle})
end)

case("profiles", function()
  local x = ints {1}
  local rows = gpu.graph(function() world:allreduce(x, "max") end):profile {replays = 2}.rows
  same({rows[1].name, rows[1].calls}, {"allreduce", 1})
end)

-- Every rank draws the same program, and works out in Lua what all of them should come to hold.
case("random programs", function()
  local CELLS = 6
  local programs = world.device.name:find "^cuda" and size > 1 and 6 or 40
  for seed = 1, programs do
    math.randomseed(seed)
    local memory, model, steps = gpu.zeros(CELLS, "uint32"), each_rank(function() return {} end), {}
    for i = 1, CELLS do
      for r, cells in ipairs(model) do cells[i] = r * 10 + i end
      memory[i] = model[rank + 1][i]
    end
    local function cell(i) return memory:narrow(i, 1) end
    local function set(i, fn)
      for r, value in ipairs(each_rank(fn)) do model[r][i] = value & 0xffffffff end
    end
    local g <close> = gpu.graph(function()
      for step = 1, 14 do
        local from, kind, root = math.random(CELLS), math.random(6), math.random(size) - 1
        local to = (from + math.random(CELLS - 1) - 1) % CELLS + 1
        local value
        if kind == 1 then
          world:allreduce(cell(to))
          function value()
            local sum = 0
            for _, cells in ipairs(model) do sum = sum + cells[to] end
            return sum
          end
        elseif kind == 2 then
          world:broadcast(cell(to), root)
          function value() return model[root + 1][to] end
        elseif kind == 3 then
          world:sendrecv(cell(from), (rank + root) % size, cell(to), (rank - root) % size)
          function value(r) return model[(r - root) % size + 1][from] end
        else
          mix(step, cell(from), cell(to))
          function value(r) return model[r + 1][to] * 3 + model[r + 1][from] + step end
        end
        steps[step] = function() set(to, value) end
      end
    end)
    for _ = 1, 2 do
      g:replay()
      for _, step in ipairs(steps) do step() end
    end
    same({seed, memory:totable()}, {seed, model[rank + 1]})
  end
end)

-- The others come to this collective only after rank 0 has dropped all that it had.
case("finalizers", function()
  local mark, x = arg[1] .. "/dropped", ints {rank + 1}
  local function unready()
    local flag = ints {1}
    local loop = gpu.graph(function() gpu.while_(flag, function() add(-1, flag) end) end)
    loop:replay()
    local g = gpu.graph(function() world:allreduce(x) end)
    g:replay()
    gpu.sync()
    return g, loop
  end
  local graphs = {unready()}
  local deadline = os.time() + 30
  while rank > 0 and not io.open(mark) do
    assert(os.time() < deadline, "rank 0 is waiting")
    os.execute "sleep 0.02"
  end
  graphs[1]:replay()
  for _, g in ipairs(graphs) do g:close() end
  collectgarbage()
  if rank == 0 then assert(io.open(mark, "w")):close() end
  holds(x, {triangle * size})
end)

-- Nothing waits for this, and the program must see it through.
world:allreduce(ints {1})
