-- Loops that stay in one kernel. spec/graph/control_spec.lua has what any loop does.
local gpu = require "gpugraph"
local merge = require "spec.merge"
local support = require "spec.support"
local testing = require "gpugraph.testing"

local N, agree, takes = merge.N, merge.agree, merge.takes

local launch = merge.module {
  own = "y[I] = 3 * y[I] + x[I] + 1;",
  reversed = "y[I] += x[k - 1 - I];",
  mirrored = [[__shared__ int s[256]; s[T] = y[I]; __syncthreads();
    y[I] = s[blockDim.x - 1 - T] + k;]],
  slow = "for (int i = 0; i < k; i++) y[I] = 3 * y[I] + x[I + i];",
  late = "int v = y[I]; for (int i = T < 256 ? k : 0; i < k; i++) v = v % 999 * 3 + i;\z
    y[I] = v; y[I] += *x;",
  prints = 'if (k) printf("%d", k);',
}

local stencil = gpu.module [[
  __global__ void stencil(int n, const double *p, double *q) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) q[i] = 4 * p[i] - (i ? p[i - 1] : 0) - (i + 700 < n ? p[i + 700] : 0);
  }]]:kernel()

-- Records a loop of `passes`. With its first fill, that is two launches if the loop is resident.
local function loop(v, passes, body)
  v.left:fill(passes)
  gpu.while_(v.left, function()
    body()
    gpu.map("left -= 1", {left = v.left})
  end, {count = v.count})
end

local function swapping(n)
  return function(v)
    loop(v, 5, function()
      launch("reversed", v.a, v.b, n, {threads = n})
      launch("reversed", v.b, v.a, n, {threads = n})
    end)
  end
end

local function vectors(n)
  return function(v)
    for name in ("xrpq"):gmatch "." do v[name] = gpu.linspace(1, 2, n, "float64") end
    for name in ("rr next pq alpha beta"):gmatch "%a+" do v[name] = gpu.full(1, n, "float64") end
  end
end

local function solver(n)
  return function(v)
    local function over(...)
      local some = {}
      for _, name in ipairs {...} do some[name] = v[name] end
      return some
    end
    loop(v, 4, function()
      stencil {threads = n} (n, v.p, v.q)
      gpu.reduce("sum", "p * q", over("p", "q"), v.pq)
      gpu.map("alpha = rr / pq", over("alpha", "rr", "pq"))
      gpu.map("x += alpha * p; r -= alpha * q", over("x", "r", "p", "q", "alpha"))
      gpu.reduce("sum", "r * r", over "r", v.next)
      gpu.map("beta = next / rr; rr = next", over("beta", "next", "rr"))
      gpu.map("p = r + beta * p", over("p", "r", "beta"))
    end)
  end
end

describe("a loop of small launches", function()
  it("is one kernel, in one block if it is tiny", function()
    takes(2, function(v) loop(v, 7, function() launch("own", v.a, v.b) end) end,
      "(while) is one kernel that loops, on 1 block.")
  end)

  -- On a GPU these are a cluster, a grid, and a grid whose blocks take several turns.
  for _, n in ipairs {8 * 256, 100 * 256, 1000 * 256} do
    it(("meets between kernels that swap %d elements"):format(n), function()
      local g, results = merge.twins(swapping(n), n)
      agree(g, results, 2)
      if n > 8 * 256 then support.contains(tostring(g), "which meet at 2 barriers in each pass") end
    end)
  end

  it("would go wrong without that barrier", function()
    if not support.shuffled then support.skip "only a shuffled run is sure to show it" end
    testing.break_proofs "block"
    finally(testing.break_proofs)
    local _, results = merge.twins(swapping(100 * 256), 100 * 256)
    assert.are_not.same(results())
  end)

  for _, n in ipairs {700, 4000, 65536, 70001} do
    it(("gives a solver of %d the bits of separate launches"):format(n), function()
      local g, results = merge.twins(solver(n), 1, vectors(n))
      agree(g, results, 2)
      if n > 4000 then support.contains(tostring(g), "which meet at 1 barrier in") end
    end)
  end

  it("tells every block a position, beside blocks that have no part in the reduce", function()
    local n = 20000
    local g, results = merge.twins(function(v)
      loop(v, 3, function()
        gpu.reduce("argmax", "a % 977", {a = v.a}, v.best)
        gpu.map("b += best + i", {b = v.b, best = v.best})
        launch("reversed", v.a, v.b, n, {threads = n - n % 32, block = 32})
      end)
    end, n, function(v) v.best = gpu.zeros(1, "int64") end)
    agree(g, results, 2)
  end)

  it("tells no total while the threads that a reduce leaves idle still read the last", function()
    local n = 64 * 1024
    local g, results = merge.twins(function(v)
      loop(v, 20, function()
        launch("late", v.b, v.total, 1000, {threads = n / 8, block = 1024})
        gpu.reduce("sum", "a % 7 + left", {a = v.a, left = v.left}, v.total)
      end)
    end, n, function(v) v.total = gpu.zeros(1, "int32") end)
    agree(g, results, 2)
  end)

  it("takes fills and copies of any width, reduces along an axis, and restores", function()
    local g, results = merge.twins(function(v)
      loop(v, 3, function()
        v.bytes:slice(2, 200):fill(7)
        v.bytes:slice(201, 299):copy_from(v.bytes:slice(1, 99))
        v.halves:slice(2, 100):fill(0x1234)
        v.c:copy_from(v.a)
        v.a:slice(2, 9):fill(-1)
        v.c:reshape {4, N}:sum {axis = 1, out = v.b:slice(1, N)}
        local fresh = gpu.full(N, 3, "int32")
        launch("own", fresh, v.b)
        launch("own", v.a, fresh)
      end)
    end, nil, function(v) v.bytes, v.halves = gpu.zeros(301, "uint8"), gpu.zeros(301, "int16") end)
    agree(g, results, 2)
  end)

  it("runs kernels with barriers in blocks of several sizes", function()
    takes(2, function(v)
      loop(v, 3, function()
        launch("mirrored", v.a, v.a, 1, {threads = 4 * N, block = 256})
        launch("mirrored", v.a, v.a, 2, {threads = N, block = 64})
      end)
    end)
  end)

  it("is not taken for another that differs only in the size of a parameter", function()
    local function padded(words)
      local source = "struct S { int k[%d]; }; __global__ void add(int *y, S s) { *y += s.k[0]; }"
      return gpu.kernel(source:format(words)), ("\1"):rep(4 * words)
    end
    for _, words in ipairs {2, 8} do
      local kernel, bytes = padded(words)
      local g, results = merge.twins(function(v)
        gpu.while_(v.c:slice(1, 1), function()
          for _, y in ipairs {v.a, v.b} do kernel {grid = 1, block = 1} (y, bytes) end
        end, {max = 3})
      end)
      agree(g, results, 1)
    end
  end)

  it("makes no pass if its flag is false, or only as many as `max`", function()
    takes(2, function(v) loop(v, 0, function() launch("own", v.a) end) end)
    takes(1, function(v)
      gpu.while_(v.c:slice(1, 1), function() launch("own", v.a) end, {max = 6, count = v.count})
    end)
  end)

  it("is resident inside a loop that is not", function()
    local g, results = merge.twins(function(v)
      gpu.while_(v.c:slice(1, 1), function() swapping(100 * 256)(v) end, {max = 3})
    end, 100 * 256)
    assert.same(results())
    support.contains(tostring(g), "Node 1 (while) is not one kernel", "is one kernel that loops")
  end)

  it("runs beside another that fills the GPU", function()
    local n = 520 * 256
    local g, results = merge.twins(function(v)
      swapping(n)(v)
      swapping(n) {a = v.c, b = v.d, left = v.other}
    end, n, function(v) v.d, v.other = gpu.zeros(n, "int32"), gpu.zeros(1, "int32") end)
    assert.same(results(20))
    assert.equal(4, g:stats().launched_nodes)
  end)
end)

describe("a loop is not one kernel", function()
  local function apart(body, ...)
    local g, results = merge.twins(function(v) loop(v, 2, function() body(v) end) end)
    assert.same(results())
    support.contains(tostring(g), "(while) is not one kernel", ...)
    return g
  end

  it("with a kernel that cannot be merged, though the runs in its body are", function()
    apart(function(v)
      for _ = 1, 3 do launch("own", v.a) end
      launch("prints", v.a)
    end, "because of node 6 (prints): it calls a function", "The 3 launches")
  end)

  it("with a branch in it", function()
    apart(function(v) gpu.if_(v.left, function() launch("own", v.a) end) end, "a loop or a branch")
  end)

  it("with a body that would be slow to compile", function()
    apart(function(v)
      for i = 1, 6 do
        gpu.reduce("sum", "a + b", {a = v.a, b = v.b:narrow(1, 1)}, v.b:narrow(i, 1))
      end
    end, "too long to compile")
  end)

  it("with too many launches", function()
    apart(function(v) for i = 1, 20 do v.a:fill(i) end end, "too many launches")
  end)

  it("with slow kernels that could run side by side", function()
    apart(function(v) launch("slow", v.a, v.c, 3) launch("slow", v.b, v.c, 3) end, "no faster")
  end)
end)

describe("many replays in a row", function()
  local function body(v)
    launch("reversed", v.a, v.b, gpu.param("n", N))
    v.c:copy_from(v.a)
    gpu.map("b = c % 1000 + b / 2", {b = v.b, c = v.c})
  end

  it("are one loop, with the results and the count of separate ones", function()
    local g, results, edit = merge.twins(body)
    assert.same(results(1030))
    edit(function(h) h:set {n = 2 * N} end)
    assert.same(results(64))
    assert.same(results(1))
    assert.same({1095, 1}, {g:stats().replays, g:stats().instantiations})
  end)

  it("would go wrong without their barriers", function()
    if not support.shuffled then support.skip "only a shuffled run is sure to show it" end
    testing.break_proofs "block"
    finally(testing.break_proofs)
    local n = 40 * 256
    local _, results = merge.twins(function(v)
      launch("reversed", v.a, v.b, n, {threads = n})
      gpu.map("b += a", {a = v.a, b = v.b})
    end, n)
    assert.same(results(63))
    assert.are_not.same(results(64))
  end)
end)
