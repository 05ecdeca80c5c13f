-- Temporaries, as users see them. The specs keep to few formulas and one length, to compile little.
local gpu = require "gpugraph"
local launch = require "spec.support.kernels".launch
local support = require "spec.support"

local holds, raises = support.holds, support.raises

local function vector() return gpu.buffer({1, 2, 3, 4}, "float32") end

-- "file:line" of the caller, as messages give it.
local function here() return "temporary_spec.lua:" .. debug.getinfo(2, "l").currentline end

local function counts(graph)
  local stats = graph:stats()
  return {launches = stats.launched_nodes, bytes = stats.temporary_bytes}
end

describe("a temporary", function()
  local x, y
  before_each(function() x, y = vector(), gpu.zeros(4) end)

  it("is fused away", function()
    local g = gpu.graph(function() y:assign(x * 2 + x) end)
    g:replay()
    holds(y, {3, 6, 9, 12})
    assert.same({launches = 1, bytes = 0}, counts(g))
    assert.equal(3, #g.nodes)
  end)

  it("is stored with optimize = false", function()
    local g = gpu.graph(function() y:assign(x * 2 + x) end, {optimize = false})
    g:replay()
    holds(y, {3, 6, 9, 12})
    assert.same({launches = 3, bytes = 32}, counts(g))
  end)

  it("is dropped if nothing reads it, with those that only it reads", function()
    local g = gpu.graph(function() local _ = (x * 2 + x):sum() end)
    g:replay()
    assert.same({launches = 0, bytes = 0}, counts(g))
  end)

  it("takes no memory while it is recorded", function()
    local big, before = gpu.zeros(1 << 20), support.live_bytes()
    local g = gpu.graph(function()
      big:assign((big * 2 + big):softmax())
      assert.equal(before, gpu.device():memory().live)
    end)
    assert.equal(before, support.live_bytes())
    g:close()
  end)

  it("gives its memory back with its graph", function()
    local before = support.live_bytes()
    local g = gpu.graph(function() launch.copy(y, x * 2) end)
    g:replay()
    assert.is_true(support.live_bytes() > before)
    g:close()
    assert.equal(before, support.live_bytes())
  end)

  it("has the value of the moment that it was made", function()
    gpu.graph(function()
      local t = x * 2
      launch.set(x, 10)
      y:assign(t + x)
    end):replay()
    holds(y, {12, 14, 16, 18})
  end)

  it("can be read and written by a user's kernel, and starts afresh at each replay", function()
    gpu.graph(function()
      local t = x * 2
      launch.add(t, 1)
      launch.add(t:slice(1, 2), 100)
      launch.saxpy(1, t, y)
    end):replay(2)
    holds(y, {206, 210, 14, 18})
  end)

  it("may be empty", function()
    local none = gpu.zeros(0)
    local g = gpu.graph(function() launch.copy(none, none * 2) end)
    g:replay()
    assert.equal(0, counts(g).bytes)
  end)

  it("is kept by clone", function()
    local kept
    gpu.graph(function() kept = (x * 2):clone() end):replay()
    holds(kept, {2, 4, 6, 8})
  end)

  it("outlasts a Lua step, even one that has the graph rebuilt", function()
    local g
    g = gpu.graph(function()
      local t = x * 2
      local first = launch.set(x, 0)
      gpu.host(function() g.nodes[#g.nodes]:after(first) end)
      launch.copy(y, t)
    end)
    g:replay()
    holds(y, {2, 4, 6, 8})
    assert.equal(2, g:stats().instantiations)
  end)

  it("can be copied to another device", function()
    local there = gpu.zeros(4, {device = support.other_device})
    gpu.graph(function() there:copy_from(x * 2) end):replay()
    holds(there, {2, 4, 6, 8})
  end)

  it("is profiled", function()
    local g = gpu.graph(function() y:assign(x * 2 + x) end)
    local rows = g:profile {replays = 2}.rows
    holds(y, {3, 6, 9, 12})
    assert.same({3, 1, 1, 1}, {#rows, rows[1].calls, rows[2].calls, rows[3].calls})
  end)

  it("has its bounds checked in check mode", function()
    support.only_on "cpu"
    local result = support.run([=[
      local k = gpu.module [[
        __global__ void copy(int n, const float *x, float *y) { while (n--) y[n] = x[n]; }
      ]]:kernel "copy" {grid = 1, block = 1}
      local x, y = gpu.full(8, 1), gpu.zeros(8)
      local function run(n)
        gpu.graph(function() k(8, x * 2, y) k(n, y:slice(1, 4) * 2, y) end):replay()
        print(y[1])
      end
      run(4)
      run(5)
    ]=], {env = {GPUGRAPH_CHECK = "1"}})
    assert.equal("4.0\n", result.stdout)
    support.contains(result.stderr, "copy", "'x'")
  end)
end)

describe("a temporary in control flow", function()
  local x, y, yes
  before_each(function() x, y, yes = vector(), gpu.zeros(4), gpu.full(1, 1, "int32") end)

  it("is made afresh in each pass, and can be read and written from outside the loop", function()
    gpu.graph(function()
      local step, total = x * 2, x * 0
      gpu.while_(yes, function()
        local t = step * 2
        launch.add(t, 1)
        launch.saxpy(1, t, total)
      end, {max = 3})
      launch.copy(y, total)
    end):replay(2)
    holds(y, {15, 27, 39, 51})
  end)

  it("can decide a branch, whose bodies have their own", function()
    local limit = gpu.param("limit", 0.0)
    local g = gpu.graph(function()
      local t = x * 2
      gpu.if_(t:sum():gt(limit), function() launch.copy(y, t * 2) end,
        function() launch.copy(y, t * -1) end)
    end)
    g:replay()
    holds(y, {4, 8, 12, 16})
    g:replay {limit = 20.0}
    holds(y, {-2, -4, -6, -8})
  end)

  it("can choose the case of a switch", function()
    gpu.graph(function()
      gpu.switch(yes + 1, {function() launch.set(y, 1) end, function() launch.set(y, 2) end})
    end):replay()
    holds(y, {2, 2, 2, 2})
  end)

  it("can be the flag of a loop whose body writes it", function()
    gpu.graph(function()
      local going = x:at(1):lt(10)
      gpu.while_(going, function()
        x:assign(x * 2)
        going:assign(x:at(1):lt(10))
      end)
    end):replay()
    holds(x, {16, 32, 48, 64})
  end)

  it("cannot be the flag of a loop that never writes it", function()
    for _, options in ipairs {{}, {max = 50}} do
      raises(function()
        gpu.graph(function()
          gpu.while_(x:at(1):lt(10), function() x:assign(x * 2) end, options)
        end)
      end, "could never change", "flag:assign")
    end
  end)

  it("serves a loop that runs at once", function()
    gpu.while_(yes, function() x:assign(x * 2) end, {max = 2})
    holds(x, {4, 8, 12, 16})
  end)
end)

describe("a temporary in a nested graph", function()
  local x, y, z, inner
  before_each(function()
    x, y, z = vector(), gpu.zeros(4), gpu.zeros(4)
    inner = gpu.graph(function() launch.saxpy(1, gpu.param("x", x) * 2, gpu.param("y", y)) end)
  end)

  it("is made afresh for each run", function()
    gpu.graph(function() inner:replay(3) end):replay()
    holds(y, {6, 12, 18, 24})
  end)

  it("is each copy's own, so that they run side by side", function()
    local w = gpu.full(4, 5)
    local g = gpu.graph(function()
      inner:replay()
      inner:replay {x = w, y = z}
    end)
    g:replay()
    holds(y, {2, 4, 6, 8})
    holds(z, {10, 10, 10, 10})
    support.has_edges(g, {{}, {}})
    assert.equal(32, g:stats().temporary_bytes)
  end)

  it("can come from outside, as the value of a param", function()
    local node
    local g = gpu.graph(function()
      local total = x * 0
      node = inner:replay {x = x * 2, y = total}
      launch.copy(z, total)
    end)
    g:replay()
    holds(z, {4, 8, 12, 16})
    node:set {x = x}
    g:replay()
    holds(z, {2, 4, 6, 8})
    node.enabled = false
    g:replay()
    holds(z, {0, 0, 0, 0})
  end)
end)

describe("an edit around a temporary", function()
  local x, y
  before_each(function() x, y = vector(), gpu.zeros(4) end)

  it("of a param is patched in", function()
    local g = gpu.graph(function()
      local p = gpu.param("x", x)
      y:assign(p * gpu.param("a", 2.0) + p)
    end)
    g:replay()
    g:replay {x = gpu.full(4, 5), a = 3.0}
    holds(y, {20, 20, 20, 20})
    assert.equal(1, g:stats().instantiations)
  end)

  it("can move a view of it", function()
    local one = gpu.zeros(1)
    local g = gpu.graph(function() launch.copy(one, (x * 2):narrow(gpu.param("i", 1), 1)) end)
    for i = 1, 4 do
      g:replay {i = i}
      holds(one, {2 * i})
    end
  end)

  it("keeps the recorded order when it makes two buffers one", function()
    local w = gpu.zeros(4)
    local g = gpu.graph(function()
      local t = gpu.param("x", x) * 2
      launch.set(w, 10)
      y:assign(t + w)
    end)
    g:replay()
    assert.same({launches = 2, bytes = 0}, counts(g))
    w:fill(1)
    g:replay {x = w}
    holds(y, {12, 12, 12, 12})
  end)

  it("can set a node's inputs, but not the temporary that it makes", function()
    local g = gpu.graph(function() y:assign(x * 2 + x) end)
    g:replay()
    g.nodes[1]:set {y = 10}
    g:replay()
    holds(y, {11, 22, 33, 44})
    raises(function() g.nodes[1]:set {z = y} end, "'z' is a temporary")
    g.nodes[3]:set {x = x}
    g:replay()
    holds(y, {1, 2, 3, 4})
  end)

  it("can disable its maker only with its readers", function()
    local g = gpu.graph(function() y:assign(x * 2) end)
    g.nodes[1].enabled = false
    raises(function() g:replay() end, "multiply", "disabled")
    g.nodes[2].enabled = false
    g:replay()
    holds(y, {0, 0, 0, 0})
    g.nodes[2].enabled = true
    raises(function() g:replay() end, "multiply", "disabled")
    g.nodes[1].enabled = true
    g:replay()
    holds(y, {2, 4, 6, 8})
  end)

  it("can remove its maker only after its readers", function()
    local g = gpu.graph(function() y:assign(x * 2) end)
    raises(function() g.nodes[1]:remove() end, "'assign'", "remove that first")
    g.nodes[2]:remove()
    g:replay()
    assert.equal(0, g:stats().launched_nodes)
    g.nodes[1]:remove()
    holds(y, {0, 0, 0, 0})
  end)
end)

describe("a temporary is refused, with its line,", function()
  local uses = {
    ["in an operator"] = function(t) return t + t end,
    ["in a statistic"] = function(t) return t:mean() end,
    ["in a kernel"] = function(t) launch.add(t, 1) end,
    ["in a clone"] = function(t) return t:clone() end,
    ["through a view"] = function(t) t:slice(1, 2):fill(0) end,
    ["as a param"] = function(t) return gpu.param("p", t) end,
    ["as a condition"] = function(t) gpu.if_(t:view "int32":at(1), function() end) end,
    ["by a write of an element"] = function(t) t[1] = 0 end,
    ["by a write of a table"] = function(t) t:copy_from {1, 2, 3, 4} end,
  }
  for how, use in pairs(uses) do
    it("after its body, " .. how, function()
      local x, dead, line = vector(), nil, nil
      local function make() dead, line = x * 2, here() end
      local g = gpu.graph(make)
      raises(function() use(dead) end, line, "assign", "clone")
      raises(function() g:record(function() use(dead) end) end, line, "assign", "clone")
      raises(function()
        gpu.graph(function()
          gpu.if_(gpu.zeros(1, "int32"), make)
          use(dead)
        end)
      end, line, "assign", "clone")
    end)
  end

  it("in the other body of a branch", function()
    local x, t, line = vector(), nil, nil
    local message = raises(function()
      gpu.if_(gpu.zeros(1, "int32"), function() t, line = x * 2, here() end,
        function() x:assign(t) end)
    end)
    support.contains(message, line, "only in the body that made it")
  end)

  it("on the host", function()
    local x, path = vector(), support.temp_dir() .. "/t.npy"
    gpu.graph(function()
      local t, line = x * 2, here()
      for _, read in ipairs {t.totable, t.bytes, function() return t[1] end,
        function() return t.address end, function() t:save(path) end,
        function() gpu.host(print, {reads = {t}}) end} do
        raises(function() read(t) end, line, "assign", "clone")
      end
      support.contains(tostring(t), "temporary", line)
    end)
  end)
end)

describe("a body that leaves a temporary where a buffer was", function()
  local flag = gpu.full(1, 1, "int32")
  local bodies = {
    graph = gpu.graph,
    loop = function(body) gpu.while_(flag, body, {max = 2}) end,
    branch = function(body) gpu.if_(flag, function() end, body) end,
    switch = function(body) gpu.switch(flag, {body, function() end}) end,
  }
  for kind, record in pairs(bodies) do
    it("fails to record as a " .. kind, function()
      local total, y = vector(), vector()
      raises(function() record(function() total = total + y end) end,
        "'total'", "temporary_spec.lua:", "total:assign(total + y)")
    end)

    it("fails to record as a " .. kind .. " if a number or a param was there", function()
      for _, total in ipairs {0, gpu.param("start", 0)} do
        local sum, x = total, vector()
        raises(function() record(function() sum = sum + x:sum() end) end,
          "'sum' held a number", "make it a buffer", "sum:assign(sum + y)")
      end
    end)
  end

  it("fails if that buffer was itself a temporary", function()
    local x = vector()
    raises(function()
      gpu.graph(function()
        local h = x * 2
        gpu.while_(flag, function() h = h + x end, {max = 2})
      end)
    end, "h:assign(h + y)")
  end)

  it("fails for a global, a field, an argument's field and another function's upvalue", function()
    local model, x = {{w = vector()}}, vector()
    local function step() x = x + x end
    raises(function() gpu.graph(load("v = v + v", "=script", "t", {v = vector()})) end, "v:assign")
    raises(function() gpu.graph(function() model[1].w = model[1].w * 2 end) end, "w:assign")
    raises(function() gpu.graph():record(function(s) s[1] = s[1] * 2 end, {vector()}) end,
      "an element of a table")
    raises(function() gpu.graph(function() step() end) end, "x:assign")
  end)

  it("leaves the graph as it was", function()
    local x = vector()
    local g = gpu.graph(function() launch.add(x, 1) end)
    raises(function() g:record(function() x = x * 2 end) end, "x:assign")
    assert.equal(1, #g.nodes)
  end)

  it("is not one that reuses its own locals, or a variable that held nothing", function()
    local x, y, scratch = vector(), gpu.zeros(4), nil
    local function body()
      local h = x
      h = h * 2
      scratch = h + x
      y:assign(scratch)
    end
    gpu.graph(body):record(body):replay()
    holds(y, {3, 6, 9, 12})
  end)
end)
