local gpu = require "gpugraph"
local support = require "spec.support"
local testing = require "gpugraph.testing"
local launch = require "spec.support.kernels".launch
local contains, holds, raises = support.contains, support.holds, support.raises

local function column(rows, field)
  local values = {}
  for i, row in ipairs(rows) do values[i] = row[field] end
  return values
end

local function int(value) return gpu.buffer({value}, "int32") end

-- A loop of three passes with a branch and a nested graph in it, then a switch and a Lua step.
local function tangle()
  local y, z, left, case = gpu.zeros(2), gpu.zeros(2), int(0), int(2)
  local twice = gpu.graph(function() launch.add(z, 1) end, {name = "twice"})
  return gpu.graph(function()
    left:fill(3)
    gpu.while_(left, function()
      launch.add_int(left, -1)
      gpu.if_(left, function() launch.add(y, 1) end, function() launch.scale(y, 10) end)
      twice:replay(2)
    end)
    gpu.switch(case, {function() y:fill(0) end, function() end})
    gpu.host(function() end)
  end), y, z
end

describe("a profile", function()
  it("runs the graph as often as it says", function()
    local y = gpu.zeros(2)
    local g = gpu.graph(function() launch.add(y, gpu.param("step", 1)) end)
    assert.equal(10, g:profile().replays)
    holds(y, {10, 10})
    g:set {step = 5}
    contains(tostring(g:profile {replays = 2}), "ran 2 times", "one by one", "unfused", "Measuring")
    holds(y, {20, 20})
    assert.equal(12, g:stats().replays)
  end)

  it("leaves the graph's own plan as it was", function()
    local g = tangle()
    g:profile {replays = 1}
    assert.equal(0, g:stats().instantiations)
    g:replay()
    local before = g:stats()
    g:profile {replays = 1}
    g:replay()
    before.replays = before.replays + 2
    assert.same(before, g:stats())
  end)

  it("counts what runs in loops, branches and nested graphs", function()
    local g, y, z = tangle()
    local profile = g:profile {replays = 2}
    holds(y, {220, 220})
    holds(z, {12, 12})
    local rows = profile.rows
    assert.same({"fill", "while", "add_int", "if", "add", "scale", "twice", "add", "switch", "fill",
      "host"}, column(rows, "name"))
    assert.same({1, 1, 3, 3, 2, 1, 3, 6, 1, 0, 1}, column(rows, "calls"))
    assert.same({0, 0, 1, 1, 2, 2, 1, 2, 0, 1, 0}, column(rows, "depth"))
    assert.same({[2] = {3}, [4] = {2, 1}, [7] = {6}, [9] = {0, 1}}, column(rows, "passes"))
    assert.equal(g.nodes[2].bodies[1][2].bodies[2][1], rows[6].node)
    assert.equal(rows[4], rows[6].parent)
    assert.equal(2, rows[6].body)
    assert.near(rows[2].own_seconds + rows[3].seconds + rows[4].seconds + rows[7].seconds,
      rows[2].seconds, 1e-12)
    assert.near(1, rows[1].share + rows[2].share + rows[9].share + rows[11].share, 1e-9)
    contains(tostring(profile), "while (3 passes)", "else: scale", "case 1: fill", "Lua step")
  end)

  it("finds the time and the critical path where the work is", function()
    local a, b, c = gpu.zeros(2), gpu.zeros(2), gpu.zeros(2)
    local profile = gpu.graph(function()
      launch.set(a, 1)
      launch.set(b, 1)
      launch.slow_copy(c, b)
      launch.saxpy(1, a, c)
    end):profile {replays = 3}
    local slow = profile.rows[3]
    assert.is_true(slow.share > 0.5)
    assert.same({false, true, true, true}, column(profile.rows, "critical"))
    assert.same({"set", "slow_copy", "saxpy"}, column(profile.critical_path, "name"))
    assert.near(profile.seconds - profile.rows[1].seconds, profile.critical_seconds, 1e-12)
    assert.equal(5, profile.stamps)
    assert.is_true(profile.overhead[gpu.device().name] > 0)
  end)

  it("times maps apart that a replay fuses, and calls them by their formulas", function()
    local x, y, sum = gpu.full(8, 1), gpu.zeros(8), gpu.zeros(1)
    local g = gpu.graph(function()
      gpu.map("y = 2 * x;", {x = x, y = y})
      gpu.reduce("sum", "x +\n  y", {x = x, y = y}, sum)
    end)
    local rows = g:profile().rows
    holds(sum, {24})
    assert.same({"y = 2 * x", "sum(x + y)"}, column(rows, "title"))
    assert.same({1, 1}, column(rows, "calls"))
    assert.equal(1, g:stats().launched_nodes)
  end)

  it("charges nothing to what is disabled", function()
    local g, y, z = tangle()
    g:node "twice".enabled, g:node "scale".enabled, g:node "host".enabled = false, false, false
    local rows = g:profile {replays = 1}.rows
    assert.same({1, 1, 3, 3, 2, 0, 0, 0, 1, 0, 0}, column(rows, "calls"))
    assert.same({0, 0, 0}, {rows[6].seconds, rows[7].seconds, rows[11].seconds})
    holds(y, {2, 2})
    holds(z, {0, 0})
  end)

  it("restores the buffers that the graph made, and has a row for that", function()
    local y = gpu.zeros(2)
    local rows = gpu.graph(function()
      local sum, constant = gpu.buffer {1, 2}, gpu.buffer {10, 10}
      launch.saxpy(1, constant, sum)
      y:copy_from(sum)
    end):profile().rows
    holds(y, {11, 12})
    assert.same({"restore", "kernel", "copy"}, column(rows, "kind"))
  end)

  it("times each device by its own clock", function()
    local here, there = gpu.zeros(2), gpu.zeros(2, {device = support.other_device})
    local profile = gpu.graph(function()
      launch.add(here, 1)
      there:fill(7)
      here:copy_from(there)
      launch.add(here, 1)
    end):profile {replays = 2}
    holds(here, {8, 8})
    assert.same({1, 1, 1, 1}, column(profile.rows, "calls"))
    assert.is_number(profile.overhead[support.other_device.name])
  end)

  it("follows the edits that Lua steps make, and lets them yield", function()
    local y, seen = gpu.zeros(1), {}
    local g = gpu.graph()
    g:record(function()
      launch.add(y, 1)
      gpu.host(function()
        table.insert(seen, y[1])
        g:set {step = coroutine.yield()}
      end)
      launch.add(y, gpu.param("step", 0))
    end)
    local resume = coroutine.wrap(function() return g:profile {replays = 2} end)
    resume()
    resume(10)
    assert.same({1, 1, 1}, column(resume(100).rows, "calls"))
    assert.same({1, 12}, seen)
    holds(y, {112})
  end)

  it("passes a Lua step's error on, and leaves the graph usable", function()
    local y, broken = gpu.zeros(1), true
    local g = gpu.graph(function()
      launch.add(y, 1)
      gpu.host(function() assert(not broken, "step broke") end)
    end)
    raises(function() g:profile() end, "step broke")
    broken = false
    g:replay()
    holds(y, {2})
  end)

  it("takes an empty graph, and prints only the slowest of a large one", function()
    contains(tostring(gpu.graph():profile()), "All nodes take 0 ns")
    local y = gpu.zeros(1)
    local profile = gpu.graph(function()
      for _ = 1, 99 do launch.add(y, 1) end
      launch.slow_set(y, 1)
    end):profile {replays = 1}
    assert.equal(100, #profile.rows)
    contains(tostring(profile), "slow_set", "40 faster nodes")
  end)

  it("refuses what it cannot run, before running anything", function()
    local y = gpu.zeros(1)
    local g = gpu.graph(function() launch.add(y, 1) end)
    raises(function() g:profile {replays = 0} end, "'replays'")
    raises(function() g:profile {replays = 1.5} end, "'replays'")
    contains(raises(function() g:profile {replay = 1} end, "'replays'"), "profile_spec.lua")
    raises(function() gpu.graph(function() g:profile() end) end, "cannot be recorded")
    holds(y, {0})
    g:record(function() gpu.host(function() g:profile() end) end)
    raises(function() g:replay() end, "already being replayed")
    g:close()
    raises(function() g:profile() end, "closed")
  end)

  it("leaks nothing wherever memory runs out", function()
    local y, flag = gpu.zeros(1), int(1)
    local g = gpu.graph(function()
      gpu.if_(flag, function() launch.add(y, 1) end)
      gpu.host(function() end)
    end)
    g:profile {replays = 1}
    local before, n = support.census(), 0
    repeat
      n = n + (support.backend == "cpu" and 1 or 17)
      testing.fail_at(n)
      local ok, message = pcall(g.profile, g, {replays = 1})
      local unused = testing.fail_at(0) > 0
      assert(ok or message:find "memory", message)
    until unused
    assert.same(before, support.census())
  end)
end)

describe("a trace", function()
  local function save(profile)
    local path = support.temp_dir() .. "/a 'trace'.json"
    profile:save(path)
    local text, slices = support.read_file(path), {}
    local slice = '"X","pid":1,"tid":%d+,"name":"(.-)","cat":"%a+","ts":([%d.]+),"dur":([%d.]+)'
    for name, start, length in text:gmatch(slice) do
      table.insert(slices, {name = name, start = tonumber(start), stop = start + length})
    end
    return slices, text
  end

  it("has a slice for every call, inside those of its loop and its replay", function()
    local slices, text = save(tangle():profile {replays = 2})
    contains(text, '"name":"Lua"', ('"name":"%s"'):format(gpu.device().name), '"truncated":false')
    local counts, latest = {}, {}
    local holders = {add_int = "while", ["if"] = "while", scale = "if", twice = "while"}
    for _, slice in ipairs(slices) do
      counts[slice.name], latest[slice.name] = (counts[slice.name] or 0) + 1, slice
      local holder = latest[holders[slice.name]]
      assert(not holder or holder.start <= slice.start and slice.stop <= holder.stop + 1e-4)
    end
    assert.same({["replay 1"] = 2, ["replay 2"] = 2, fill = 2, ["while"] = 2, add_int = 6,
      ["if"] = 6, add = 16, scale = 2, twice = 6, switch = 2, ["Lua step"] = 2}, counts)
  end)

  it("keeps names as text", function()
    local g = gpu.graph(function() gpu.empty(1):fill(1) end)
    g.nodes[1].name = 'a"b\\c\n\255é'
    contains(select(2, save(g:profile {replays = 1})), '"name":"a\\"b\\\\c \u{FFFD}é"')
  end)

  it("is cut short in a very long run, whose totals are still whole #huge", function()
    local flag, y = int(1), int(0)
    local profile = gpu.graph(function()
      gpu.while_(flag, function() launch.add_int(y, 1) end, {max = 17000})
    end):profile {replays = 1}
    assert.equal(17000, profile.rows[2].calls)
    contains(select(2, save(profile)), '"truncated":true')
  end)

  it("says why it cannot be written", function()
    local profile = gpu.graph():profile()
    raises(function() profile:save(support.temp_dir() .. "/no/t.json") end, "no/t.json", "No such")
    raises(function() profile:save() end, "path")
    raises(function() profile.save "t.json" end, "method")
  end)
end)
