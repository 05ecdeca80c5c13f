local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local holds, raises, launch = support.holds, support.raises, kernels.launch

-- The shuffled CPU checks the edges. Few races in CUDA show here: the soak provokes more.
local MANY_REPLAYS = support.backend == "cuda" and not support.sanitizer and 5000 or 10

local function int(value) return gpu.full(1, value, "int32") end
local function adding(y, amount) return function() launch.add_int(y, amount) end end

describe("gpu.while_", function()
  it("tests first, on the device, and counts its passes", function()
    local left, total, count = int(0), int(0), int(-1)
    local g = gpu.graph(function()
      local node = gpu.while_(left, function()
        launch.add_int(total, 10)
        launch.add_int(left, -1)
      end, {count = count})
      assert.equal("while", node.kind)
    end)
    for _, passes in ipairs {5, 0, 1000} do
      left:fill(passes)
      total:fill(0)
      g:replay()
      assert.same({10 * passes, passes}, {total:item(), count:item()})
    end
    assert.same({1, 2, 3}, {#g.nodes, #g.nodes[1].nodes, g:stats().nodes})
    assert.equal(1, g:stats().instantiations)
  end)

  -- CUDA faults within hundreds of these if a test can run while a first kernel of the body does.
  -- Each case has the number of idle kernels that keep the two apart.
  local function adds(times) return function(y) for _ = 1, times do launch.add_int(y, 1) end end end
  for what, case in pairs {
    ["nothing"] = {adds(0), nodes = 0, idle = 2},
    ["a fill"] = {function(y) y:fill(1) end, nodes = 1, idle = 2},
    ["a map"] = {function(y) gpu.map("y += 1", {y = y}) end, nodes = 1, idle = 1},
    ["a kernel"] = {adds(1), nodes = 1, idle = 1},
    ["two kernels in a row"] = {adds(2), nodes = 2, idle = 0},
    ["a branch"] = {function(y) gpu.if_(y, adding(y, 1)) end, nodes = 3, idle = 1},
    ["those two and one beside them"] = {function(y) adds(2)(y) adds(1)(gpu.empty(1, "int32")) end,
      nodes = 3, idle = 1},
    ["many kernels that share nothing"] = {
      function() for _ = 1, 18 do launch.add_int(gpu.empty(1, "int32"), 1) end end,
      nodes = 18, idle = 1},
  } do
    it("runs beside another loop, with a body of " .. what, function()
      support.without_merging()
      local yes, counts, loops = int(1), {int(0), int(0)}, {}
      for _, count in ipairs(counts) do
        local y = int(0)
        loops[gpu.stream()] = gpu.graph(function()
          gpu.while_(yes, function() case[1](y) end, {max = 3, count = count})
        end)
      end
      for _ = 1, MANY_REPLAYS do
        for stream, g in pairs(loops) do gpu.use(stream, function() g:replay() end) end
      end
      assert.same({3, 3}, {counts[1]:item(), counts[2]:item()})
      local launched = select(2, next(loops)):stats().launched_nodes
      assert.equal(case.idle, launched - case.nodes - 4) -- the loop, two tests and a last kernel
    end)
  end

  it("stops after max passes, which may be a param", function()
    local yes, total, count = int(1), int(0), gpu.zeros(1, "int64")
    local g = gpu.graph(function()
      gpu.while_(yes, adding(total:fill(0), 1), {max = gpu.param("max", 3), count = count})
    end)
    for _, max in ipairs {3, 0, 7} do
      g:replay {max = max}
      assert.same({max, max}, {total:item(), count:item()})
    end
    assert.same({7, 1}, {g.nodes[2].args.max, g:stats().instantiations})
    raises(function() g:set {max = -1} end, "max")
  end)

  for dtype, largest in pairs {int8 = 127, uint8 = 255, int16 = 32767, uint16 = 65535,
    int32 = (1 << 31) - 1, uint32 = (1 << 32) - 1, float32 = 1 << 24, float64 = 1 << 53} do
    it("refuses a max that could overflow a count of " .. dtype, function()
      local function loop(max)
        gpu.while_(int(0), function() end, {max = max, count = gpu.zeros(1, dtype)})
      end
      loop(largest)
      raises(function() loop(largest + 1) end, "'count' is " .. dtype, "at most " .. largest)
    end)
  end

  it("refuses a param or an edit that could overflow its count", function()
    local yes, small, wide = int(1), gpu.zeros(1, "uint8"), int(0)
    local g = gpu.graph(function()
      gpu.while_(yes, function() end, {max = gpu.param("max", 255), count = small})
      gpu.while_(yes, function() end, {max = 300, count = wide})
    end)
    raises(function() g:replay {max = 300} end, "overflow")
    raises(function() g.nodes[1]:set {max = 300} end, "overflow")
    raises(function() g.nodes[2]:set {count = small} end, "overflow")
    g:replay()
    assert.same({255, 300}, {small:item(), wide:item()})
  end)

  it("needs a count of 32 bits if it has no max", function()
    local function passes(dtype)
      local left, count = int(300), gpu.zeros(1, dtype)
      gpu.while_(left, adding(left, -1), {count = count})
      return count:item()
    end
    assert.same({300, 300}, {passes "int32", passes "float32"})
    raises(function() passes "uint8" end, "overflow", "'max'")
  end)

  it("counts max afresh at each entry", function()
    local yes, total = int(1), int(0)
    gpu.graph(function()
      gpu.while_(yes, function() gpu.while_(yes, adding(total, 1), {max = 4}) end, {max = 3})
    end):replay(2)
    holds(total, {24})
  end)

  it("may have an empty body", function()
    local count = int(0)
    gpu.while_(int(1), function() end, {max = 5, count = count})
    holds(count, {5})
  end)

  it("orders each pass after the one before", function()
    local a, b, yes = gpu.full(1, 1), gpu.zeros(1), int(1)
    gpu.while_(yes, function()
      b:copy_from(a)
      launch.saxpy(1, b, a)
    end, {max = 10})
    holds(a, {1024})
  end)

  it("restores a buffer that its body creates on every pass", function()
    local total = gpu.zeros(1)
    gpu.while_(int(1), function()
      local scratch = gpu.buffer {1}
      launch.add(scratch, 1)
      launch.saxpy(1, scratch, total)
    end, {max = 3})
    holds(total, {6})
  end)
end)

describe("gpu.if_", function()
  it("takes one branch at each replay", function()
    local flag, y = int(0), int(0)
    local g = gpu.graph(function()
      assert.equal("if", gpu.if_(flag, adding(y, 1), adding(y, 10)).kind)
      gpu.if_(flag, adding(y, 100))
    end)
    g:replay()
    holds(y, {10})
    flag:fill(-3)
    g:replay()
    holds(y, {111})
  end)

  it("decides once, even if the branch changes the flag", function()
    local flag, y = int(1), int(0)
    gpu.if_(flag, function() flag:fill(0) end, adding(y, 1))
    gpu.if_(flag, adding(y, 10), function() flag:fill(1) end)
    assert.same({0, 1}, {y:item(), flag:item()})
  end)

  it("takes any non-zero value as true", function()
    local cases = {
      {"bool", true, false}, {"uint8", 128, 0}, {"int16", 256, 0}, {"int64", 1 << 40, 0},
      {"float16", 0.25, -0.0}, {"float32", 0.5, -0.0}, {"float64", 1e-300, -0.0},
    }
    for _, case in ipairs(cases) do
      local y = int(0)
      gpu.if_(gpu.full(1, case[2], case[1]), adding(y, 1))
      gpu.if_(gpu.full(1, case[3], case[1]), adding(y, 10))
      assert.equal(1, y:item(), case[1])
    end
  end)

  it("is ordered by its flag and by what its branches touch", function()
    local flag, x, y, apart = gpu.zeros(1), gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)
    local g = gpu.graph(function()
      launch.slow_set(flag, 1)
      launch.slow_set(x, 7)
      apart:fill(1)
      gpu.if_(flag, function() launch.copy(y, x) end)
      launch.add(y, 1)
    end)
    support.has_edges(g, {{}, {}, {}, {1, 2}, {4}})
    g:replay()
    holds(y, {8})
  end)

  it("can copy from a table inside a branch", function()
    local y = gpu.zeros(2)
    gpu.if_(int(1), function() y:copy_from {1, 2} end)
    holds(y, {1, 2})
  end)
end)

describe("gpu.switch", function()
  it("counts from 1, and runs nothing out of range", function()
    local index, y = gpu.zeros(1, "int64"), int(0)
    local g = gpu.graph(function()
      y:fill(0)
      local node = gpu.switch(index, {adding(y, 10), function() end, adding(y, 30)})
      assert.equal("switch", node.kind)
    end)
    for _, case in ipairs {{1, 10}, {2, 0}, {3, 30}, {0, 0}, {4, 0}, {-1, 0}, {(1 << 32) + 1, 0}} do
      index:fill(case[1])
      g:replay()
      assert.equal(case[2], y:item(), "index " .. case[1])
    end
  end)

  it("decides once, even if a case changes the index", function()
    local index, y = int(1), int(0)
    gpu.switch(index, {adding(index, 1), adding(y, 1)})
    assert.same({2, 0}, {index:item(), y:item()})
  end)
end)

describe("conditionals", function()
  it("nest six deep", function()
    local yes, two, y = int(1), int(2), int(0)
    local function level(depth)
      if depth == 0 then return adding(y, 1) end
      return function()
        gpu.while_(yes, function()
          gpu.if_(yes, function() gpu.switch(two, {adding(y, 1000), level(depth - 1)}) end)
        end, {max = 3})
      end
    end
    gpu.graph(level(2)):replay(2)
    holds(y, {18})
  end)

  it("follow params and edits in their bodies, in place", function()
    local yes, y, inside = int(1), int(0), nil
    local g = gpu.graph(function()
      gpu.if_(gpu.param("flag", yes), function()
        inside = launch.add_int(y, 1)
        launch.add_int(y, gpu.param("step", 10))
      end)
    end)
    g:replay()
    inside:set {value = 2}
    g:replay {step = 100}
    inside.enabled = false
    g:replay()
    g:replay {flag = int(0)}
    assert.same({213, 1}, {y:item(), g:stats().instantiations})
  end)

  it("can be disabled and removed", function()
    local yes, y = int(1), int(0)
    local g = gpu.graph(function() gpu.if_(yes, adding(y, 1)) end)
    local node = g.nodes[1]
    for _, enabled in ipairs {true, false, true} do
      node.enabled = enabled
      g:replay()
    end
    local inside = node.nodes[1]
    node:remove()
    g:replay()
    assert.same({2, 0}, {y:item(), g:stats().nodes})
    raises(function() inside:set {value = 1} end, "removed")
  end)

  it("leave nothing behind when a body raises", function()
    local yes, y = int(1), int(0)
    local function failing()
      launch.add_int(y, 100)
      error "in the body"
    end
    local g = gpu.graph(function()
      raises(function() gpu.if_(yes, adding(y, 10), failing) end, "in the body")
      launch.add_int(y, 1)
    end)
    raises(function() gpu.while_(yes, failing, {max = 1}) end, "in the body")
    g:replay()
    assert.same({1, 1}, {y:item(), g:stats().nodes})
  end)

  it("refuse bad arguments", function()
    local no, nothing = int(0), function() end
    raises(function() gpu.if_(true, nothing) end, "uffer")
    raises(function() gpu.if_(gpu.zeros(2), nothing) end, "element")
    raises(function() gpu.if_(no) end, "function")
    raises(function() gpu.switch(no, {nothing, 2}) end, "function")
    raises(function() gpu.while_(no, nothing, {maxx = 1}) end, "maxx", "max")
    raises(function() gpu.while_(no, nothing, {max = 1.5}) end, "max")
    raises(function() gpu.while_(no, nothing, {count = gpu.zeros(2, "int32")}) end, "count")
  end)
end)

for kind, conditional in pairs {
  loop = function(flag, body) gpu.while_(flag, body, {max = 1}) end,
  branch = gpu.if_,
  case = function(flag, body) gpu.switch(flag, {body, body}) end,
} do
  describe("a " .. kind, function()
    -- Side by side, they can hang CUDA.
    it("runs the conditionals in its body in turn", function()
      local note = gpu.kernel [[
        __global__ void note(int digit, const long long *log) { // hides its write from the edges
          *(long long *)log = *log * 10 + digit;
        }
      ]] {grid = 1, block = 1}
      local yes, no, log, beside = int(1), int(0), gpu.zeros(1, "int64"), int(0)
      local g = gpu.graph(function()
        log:fill(0)
        conditional(yes, function()
          launch.add_int(beside, 1)
          for digit = 1, 5 do
            gpu.if_(no, function() end)
            gpu.if_(yes, function() note(digit, log) end)
          end
        end)
      end)
      for _ = 1, MANY_REPLAYS do
        g:replay()
        assert.equal(12345, log[1])
      end
    end)

    -- If the conditional is last, CUDA can fault as the next replay starts.
    it("is followed by a kernel, so that replays can queue up", function()
      local no, yes, total = int(0), int(1), int(0)
      local function skipped() conditional(no, adding(total, 100)) end
      local function taken() conditional(yes, adding(total, 1)) end
      local function launched(...)
        local g = gpu.graph()
        for _, part in ipairs {...} do g:record(part) end
        g:replay(MANY_REPLAYS)
        gpu.sync()
        return g:stats().launched_nodes
      end
      support.without_merging()
      local one = launched(skipped)
      assert.equal(2 * one - 1, launched(taken, skipped)) -- they share that kernel
      assert.equal(2 * one, launched(taken, function() gpu.host(function() end) end, skipped))
      local far = gpu.zeros(1, {device = support.other_device})
      assert.equal(2 * one + 1, launched(taken, function() far:fill(1) end, skipped))
      holds(total, {3 * MANY_REPLAYS})
    end)
  end)
end

describe("an aborted conditional", function()
  it("lets the host read what only it wrote", function()
    local yes, x, count, kept = int(1), int(5), int(6), int(0)
    local inner = gpu.graph(adding(x, 1))
    gpu.graph(function()
      kept:fill(1)
      assert.is_false(pcall(gpu.while_, yes, function()
        gpu.if_(yes, function() x:fill(1) kept:fill(2) end)
        inner:replay()
        error "abort"
      end, {max = 1, count = count}))
      assert.same({5, 6}, {x[1], count[1]})
      raises(function() return kept[1] end, "cannot read")
    end)
  end)

  it("keeps the writes that were recorded beside it", function()
    local yes, x, kept = int(1), int(5), int(0)
    gpu.graph(function()
      local branch = coroutine.create(gpu.if_)
      assert(coroutine.resume(branch, yes, function() x:fill(1) coroutine.yield() end))
      kept:fill(1)
      coroutine.close(branch)
      assert.equal(5, x[1])
      raises(function() return kept[1] end, "cannot read")
    end)
  end)
end)

describe("the shuffled CPU refuses a graph in which", function()
  local function branch() gpu.if_(int(1), function() end) end

  -- Each has the rule for edges that keeps it from that shape, and what to record.
  for shape, case in pairs {
    ["no launch follows a conditional"] = {"write after read", branch},
    ["two conditionals, or their deciders, run side by side"] = {"write after write", function()
      gpu.if_(int(1), function() branch() branch() end)
    end},
    ["a loop's test is less than two kernels deep"] = {"after", function()
      local y = int(0)
      gpu.while_(int(1), function() adding(y, 1)() adding(y, 1)() end, {max = 1})
    end},
    ["a loop's test does not wait for the whole pass"] = {"after", function()
      local flag, beside = int(2), int(0)
      gpu.while_(flag, function()
        for _, y in ipairs {flag, flag, beside, beside} do launch.add_int(y, -1) end
      end)
    end},
  } do
    it(shape, function()
      if not support.shuffled then support.skip "only the shuffled CPU checks shapes" end
      gpu.graph(case[2]):replay()
      testing.break_rule(case[1])
      raises(function() gpu.graph(case[2]):replay() end, "could race in CUDA", shape)
    end)
  end
end)
