-- Loops and branches whose bodies no device can hold.
local gpu = require "gpugraph"
local kernels = require "spec.support.kernels"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local holds, launch, raises = support.holds, kernels.launch, support.raises

local function int(value) return gpu.full(1, value, "int32") end

-- Each adds 1 to an int, in a way that takes the host.
for reason, bump in pairs {
  ["a Lua step"] = function(y) gpu.host(function() y[1] = y[1] + 1 end, {writes = {y}}) end,
  ["another device"] = function(y)
    local far = gpu.empty(1, {dtype = "int32", device = support.other_device})
    launch.add_int(far:copy_from(y), 1)
    y:copy_from(far)
  end,
} do
  describe("a body with " .. reason, function()
    it("is tested first, counted, and held to a max that is patched", function()
      local left, total, seen = int(0), int(0), int(0)
      local count
      local g = gpu.graph(function()
        count = int(-1)
        gpu.while_(left, function()
          bump(total)
          seen:copy_from(count)
          launch.add_int(left, -1)
        end, {count = count, max = gpu.param("max", 9)})
      end)
      for _, case in ipairs {{5, 9, 5}, {0, 9, 0}, {50, 7, 7}, {50, 0, 0}} do
        left:fill(case[1])
        total:fill(0)
        seen:fill(-1)
        g:replay {max = case[2]}
        assert.same({case[3], case[3], case[3] - 1}, {total[1], count[1], seen[1]})
      end
      assert.equal(1, g:stats().instantiations)
    end)

    it("takes the branch that a device would, for any element", function()
      local total = int(0)
      local function adding(n) return function() for _ = 1, n do bump(total) end end end
      for _, case in ipairs {{0, "int32", 20}, {2, "uint8", 12}, {-1, "int8", 10}, {3, "int64", 10},
        {1, "float32", 11}, {1.5, "float64", 10}, {-0.0, "float32", 20}, {0 / 0, "float32", 10},
        {(1 << 32) + 1, "int64", 10}, {-1, "uint64", 10}} do
        local x = gpu.full(1, case[1], case[2])
        total:fill(0)
        gpu.if_(x, adding(1), adding(2))
        local branch = total[1]
        gpu.switch(x, {adding(1), adding(2)})
        assert.equal(case[3], 10 * branch + total[1] - branch)
      end
    end)

    it("decides a branch once, and nests with loops of both kinds", function()
      local yes, flag, total, inner = int(1), int(1), int(0), int(0)
      local g = gpu.graph(function()
        gpu.while_(yes, function()
          gpu.while_(yes, function() launch.add_int(inner, 1) end, {max = 5})
          gpu.while_(yes, function()
            gpu.if_(flag, function()
              flag:fill(0)
              bump(total)
            end, function() flag:fill(1) end)
          end, {max = 4})
        end, {max = 3})
      end)
      g:replay(2)
      assert.same({12, 30}, {total[1], inner[1]})
    end)

    it("restores its buffers in each pass, and leaves the count alone when disabled", function()
      local total, count, loop = int(0), int(-1), nil
      local g = gpu.graph(function()
        loop = gpu.while_(int(1), function()
          local fresh = int(10)
          bump(fresh)
          total:assign(total + fresh)
        end, {max = 3, count = count})
      end)
      g:replay()
      assert.same({33, 3}, {total[1], count[1]})
      assert(loop).enabled = false
      count:fill(-1)
      g:replay()
      assert.same({33, -1}, {total[1], count[1]})
    end)

    it("may have a temporary for its flag", function()
      local total = int(0)
      gpu.graph(function()
        local going = total:lt(4)
        gpu.while_(going, function()
          bump(total)
          going:assign(total:lt(4))
        end)
      end):replay()
      holds(total, {4})
    end)

    it("is profiled and drawn", function()
      local total = int(0)
      local g = gpu.graph(function()
        gpu.while_(int(1), function() bump(total) end, {max = 6, name = "solve"})
      end)
      local profile = g:profile {replays = 2}
      local last = profile.rows[#profile.rows]
      assert.same({12, 6}, {total[1], last.calls})
      support.contains(g:dot {profile = profile}, "cluster", "solve")
    end)

    it("repeats a nested graph more often than it could be unrolled", function()
      local total, yes = int(0), int(0)
      local once = gpu.graph(function()
        gpu.if_(yes, function() for _ = 1, 600 do bump(total) end end)
        bump(total)
      end)
      local g = gpu.graph(function() assert.equal("while", once:replay(2000).kind) end)
      g:replay()
      holds(total, {2000})
    end)
  end)
end

describe("a loop that the host drives", function()
  it("is laid out flat, around what a device can hold", function()
    local flag = int(1)
    local g = gpu.graph(function()
      gpu.while_(flag, function()
        flag:fill(0)
        gpu.if_(flag, function() gpu.host(print) end, function() flag:fill(2) end)
      end)
    end)
    assert.equal("[while] | fill [if] | host | [end] | fill [end] | [end]",
      testing.lowered(g, "stages"))
  end)

  it("goes on with its pass, and its temporaries, when a step ends the plan", function()
    local x, total, count = int(3), int(0), int(0)
    local g, made
    g = gpu.graph(function()
      local outer = x * 2
      gpu.while_(int(1), function()
        local inner = total + 1
        gpu.host(function()
          made.enabled = false -- which rebuilds
          made.enabled = true
          gpu.full(1, 99, "int32"):close()
        end)
        total:assign(inner + outer)
      end, {max = 4, count = count})
    end)
    made = g.nodes[1]
    g:replay()
    assert.same({28, 4, 5}, {total[1], count[1], g:stats().instantiations})
  end)

  it("sees a max that its step sets", function()
    local passes, g = 0, nil
    g = gpu.graph(function()
      gpu.while_(int(1), function()
        gpu.host(function()
          passes = passes + 1
          if passes == 3 then g:set {max = 5} end
        end)
      end, {max = gpu.param("max", 100)})
    end)
    g:replay()
    assert.equal(5, passes)
  end)

  it("restores in each pass what a step with no lists is seen to write", function()
    local seen = {}
    gpu.while_(int(1), function()
      local fresh = int(10)
      gpu.host(function()
        seen[#seen + 1] = fresh[1]
        fresh[1] = 0
      end)
    end, {max = 3})
    assert.same({10, 10, 10}, seen)
  end)

  it("lets its step yield, and ends with its error", function()
    local count = int(0)
    local run = coroutine.wrap(function()
      gpu.while_(int(1), function()
        gpu.host(function() assert(coroutine.yield(count[1]), "enough") end)
      end, {count = count})
    end)
    assert.same({0, 1, 2}, {run(), run(true), run(true)})
    raises(run, "enough")
  end)

  it("takes over when an edit brings in another device, and hands back", function()
    local y, near = int(0), int(5)
    local far = gpu.full(1, 7, {dtype = "int32", device = support.other_device})
    local g = gpu.graph(function()
      gpu.while_(int(1), function() y:copy_from(near) end, {max = 2})
    end)
    for _, from in ipairs {near, far, near} do
      g.nodes[1].nodes[1]:set {from = from}
      g:replay()
      holds(y, from:totable())
    end
    assert.equal(3, g:stats().instantiations)
  end)

  it("ends at Ctrl-C", function()
    local result = support.run [[
      local flag, far = gpu.full(1, 1), gpu.zeros(1, {device = "cpu:1"})
      local g = gpu.graph(function() gpu.while_(flag, function() far:fill(1) end) end)
      local parent = io.popen "echo $PPID":read "l"
      os.execute(("(sleep 0.3; kill -INT %s) &"):format(parent))
      print(pcall(g.replay, g))]]
    support.contains(result.stdout, "false", "interrupted")
  end)
end)
