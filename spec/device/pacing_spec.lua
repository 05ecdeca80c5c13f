-- What gpugraph asks of the collector. Each case has a process of its own, for its heap.
local support = require "spec.support"

local MiB = 1 << 20

---Runs `frame` with `i` from 1 to `frames`, beside a Lua heap of small tables.
---@return {steps: integer, full: integer, peak: integer, heap: number} the last two are in bytes
local function run_frames(mode, heap, frames, frame)
  local output = support.output_of(support.run(([[
    local heap, kept, x, most = {}, {}, gpu.zeros(1), 0
    while collectgarbage "count" * 1024 < %d do
      local list = {}
      for i = 1, 1000 do list[i] = {} end
      heap[#heap + 1] = list
    end
    collectgarbage "incremental"
    collectgarbage "%s"
    collectgarbage()
    for i = 1, %d do
      %s
      most = math.max(most, collectgarbage "count" * 1024)
    end
    local done = require "gpugraph.testing".collecting()
    print(done.steps, done.full, gpu.device():memory().peak, most)]]
  ):format(heap, mode, frames, frame)))
  local steps, full, peak, most = output:match "(%S+)\t(%S+)\t(%S+)\t(%S+)"
  return {steps = tonumber(steps), full = tonumber(full), peak = tonumber(peak),
    heap = tonumber(most)}
end

for _, mode in ipairs {"incremental", "generational"} do
  describe("beside a large heap, in " .. mode .. " mode,", function()
    it("views need no collection of ours", function()
      local run = run_frames(mode, 32 * MiB, 1000, "for _ = 1, 64 do x:narrow(1, 1) end")
      assert.same({0, 0}, {run.steps, run.full})
    end)

    it("temporaries are collected in steps", function()
      local run = run_frames(mode, 32 * MiB, 1000, "gpu.empty(1 << 20)")
      assert.equal(0, run.full)
      assert.is_true(run.steps > 0 and run.peak < 512 * MiB, run.peak)
    end)

    it("buffers that die old stay bounded", function()
      local run = run_frames(mode, 8 * MiB, 1000,
        "kept[i % 8] = gpu.empty(1 << 20); collectgarbage 'step'")
      assert.is_true(run.peak < 512 * MiB, run.peak)
    end)

    it("views that die old leave the heap flat", function()
      local run = run_frames(mode, 2 * MiB, 2000000, "kept[i % 20000] = x:narrow(1, 1)")
      assert.is_true(run.heap < 48 * MiB, run.heap)
    end)

    it("steps leave Lua its own major collections", function()
      local run = run_frames(mode, 4 * MiB, 2000,
        "kept[i % 64] = ('x'):rep(1 << 16) .. i; gpu.empty(1 << 20)")
      assert.is_true(run.heap < 48 * MiB, run.heap)
    end)

    it("a stopped collector stays stopped", function()
      local run = run_frames(mode, 4 * MiB, 64, "collectgarbage 'stop'; gpu.empty(1 << 20)")
      assert.same({0, 0}, {run.steps, run.full})
    end)
  end)
end
