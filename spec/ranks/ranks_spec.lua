-- Jobs of real ranks that end well.
local ranks = require "spec.support.ranks"
local support = require "spec.support"

local function output_of(result)
  assert(result.status == 0, result.stdout .. result.stderr)
  return result.stdout
end

for _, count in ipairs(ranks.counts) do
  describe(("a job of %d"):format(count), function()
    it("runs collectives at once, in graphs and in loops", function()
      local path = "spec/ranks/program.lua"
      local output = output_of(ranks.gpugraph(count, {path, support.temp_dir()}))
      for name in support.read_file(path):gmatch '\ncase%("(.-)"' do
        support.contains(output, "passed: " .. name)
      end
    end)

    -- The full size takes seconds on the CPU, and on ranks that take turns at a GPU.
    it("solves the example", function()
      local full = count == 2 and not support.shuffled and not support.sanitizer
      local n = full and 256 or 7
      local output = output_of(ranks.gpugraph(count, {"scripts/examples/ranks.lua", n}))
      support.contains(output, full and "middle 4865.736166" or "middle 4.658088",
        ("with %d rank"):format(count))
      if full then assert.near(470, tonumber(output:match "(%d+) iterations"), 2) end
    end)
  end)
end

describe("check mode", function()
  it("passes ranks that agree", function()
    support.only_on "cpu"
    output_of(ranks.run(3, [[
      local x = world:allreduce(world:broadcast(gpu.full(1, rank), 1))
      local y = world:sendrecv(x, (rank + 1) % 3, gpu.zeros(1), (rank - 1) % 3)
      world:barrier()
      assert(y[1] == 3)]], {GPUGRAPH_CHECK = 1}))
  end)

  -- In turn, each rank is late, and the others wait in a line that stops just short of a ring.
  -- Then each half of rank 1's call in turn must go through while the other still waits.
  it("passes ranks that wait in sendrecv for a slow one", function()
    support.only_on "cpu"
    output_of(ranks.run(3, [[
      local x, right, left = gpu.zeros(1 << 16), (rank + 1) % 3, (rank - 1) % 3
      for late = 0, 2 do
        if rank == late then
          gpu.sync()
          os.execute "sleep 0.2"
          world:sendrecv(x:fill(late), right)
        end
        world:sendrecv(nil, nil, x, left)
        if rank ~= late then world:sendrecv(x, right) end
        assert(x[1] == late)
      end
      local function send(to) world:sendrecv(x, to) end
      local function receive(from) world:sendrecv(nil, nil, x, from) end
      if rank == 0 then send(1) send(2) receive(2) send(1) end
      if rank == 1 then for _ = 1, 2 do world:sendrecv(x, 2, x:clone(), 0) end end
      if rank == 2 then receive(0) receive(1) receive(1) send(0) end]], {GPUGRAPH_CHECK = 1}))
  end)
end)

describe("a state that closes", function()
  -- Finalizers run last to first, and rank 1 comes only once rank 0's first has run.
  it("leaves its queued collectives to finish, and does not wait for them", function()
    local code = ([[
      package.cpath = %q
      local mark = %q
      last = setmetatable({}, {__gc = function() io.open(mark, "w"):close() end})
      local gpu = require "gpugraph"
      local world = gpu.world()
      local x = gpu.full(1, world.rank + 1)
      world:allreduce(x, "min"):item()
      while world.rank == 1 and not io.open(mark) do os.execute "sleep 0.02" end
      world:allreduce(x)
      if world.rank == 1 then print(x[1]) end]]):format(support.build .. "/?.so",
      support.temp_dir() .. "/closed")
    assert.equal("2.0\n", output_of(ranks.execute(2, {"lua5.4", "-e", code})))
  end)
end)

describe("a rank that exits with its state open", function()
  it("sees its queued collectives through", function()
    local code = ([[
      local x, mark = gpu.full(1, rank + 1), %q
      world:allreduce(x, "min"):item()
      while rank == 1 and not io.open(mark) do os.execute "sleep 0.02" end
      world:allreduce(world:allreduce(x))
      if rank == 0 then io.open(mark, "w"):close() else print(x[1]) end
      os.exit(0)]]):format(support.temp_dir() .. "/exiting")
    assert.equal("4.0\n", output_of(ranks.run(2, code)))
  end)
end)

describe("a host that starts MPI", function()
  it("keeps it, and replays collectives after its Lua states have closed", function()
    output_of(ranks.host("replays", "single"))
  end)

  it("closes a state without waiting, and MPI_Finalize sees its collectives through", function()
    output_of(ranks.host "lingers")
  end)

  it("has no collective queued while it has lent something or holds an export", function()
    output_of(ranks.host "lends")
  end)
end)

describe("the library", function()
  it("does not link MPI, nor load it for one rank", function()
    local maps = support.output_of(support.run [[
      gpu.world():allreduce(gpu.zeros(1))
      io.write(io.open "/proc/self/maps":read "a")]])
    support.contains(maps, "libgpugraph-runtime")
    assert.is_nil(maps:match "libmpi" or maps:match "libnccl")
  end)

  it("says what is missing if ranks were launched and it has no MPI", function()
    local env = {PMI_SIZE = 2, GPUGRAPH_MPI = "/no/module.so"}
    local result = support.run("gpu.world()", {env = env})
    support.contains(result.stderr, "several ranks need gpugraph's MPI module", "/no/module.so")
  end)
end)
