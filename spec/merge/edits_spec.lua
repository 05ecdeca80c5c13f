-- Edits of merged nodes. None may cost a rebuild that the plain executable would not need.
local gpu = require "gpugraph"
local merge = require "spec.merge"
local support = require "spec.support"

local N, agree = merge.N, merge.agree

local kernels = {
  own = "y[I] = 3 * y[I] + x[I] + k;",
  shifted = "y[I] += x[I + k];",
  put_shifted = "y[I + k] += 5;",
  gathered = "y[I] += x[(y[I] & 63) + k * (y[I + 512] < 0)];",
  doubled = "y[I] *= 2;",
  prints = 'if (k < 0) printf("%d", k); y[I] += 1;',
}
local launch, module = merge.module(kernels)
local scale = gpu.module "__global__ void scale(int *y, float a) { y[threadIdx.x] *= a; }":kernel()

local nested = gpu.module [[
  #define I (blockIdx.x * blockDim.x + threadIdx.x)
  struct Job { const int *x; int shift; };
  __global__ void beside(int *y, const int *x, Job job) { y[I] += x[I + job.shift]; }
  __global__ void in_struct(int *y, Job job) { y[I] += job.x[I + job.shift]; }
  __global__ void in_list(int *y, const int *const *xs) { y[I] += xs[0][I + 70]; }]]

local function chain(v)
  launch("own", v.a, gpu.param("x", v.c), 1)
  launch("shifted", v.b, v.a, gpu.param("shift", 0))
  launch("own", v.b, v.b, 0)
end

local function counted(v)
  v.left:fill(3)
  gpu.while_(v.left, function()
    chain(v)
    gpu.map("left -= 1", {left = v.left})
  end, {max = gpu.param("max", 10)})
end

describe("an edit of a merged run", function()
  local function edited(body, ...)
    local g, results, edit = merge.twins(body)
    agree(g, results, 1)
    for _, step in ipairs {...} do
      edit(step[1])
      agree(g, results, step[2])
      support.contains(tostring(g), step[3] or "")
    end
    assert.equal(1, g:stats().instantiations)
  end

  local function set(values) return function(g) g:set(values) end end

  it("patches a number", function()
    edited(function(v)
      for _ = 1, 2 do scale {grid = 1, block = 64} (v.a, gpu.param("a", 1)) end
    end, {set {a = 0.5}, 1}, {set {a = 1.5}, 1})
  end)

  it("goes back to plain launches while it breaks the proof", function()
    edited(chain, {set {shift = 1}, 3, "Merging is off since an edit"}, {set {shift = 70}, 3},
      {set {shift = 0}, 1, "with no barrier"})
  end)

  it("proves it again for a view that has moved", function()
    local function from(first) return function(g, v) g.nodes[2]:set {x = v.a:slice(first)} end end
    edited(chain, {from(2), 3}, {from(1), 1})
  end)

  it("proves it again for a view that has only grown", function()
    edited(function(v)
      launch("put_shifted", v.a, v.a, N)
      launch("gathered", v.b, v.a:slice(1, N), N + 100)
    end, {function(g, v) g.nodes[2]:set {x = v.a} v.b:slice(513):fill(-1) end, 2})
  end)

  it("proves it again for a number in a struct", function()
    edited(function(v)
      launch("own", v.a)
      nested:kernel "beside" {threads = N, block = 64} (v.b, v.a,
        {x = gpu.null, shift = gpu.param("shift", 0)})
    end, {set {shift = 70}, 2}, {set {shift = 0}, 1})
  end)

  for name, holding in pairs {
    struct = function(x) return {x = x, shift = 70} end,
    list = function(x) return {x} end,
  } do
    it(("sees a buffer in a %s come to be its neighbour's"):format(name), function()
      local g, results, edit = merge.twins(function(v)
        launch("own", v.a)
        local x = holding(gpu.param("x", v.c))
        nested:kernel("in_" .. name) {threads = N, block = 64} (v.b, x)
      end)
      agree(g, results, 1)
      edit(function(h, v) h:set {x = v.a} end)
      agree(g, results, 2)
    end)
  end

  it("brings the plain executable up to date with all that it missed", function()
    edited(chain, {function(g) g.nodes[1]:set {k = 9} end, 1},
      {function(g) g.nodes[3].enabled = false end, 1}, {set {shift = 2}, 2},
      {function(g) g.nodes[3].enabled = true g.nodes[1]:set {k = 4} end, 3}, {set {shift = 0}, 1})
  end)

  it("does so for the nodes beside it too", function()
    local g, results, edit = merge.twins(function(v) v.c:fill(gpu.param("c", 1)) chain(v) end)
    local steps = {{{}, 2}, {{c = 2}, 2}, {{shift = 1}, 4}, {{c = 3}, 4}, {{shift = 0}, 2}}
    for _, step in ipairs(steps) do
      edit(set(step[1]))
      agree(g, results, step[2])
    end
    assert.equal(1, g:stats().instantiations)
  end)

  it("changes the sizes of a launch", function()
    local function sized(options) return function(g) g.nodes[3]:configure(options) end end
    edited(chain, {sized {threads = 2 * N, block = 64}, 1}, {sized {threads = N, block = 128}, 3},
      {sized {threads = 0, block = 64}, 1})
  end)

  it("takes a kernel that it has, and steps aside for any other", function()
    local function kernel(name) return function(g) g.nodes[3].kernel = module:kernel(name) end end
    edited(chain, {kernel "shifted", 1}, {kernel "doubled", 3, "another kernel"},
      {kernel "prints", 3, "calls a function"}, {kernel "own", 1})
  end)

  it("follows a reload", function()
    local reloadable = gpu.module "__global__ void add(int *y) { y[threadIdx.x] += 1; }"
    local g, results = merge.twins(function(v)
      for _ = 1, 2 do reloadable:kernel() {grid = 1, block = 32} (v.a) end
    end)
    agree(g, results, 1)
    reloadable:reload "__global__ void add(int *y) { y[threadIdx.x] += 2; }"
    agree(g, results, 1)
  end)
end)

describe("an edit of a resident loop", function()
  it("patches it, with a barrier where a proof no longer holds", function()
    local g, results, edit = merge.twins(counted)
    for _, change in ipairs {
      function() end,
      function(h) h:set {shift = 65} end,
      function(h) h:set {max = 2} end,
      function(h, v) h:set {x = v.c:clone()} end,
      function(h) h.nodes[2].nodes[1].enabled = false end,
      function(h) h.nodes[2].enabled = false end,
      function(h) h.nodes[2].enabled = true end,
    } do
      edit(change)
      agree(g, results, 2)
    end
    assert.equal(1, g:stats().instantiations)
  end)

  it("steps aside for a kernel or a block that it was not built for", function()
    for _, change in ipairs {
      function(node) node.kernel = module:kernel "prints" end,
      function(node) node:configure {threads = N, block = 32} end,
    } do
      local g, results, edit = merge.twins(counted)
      agree(g, results, 2)
      edit(function(h) change(h.nodes[2].nodes[1]) end)
      assert.same(results())
      support.contains(tostring(g), "Merging is off since an edit")
      assert.equal(1, g:stats().instantiations)
    end
  end)
end)
