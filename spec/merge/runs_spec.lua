-- Neighbouring launches as one kernel: which are proved to need no barrier, and which are not.
local gpu = require "gpugraph"
local merge = require "spec.merge"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local N, takes = merge.N, merge.takes

local launch = merge.module {
  own = "y[I] = 3 * y[I] + x[I] + 1;",
  shifted = "y[I] += x[I + k];",
  behind = "y[I] += x[(int)I - k];",
  put_shifted = "y[I + k] += 5;",
  reversed = "y[I] += x[k - 1 - I];",
  backwards = "y[k - 1 - I] = 2 * y[k - 1 - I] + 1;",
  spaced = "y[I * k] = 2 * y[I * k] + 1;",
  pairs = "y[2 * I + 1] += y[2 * I];",
  words = "int2 v = ((int2 *)y)[I]; ((int2 *)y)[I] = make_int2(v.y, v.x + 1);",
  wide = "size_t i = (size_t)blockIdx.x * blockDim.x + T; y[i] = 3 * y[i] + 2;",
  striding = "for (int i = I; i < k; i += gridDim.x * blockDim.x) y[i] = 3 * y[i] + x[i];",
  square = "int r = blockIdx.y * blockDim.y + threadIdx.y; y[r * k + I] = 3 * y[r * k + I] + r;",
  next_door = "y[I] += x[blockIdx.x * blockDim.x + (T + 1) % blockDim.x];",
  mirrored = [[__shared__ int s[128]; s[T] = y[I]; __syncthreads();
    y[I] = s[blockDim.x - 1 - T] + k;]],
  dynamic = [[extern __shared__ int d[]; d[T] = y[I]; int n = __syncthreads_count(y[I] & 1);
    y[I] = d[(T + 3) % blockDim.x] + n;]],
  summed = [[int v = y[I];
    if (T < 32) for (int o = 16; o; o /= 2) v += __shfl_xor_sync(~0u, v, o);
    y[I] = v % 1000;]],
  gathered = "y[I] += x[(y[I] & 0xffff) % k];",
  scattered = "atomicAdd(y + (x[I] & 63), 1);",
  chosen = "(y[I] & 1 ? x : y)[I] += 1;",
  first = "if (I == 0) y[0] += x[k];",
  wave = "y[I] = 1000 * sinf(y[I] * 100000.0f);",
  from_last = "if (y + I <= x) x[-(int)I] += I;",
  onward = "y[I] += y[I + k];",
  careful = "y[I] += __ldg(x + I);",
}

describe("a run of launches", function()
  it("is one kernel with no barrier where each thread keeps to its own elements", function()
    takes(1, function(v) for _ = 1, 100 do launch("own", v.a, v.b) end end,
      "The 100 launches of nodes 1 (own) to 100 (own) are one kernel, with no barrier.")
  end)

  for what, case in pairs {
    ["a shift of 0"] = {{"own"}, {"shifted", 0}},
    ["the same shift"] = {{"put_shifted", 3}, {"put_shifted", 3}},
    ["the same reversal"] = {{"backwards", N}, {"backwards", N}},
    ["the same stride"] = {{"spaced", 3}, {"spaced", 3}},
    ["pairs of elements"] = {{"pairs"}, {"words"}, {"spaced", 2}},
    ["indices of 64 bits"] = {{"wide"}, {"own"}},
    ["grid-stride loops"] = {{"striding", 3 * N + 5}, {"own"}, {"striding", 4 * N}},
    ["the math library's tables"] = {{"wave"}, {"wave"}},
    ["a load that assumed constant memory"] = {{"own"}, {"careful"}, {"own"}},
    ["a shuffle of whole warps"] = {{"own"}, {"summed"}, {"own"}},
  } do
    it("needs no barrier for " .. what, function()
      takes(1, function(v)
        for _, step in ipairs(case) do launch(step[1], v.a, v.a, step[2]) end
      end, "with no barrier")
    end)
  end

  it("takes a kernel to reach past its view into what it declares", function()
    takes(2, function(v)
      launch("own", v.a:slice(1, N), v.c)
      launch("behind", v.b, v.a:slice(N + 1), 100, {threads = N, block = 64, reads = {v.a}})
    end, "not proved")
  end)

  it("takes a pointer to reach into the launch's other views of its buffer", function()
    takes(2, function(v)
      launch("own", v.a, v.c, 0, {threads = N // 2, block = 64})
      launch("from_last", v.a:slice(1, N), v.a:narrow(N, 1))
    end, "not proved")
    takes(2, function(v)
      launch("own", v.a:slice(N + 1), v.c)
      launch("onward", v.a:slice(1, N), v.a:slice(N + 1), N + 70)
    end, "not proved")
  end)

  it("merges launches on rows of one buffer that keep to them", function()
    takes(1, function(v)
      for at = 1, 3 * N, N do launch("own", v.a:narrow(at + N, N), v.a:narrow(at, N)) end
    end, "with no barrier")
  end)

  it("follows indices of two dimensions", function()
    local function square(y, width, across)
      launch("square", y, y, width, {threads = {across, 16}, block = {8, 4}})
    end
    takes(1, function(v) square(v.a, 32, 32) square(v.a, 32, 32) end, "with no barrier")
    takes(2, function(v) square(v.a, 32, 32) square(v.a, 40, 32) end, "not proved")
    takes(2, function(v) square(v.a, 32, 32) square(v.a, 32, 16) end, "not proved")
  end)

  it("waits within each block for what a neighbour in it wrote", function()
    takes(1, function(v) launch("own", v.a) launch("next_door", v.b, v.a) launch("own", v.a) end,
      "with 2 barriers within each block")
  end)

  it("needs only that barrier for any access, if there is one block", function()
    local one = {grid = 1, block = N}
    takes(1, function(v)
      launch("own", v.a, v.b, 0, one)
      launch("reversed", v.b, v.a, N, one)
      launch("scattered", v.a, v.b, 0, one)
    end, "within each block")
  end)

  it("gives each kernel its shared memory and its barriers, in blocks of any size", function()
    takes(1, function(v)
      for _ = 1, 2 do
        launch("mirrored", v.a, v.a, 1)
        launch("dynamic", v.a, v.a, 0, {threads = N, block = 64, shared = 256})
      end
      launch("mirrored", v.b, v.b, 2, {threads = N, block = 128})
      launch("mirrored", v.c, v.c, 3, {threads = N, block = 32})
    end, "3 strands")
  end)

  for what, second in pairs {
    ["a shift"] = function(v) launch("shifted", v.b, v.a, 1) end,
    ["a shift by a whole block"] = function(v) launch("shifted", v.b, v.a, merge.BLOCK) end,
    ["a view that starts later"] = function(v) launch("own", v.b, v.a:slice(2)) end,
    ["a reversal"] = function(v) launch("reversed", v.b, v.a, N) end,
    ["another stride"] = function(v) launch("spaced", v.a, v.a, 2) end,
    ["other blocks"] = function(v) launch("own", v.a, v.a, 0, {threads = N, block = 32}) end,
    ["a shorter grid-stride loop"] = function(v)
      launch("striding", v.a, v.a, N, {grid = 2, block = merge.BLOCK})
    end,
    ["indices from a buffer"] = function(v) launch("gathered", v.b, v.a, N) end,
    ["atomics"] = function(v) launch("scattered", v.a, v.b) end,
    ["a choice of pointers"] = function(v) launch("chosen", v.b, v.a:slice(2)) end,
    ["one thread that reads afar"] = function(v) launch("first", v.b, v.a, N - 1) end,
  } do
    local function body(v) launch("own", v.a, v.c) second(v) end
    it("is not merged across " .. what, function()
      takes(2, body, "is not merged: it is not proved")
    end)

    it("would go wrong if it were merged across " .. what, function()
      if not support.shuffled then support.skip "only a shuffled run is sure to show it" end
      testing.break_proofs "block"
      finally(testing.break_proofs)
      local g, results = merge.twins(body)
      assert.equal(1, g:stats().launched_nodes)
      for _ = 1, 15 do results() end
      assert.are_not.same(results())
    end)
  end

  it("would go wrong without a barrier within the block", function()
    if not support.shuffled then support.skip "only a shuffled run is sure to show it" end
    testing.break_proofs "thread"
    finally(testing.break_proofs)
    local _, results = merge.twins(function(v) launch("own", v.a) launch("next_door", v.b, v.a) end)
    assert.are_not.same(results())
  end)

  it("starts again after a launch that cannot join, however often that comes", function()
    takes(41, function(v)
      for _ = 1, 20 do
        launch("own", v.a)
        launch("reversed", v.b, v.a, N)
        launch("own", v.b)
        launch("reversed", v.a, v.b, N)
      end
    end, "Node 2 (reversed), like 39 more, is not merged")
  end)

  it("is cut where it would be slow to compile", function()
    local function dividing(n) return ("y[I] = %d / (y[I] + 1);"):format(n):rep(55) end
    local slow = merge.module {first = dividing(1000), second = dividing(999)}
    takes(2, function(v)
      for _, name in ipairs {"first", "first", "second", "second"} do slow(name, v.a) end
    end, "before it is full")
  end)

  it("is cut where its table is full", function()
    takes(3, function(v) for _ = 1, 1000 do launch("own", v.a) end end, "before it is full")
  end)

  it("takes in the repeats of a nested graph", function()
    takes(1, function(v)
      gpu.graph(function() launch("own", v.a, v.b) end):replay(50)
    end, "The 50 launches of node 2 (own) are one kernel")
  end)

  it("keeps its place between the nodes around it", function()
    takes(3, function(v)
      v.a:fill(2)
      launch("own", v.b)
      launch("own", v.b, v.a)
      v.c:copy_from(v.b)
    end)
  end)
end)

describe("independent launches", function()
  it("share a launch, side by side", function()
    takes(1, function(v)
      for row = 0, 3 do
        for _ = 1, 3 do launch("own", v.a:narrow(row * N + 1, N), v.b) end
      end
      launch("backwards", v.c, v.c, 100, {grid = 1, block = 100})
    end, "13 launches", "as 5 strands side by side")
  end)

  it("are known by what they touch, and not only by their buffers", function()
    takes(1, function(v) launch("put_shifted", v.a, v.a, 0) launch("put_shifted", v.a, v.a, N) end,
      "as 2 strands")
  end)

  it("become one strand where a later launch reads both", function()
    local function body(v) launch("own", v.a) launch("own", v.b) launch("own", v.a, v.b) end
    assert.not_matches("strands", tostring(takes(1, body)))
  end)

  it("stay apart if they may be slow", function()
    takes(2, function(v) launch("striding", v.a, v.a, N) launch("striding", v.b, v.b, N) end,
      "may be slow")
  end)
end)

describe("merging", function()
  it("is off with optimize = false, also in a nested graph", function()
    local g = takes(2, function(v)
      gpu.graph(function() launch("own", v.a) end, {optimize = false}):replay(2)
    end)
    assert.not_matches("merged", tostring(g))
  end)

  it("is not worth a second executable for a sliver of a graph", function()
    takes(42, function(v)
      for i = 1, 40 do v.c:fill(i) end
      launch("own", v.a)
      launch("own", v.a)
    end, "too little of the graph")
  end)

  it("leaves large grids of different shapes apart", function()
    local n = 1 << 17
    local function pair(second)
      return merge.twins(function(v)
        launch("own", v.a, v.a, 0, {threads = n})
        launch("own", v.a, v.a, 0, {threads = second})
      end, n)
    end
    assert.equal(1, pair(n):stats().launched_nodes)
    support.contains(tostring((pair(n // 2))), "its grid is large")
  end)

  it("is told of in a profile", function()
    local g = takes(1, function(v) launch("own", v.a) launch("own", v.a) end)
    support.contains(tostring(g:profile {replays = 1}), "In a replay", "are one kernel")
  end)

  it("loads no compiler with a warm cache", function()
    support.only_on "cuda"
    local script = [[
      local gpu = require "gpugraph"
      local add = gpu.module "__global__ void add(int *y) { y[threadIdx.x] += 1; }":kernel()
      local y = gpu.zeros(32, "int32")
      local g = gpu.graph(function() for _ = 1, 3 do add {grid = 1, block = 32} (y) end end)
      g:replay()
      local maps = io.open "/proc/self/maps":read "a"
      print(y[1], g:stats().launched_nodes, maps:find "nvrtc" or maps:find "ptxjit")]]
    support.output_of(support.run(script))
    support.contains(support.output_of(support.run(script)), "3\t1\tnil")
  end)
end)
