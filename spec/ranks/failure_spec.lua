-- Jobs in which a rank goes wrong. Each must end by itself, and say why.
local ranks = require "spec.support.ranks"
local support = require "spec.support"

-- Each job waits out the two seconds that ranks have to report, so one pass has these.
local function once()
  support.only_on "cpu"
  if support.shuffled then support.skip "one pass is enough" end
end

local function ends_saying(result, ...)
  assert(result.status ~= 0 and result.status ~= 124, result.status .. ": " .. result.stderr)
  support.contains(result.stdout .. result.stderr, ...)
end

-- Rank 1 does `deed` while rank 0 waits for it, and prints the error that it gets.
local function meanwhile(deed)
  return ([[
    local x = gpu.zeros(1)
    world:allreduce(x):item()
    if rank == 1 then %s end
    local _, why = pcall(function() return world:allreduce(x):item() end)
    print("rank " .. rank .. " heard: " .. why:gsub("^.-:%%d+: ", ""))
    assert(not pcall(x.item, x))]]):format(deed)
end

describe("the other ranks", function()
  it("hear of an error", function()
    ends_saying(ranks.run(2, meanwhile [[os.execute "sleep 0.2" error("no luck", 0)]]),
      "rank 0 heard: rank 1 failed: no luck")
  end)

  it("hear of a rank that has ended without them", function()
    once()
    ends_saying(ranks.run(2, meanwhile "return"),
      "rank 0 heard: rank 1 has ended, and did not take part in a collective of rank 0")
  end)

  it("hear of a state that has closed with a collective queued, while its host goes on", function()
    if support.shuffled then support.skip "queued work runs only when it is waited for" end
    ends_saying(ranks.host "stops_short", "rank 0 has ended, and did not take part")
  end)

  it("are ended by MPI_Finalize if a closed state's collective cannot finish", function()
    if support.shuffled then support.skip "one pass is enough" end
    ends_saying(ranks.host "goes_too_far",
      "gpugraph: ending rank", "rank 1 has ended, and did not take part in a collective of rank 0")
  end)

  it("hear of a message that was never received, though its sender had ended first", function()
    once()
    ends_saying(ranks.run(2, [[
      if rank == 0 then world:sendrecv(gpu.zeros(1), 1) else os.execute "sleep 0.3" end]]),
      "rank 1 has ended, and did not receive a message from rank 0")
  end)

  it("hear of an interrupt in a loop", function()
    once()
    local result = ranks.run(2, [[
      local x, yes = gpu.zeros(1), gpu.full(1, 1)
      local g = gpu.graph(function() gpu.while_(yes, function() world:allreduce(x) end) end)
      world:barrier()
      if rank == 1 then io.popen "sleep 0.3; kill -INT $PPID" end
      local _, why = pcall(g.replay, g)
      print(rank .. " stopped: " .. why:gsub("^.-:%d+: ", ""))]])
    ends_saying(result, "0 stopped: rank 1 failed: interrupted", "1 stopped: interrupted")
  end)

  it("are ended when one is killed", function()
    once()
    ends_saying(ranks.run(2, meanwhile [[os.execute "kill -KILL $PPID"]]), "rank 1", "signal 9")
  end)

  it("hear at once of an error under the stock interpreter, whatever it had queued", function()
    once()
    local code = ([[
      package.cpath = %q
      local gpu = require "gpugraph"
      local world, x = gpu.world(), gpu.zeros(1)
      world:sendrecv(nil, nil, x, 1 - world.rank)
      if world.rank == 1 then error "no luck" end
      x:item()]]):format(support.build .. "/?.so")
    ends_saying(ranks.execute(2, {"lua5.4", "-e", code}),
      "rank 1 ended with exit status 1")
  end)

  it("are ended if they never wait, also under the stock interpreter", function()
    once()
    local code = ([[
      package.cpath = %q
      if require "gpugraph".world().rank == 1 then error "no luck" end
      os.execute "sleep 100"]]):format(support.build .. "/?.so")
    local began = os.time()
    ends_saying(ranks.execute(2, {"lua5.4", "-e", code}), "no luck")
    assert.is_true(os.time() - began < 100)
  end)
end)

describe("check mode", function()
  it("finds ranks whose collectives disagree", function()
    once()
    local result = ranks.run(3, [[
      local x = gpu.zeros(4, rank == 2 and "int32" or "float32")
      gpu.graph(function() world:allreduce(x) end):replay()]], {GPUGRAPH_CHECK = 1})
    ends_saying(result, "the ranks disagree", "rank 2 calls allreduce of 4 int32 by sum",
      "calls allreduce of 4 float32 by sum", " at (command line):2")
  end)

  -- In the second job, rank 0 never hears from rank 1, which waits for rank 2.
  it("finds a sendrecv that meets another collective", function()
    once()
    ends_saying(ranks.run(2, [[
      local x = gpu.zeros(1)
      if rank == 0 then world:allreduce(x) else world:sendrecv(nil, nil, x, 0) end]],
      {GPUGRAPH_CHECK = 1}), "rank 0 calls allreduce of 1 float32 by sum, and rank 1 receives 1")
    ends_saying(ranks.run(3, [[
      local x = gpu.zeros(1 << 16)
      if rank == 0 then world:barrier() end
      if rank == 1 then world:sendrecv(nil, nil, x, 2) end
      if rank == 2 then world:sendrecv(x, 0) end]],
      {GPUGRAPH_CHECK = 1}), "rank 2 sends 65536 float32, and rank 0 calls barrier")
  end)

  -- Rank 3 waits for the ring, but is no part of it.
  it("finds a ring of ranks that wait in sendrecv, and names them", function()
    once()
    local result = ranks.run(4, [[
      local x = gpu.zeros(1)
      gpu.graph(function()
        if rank == 1 then world:sendrecv(x, 2) end
        world:sendrecv(nil, nil, x, ({1, 0, 0, 0})[rank + 1])
      end):replay()]], {GPUGRAPH_CHECK = 1})
    ends_saying(result, "the ranks wait for each other in sendrecv: rank ", " at (command line):")
    local ring = result.stderr:match "in sendrecv: (.-)\n"
    support.contains(ring, "receive from rank 1", "send to rank 2", "receive from rank 0")
    assert.is_nil(ring:find "rank 3")
  end)

  it("finds ranks that each send before they receive, however little", function()
    once()
    ends_saying(ranks.run(2, [[
      world:sendrecv(gpu.zeros(1), 1 - rank)
      world:sendrecv(nil, nil, gpu.zeros(1), 1 - rank)]], {GPUGRAPH_CHECK = 1}),
      "the ranks wait for each other in sendrecv", "waits to send to rank 0", "send to rank 1")
  end)

  it("finds a message of another size than its receiver's", function()
    once()
    local result = ranks.run(2, [[
      world:broadcast(gpu.zeros(2), 1)
      world:sendrecv(gpu.zeros(3), rank == 0 and 1, gpu.zeros(5), rank == 1 and 0)]],
      {GPUGRAPH_CHECK = 1})
    ends_saying(result, "rank 0 sends 3 float32, and rank 1 receives 5 float32")
  end)
end)
