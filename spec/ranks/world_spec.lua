-- What one rank can tell by itself: edges, refusals and saving.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"

local holds, launch, raises = support.holds, kernels.launch, support.raises
local world = gpu.world()

describe("a world of one", function()
  it("is this process, on the current device", function()
    assert.same({0, 1, gpu.device()}, {world.rank, world.size, world.device})
    assert.equal(world, gpu.world())
    assert.equal("rank 0 of 1, on " .. gpu.device().name, tostring(world))
    raises(function() world:abort "enough\nof this" end, "rank 0 failed: enough")
  end)

  it("takes the device that gpu.use asked for", function()
    local result = support.run "gpu.use 'cpu:1' print(gpu.world().device)"
    assert.equal("cpu:1\n", support.output_of(result))
  end)
end)

describe("a collective", function()
  it("has edges from its buffers, and from the collective before it", function()
    local grid, total = gpu.zeros(6), gpu.zeros(1)
    local g = gpu.graph(function()
      launch.add(grid:slice(2, 5), 1)
      world:sendrecv(grid:slice(2, 2), 0, grid:slice(6, 6), 0, {name = "halo"})
      launch.add(grid:slice(3, 4), 1)
      launch.add(grid:slice(6, 6), 1)
      world:allreduce(total)
    end)
    support.has_edges(g, {{}, {1}, {1}, {2}, {2}})
    assert.same({"sendrecv", "allreduce"}, {g:node "halo".kind, g.nodes[5].name})
    support.contains(tostring(g) .. g:dot(), "halo", "allreduce")
    g:replay()
    holds(grid, {0, 1, 2, 2, 1, 2})
  end)

  it("can be edited, and follows params", function()
    local a, b, out = gpu.buffer {1}, gpu.buffer {2}, gpu.zeros(1)
    local g = gpu.graph(function() world:sendrecv(a, gpu.param("to", 0), out, 0) end)
    g.nodes[1]:set {send = b}
    g:replay()
    holds(out, {2})
    raises(function() g:replay {to = 1} end, "'to' must be a rank from 0 to 0, got")
  end)

  it("refuses what the ranks could not do", function()
    local x, far = gpu.zeros(4), gpu.zeros(4, {device = support.other_device})
    raises(function() world:allreduce(x, "summ") end, "unknown reduction 'summ'", "'sum'")
    raises(function() world:allreduce(1) end, "allreduce: 'buffer' must be a buffer")
    raises(function() world:allreduce(far) end, "collectives run on " .. world.device.name)
    raises(function() world:allreduce(gpu.zeros(1, "int16")) end, "int16 cannot be combined")
    raises(function() world:allreduce(gpu.zeros(1, "complex64"), "max") end, "only a sum")
    raises(function() world:broadcast(x) end, "'root' must be a rank")
    raises(function() world:allgather(gpu.zeros(5), x) end, "1 times its elements")
    raises(function() world:allgather(gpu.zeros(4, "int32"), x) end, "the dtype of 'buffer'")
    raises(function() world:allgather(x:slice(1, 2), x:slice(2, 3)) end, "not this rank's part")
    raises(function() world:reduce_scatter(x, x) end, "'out' overlaps 'buffer'")
    raises(function() world:sendrecv(x, 0) end, "only in a call that receives from itself")
    raises(function() world:sendrecv(x, 0, x, 0) end, "'receive' overlaps 'send'")
    raises(function() world:sendrecv(x, 0, gpu.zeros(3), 0) end, "sends itself")
  end)
end)

describe("a saved graph", function()
  it("cannot have a collective", function()
    local g = gpu.graph(function() world:allreduce(gpu.zeros(1), {name = "total"}) end)
    raises(function() g:save(support.temp_dir() .. "/g.gpugraph") end, "node 'total'",
      "a collective (allreduce) cannot be saved")
  end)

  it("may have a loop that the host drives", function()
    local y, far = gpu.zeros(1), gpu.zeros(1, {device = support.other_device})
    local path = support.temp_dir() .. "/g.gpugraph"
    gpu.graph(function()
      gpu.while_(gpu.full(1, 1), function()
        launch.add(far:copy_from(y), 2)
        y:copy_from(far)
      end, {max = gpu.param("passes", 1)})
    end):save(path, {buffers = {y = y}})
    local g = gpu.load(path)
    g:replay {passes = 3}
    holds(g.buffers.y, {6})
  end)
end)
