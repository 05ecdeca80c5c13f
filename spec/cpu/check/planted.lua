-- Run in check mode, by spec/cpu/check_spec.lua.
local gpu = require "gpugraph"
local support = require "spec.support"

local FILE = "spec/cpu/check/planted.cu"
local mod = gpu.module_file(FILE)
local ONE = {grid = 1, block = 1}

-- How a report shows the line that ends in this comment.
local function line(comment)
  local number = 0
  for text in io.lines(FILE) do
    number = number + 1
    if text:match "// ([%w_ ]+)$" == comment then
      return ("\n  %s:%d: %s"):format(FILE, number, text:match "^ *(.*)")
    end
  end
  error("no line has the comment " .. comment)
end

local function run(name, config, ...) mod:kernel(name)(config)(...) end
local function reports(...) return support.raises(gpu.sync, "check failed", ...) end
local function ints(count) return gpu.zeros(count, "int32") end

describe("an access out of bounds", function()
  it("names kernel, block, thread, parameter and line", function()
    run("shift", {grid = 3, block = 4}, gpu.zeros(12), gpu.zeros(12), 2)
    reports("kernel 'shift', block (2, 0, 0), thread (2, 0, 0): out-of-bounds read of 4 bytes at "
      .. "offset 48 of parameter 'x' (48 bytes)" .. line "shift reads")
    run("shift", {grid = 3, block = 4}, gpu.zeros(12), gpu.zeros(11), 0)
    reports("thread (3, 0, 0)", "write of 4 bytes at offset 44 of parameter 'y'",
      line "shift writes")
  end)

  it("goes by the view, and is not carried out", function()
    local whole = gpu.zeros(12)
    run("shift", {grid = 1, block = 5}, gpu.full(5, 1), whole:slice(5, 8), 0)
    reports("offset 16 of parameter 'y' (16 bytes)")
    support.holds(whole, {0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0})
    run("shift", ONE, whole:slice(5, 8), gpu.zeros(1), -1)
    reports("offset -4 of parameter 'x'")
  end)

  it("is caught far away, and through a null pointer", function()
    run("shift", ONE, gpu.zeros(1), gpu.zeros(1), 1 << 30)
    reports("far out of bounds", line "shift reads")
    run("shift", ONE, gpu.null, gpu.zeros(1), 3)
    reports("offset 12 of parameter 'x', which is null")
  end)

  it("is caught in memcpy, in an atomic and in a header", function()
    run("copy_bytes", ONE, gpu.zeros(9, "uint8"), gpu.zeros(10, "uint8"), 10)
    reports("write of 10 bytes at offset 0 of parameter 'to' (9 bytes)", line "copy_bytes")
    run("count", ONE, ints(4), 4)
    reports("atomic access of 4 bytes at offset 16 of parameter 'bins'", line "count")
    run("through_helper", ONE, gpu.zeros(2), 2)
    reports("parameter 'x'", "spec/cpu/check/planted.cuh:2: x[i] = 1;")
  end)

  it("is caught in shared memory", function()
    local config = {grid = 1, block = 1, shared = 40}
    run("spill", config, gpu.zeros(1), 1, 10)
    reports("offset 40 of dynamic shared memory (40 bytes)", line "spill")
    for _, i in ipairs {-1, 8} do
      run("spill", config, gpu.zeros(1), 2, i)
      reports(("offset %d of shared 'fixed' (32 bytes)"):format(4 * i), line "spill")
    end
    run("spill", config, gpu.zeros(1), 3, 4)
    reports("out-of-bounds index 4", "[4]", line "spill indexes")
  end)

  it("is caught in a local array, a global and a block from malloc", function()
    run("local_array", ONE, ints(1), -1)
    reports("out-of-bounds index -1", line "local_array")
    run("globals", ONE, 2, 4)
    reports("offset 16 of 'totals' (16 bytes)", line "globals")
    run("on_heap", ONE, ints(1), 4, false)
    reports(line "on_heap")
    run("on_heap", ONE, ints(1), 0, true)
    reports(line "on_heap")
  end)

  it("gives the line of a source in a string", function()
    gpu.kernel "\n__global__ void k(int *p) {\n  p[1] = 0;\n}" (ONE) (ints(1))
    reports("source:3: p[1] = 0;")
  end)
end)

describe("a misaligned access", function()
  it("is caught in a vector's member and in an atomic", function()
    run("widen", ONE, gpu.zeros(8), gpu.zeros(1), 1)
    reports("misaligned access at offset 4 of parameter 'x'", "16 bytes", line "widen")
    run("count_unaligned", ONE, gpu.zeros(8, "uint8"))
    reports("misaligned access at offset 2 of parameter 'bytes'", line "count_unaligned")
  end)

  it("is caught in a copy of a whole vector", function()
    if os.getenv "GPUGRAPH_CXX" == "clang++" then support.skip "Clang does not check those" end
    run("copy_vector", ONE, gpu.zeros(8), gpu.zeros(4), 2)
    reports("misaligned access at offset 8 of parameter 'x'", line "copy_vector")
  end)
end)

describe("what a launch declares", function()
  it("is broken by any write through const", function()
    for how, verb in ipairs {"stores", "adds", "updates"} do
      local x = ints(2)
      run("cast_away", ONE, x, how)
      reports("offset 4 of parameter 'x', which is declared as only read",
        line("cast_away " .. verb))
      support.holds(x, {0, 0})
    end
    run("globals", ONE, 1, 0)
    reports("'settings', which is declared as only read")
  end)

  it("is broken by a write to a parameter named in reads=", function()
    run("count", {grid = 1, block = 1, reads = {"bins"}}, ints(1), 0)
    reports("parameter 'bins', which is declared as only read")
  end)

  it("allows a write to memory that is both read and written", function()
    local x = gpu.buffer {1, 2}
    run("shift", ONE, x, x, 1)
    support.holds(x, {2, 2})
  end)

  it("must list memory that is reached another way", function()
    local target, out = gpu.full(1, 5, {name = "target"}), gpu.zeros(1)
    local addresses = gpu.buffer({target.address}, "uint64")
    run("indirect", ONE, addresses, out, false)
    reports("undeclared", "reads=", line "indirect reads")
    run("indirect", {grid = 1, block = 1, reads = {target}}, addresses, out, true)
    reports("'target' in reads=, which is declared as only read", line "indirect writes")
    run("indirect", {grid = 1, block = 1, reads = {target}}, addresses, out, false)
    run("indirect", {grid = 1, block = 1, writes = {target}}, addresses, out, true)
    assert.same({5, 1}, {out[1], target[1]})
  end)
end)

describe("shared memory", function()
  local SQUARE, WARPS = {grid = 1, block = {8, 8}}, {grid = 1, block = 64}

  it("has a race without either barrier, and the report has both sides", function()
    run("rotate", SQUARE, ints(64), false, true)
    reports("thread (1, 0, 0): race on a write of 4 bytes at offset 4 of shared 'tile' (256 bytes)"
      .. line "rotate fills", "the read by thread (0, 0, 0)" .. line "rotate reads")
    run("rotate", SQUARE, ints(64), true, false)
    reports("race", line "rotate refills", line "rotate reads")
    local out = ints(64)
    run("rotate", SQUARE, out, true, true)
    assert.same({2, 1}, {out[1], out[64]})
  end)

  it("is ordered by __syncwarp only among the lanes of its mask", function()
    local out = ints(64)
    run("swap_lanes", WARPS, out, 0xffff, 15)
    assert.equal(15, out[1])
    for _, partner in ipairs {16, 32} do
      run("swap_lanes", WARPS, out, 0xffff, partner)
      reports("race", "shared 'values'", line "swap_lanes")
    end
  end)

  it("may be written by many threads only if they agree", function()
    run("last_writer", WARPS, ints(1), 64)
    gpu.sync()
    run("last_writer", WARPS, ints(1), 63)
    reports("thread (63, 0, 0): race on a write", "shared 'winner'", line "last_writer")
  end)

  it("needs barriers between atomics and plain accesses", function()
    local out = ints(1)
    run("tally", WARPS, out, true, false, true)
    reports("race on an atomic access", line "tally adds", line "tally zeroes")
    run("tally", WARPS, out, true, true, false)
    reports("race on a read", line "tally reads", line "tally adds")
    run("tally", WARPS, out, true, true, true)
    assert.equal(64, out[1])
  end)

  it("is unset at the start of every block", function()
    run("forgetful", {grid = 3, block = 32}, gpu.zeros(1), 2)
    reports("block (2, 0, 0)", "unset memory at offset 0 of shared 'cache'", line "forgetful reads")
    run("forgetful", {grid = 1, block = 32}, gpu.zeros(1), -1)
    reports("unset memory", "shared 'never'", line "forgetful never")
    run("tally", WARPS, ints(1), false, true, true)
    reports("unset memory", "shared 'total'", line "tally adds")
  end)

  it("may hold a lock, and start a loop of swaps with a plain read", function()
    local out = ints(2)
    run("locked_sum", WARPS, out)
    support.holds(out, {2016, 63})
  end)
end)

describe("a kernel", function()
  it("may use literals, tables, padding and blocks from malloc", function()
    local out, number = gpu.zeros(1, "float64"), ints(1)
    run("own_memory", ONE, out, 2)
    run("on_heap", ONE, number, 3, false)
    assert.same({string.byte "c" + 5, 7}, {out[1], number[1]})
  end)
end)

describe("a graph", function()
  it("is checked against what each patch passes", function()
    local x, y = gpu.arange(8, "float32"), gpu.zeros(4)
    local g = gpu.graph(function()
      run("shift", {grid = 1, block = 4}, gpu.param("x", x), y, gpu.param("by", 4))
    end)
    g:replay()
    support.holds(y, {4, 5, 6, 7})
    g:replay {by = 5}
    reports("offset 32 of parameter 'x' (32 bytes)", line "shift reads")
    g:replay {by = 0, x = gpu.full(8, 1)}
    support.holds(y, {1, 1, 1, 1})
    g.nodes[1]:set {y = y:narrow(1, 3)}
    g:replay()
    reports("offset 12 of parameter 'y' (12 bytes)")
  end)

  it("leaves a loop that waits for a stopped launch", function()
    local flag, x = gpu.full(1, 1, "int32"), ints(1)
    local g = gpu.graph(function()
      gpu.while_(flag, function() run("clear_flag", ONE, flag, x, gpu.param("i", 1)) end)
    end)
    g:replay()
    reports("kernel 'clear_flag'")
    g:replay {i = 0}
    assert.equal(0, flag[1])
  end)
end)

describe("a report", function()
  it("is the first, is raised once, and leaves the device working", function()
    local bins = ints(2)
    run("count", ONE, bins, 2)
    run("count", ONE, bins, 3)
    run("count", ONE, bins, 1)
    reports("offset 8")
    support.holds(bins, {0, 1})
  end)

  it("is raised by a read, a stream's wait and an event", function()
    local bins, stream, event = ints(1), gpu.stream(), gpu.event()
    for _, wait in ipairs {
      function() return bins[1] end,
      function() stream:sync() end,
      function() repeat until event:done() end,
    } do
      gpu.use(stream, function()
        run("count", ONE, bins, 1)
        event:record()
      end)
      support.raises(wait, "check failed")
      wait()
    end
  end)
end)
