-- Launches of several blocks, in runs that can be merged or very nearly can. A launch mostly takes
-- its size and buffers from the one before it, and now and then differs in one detail. No launch
-- that is `valid` races with itself, so each has one right result.
--
-- Its operands are the kernel's arguments, `threads` by `rows` of threads in all, and `block` by
-- `height` in each block. All kernels have one signature, so that an edit can swap them.
local gpu = require "gpugraph"
local operands = require "spec.stress.model.operands"

local random, pick, one_in = math.random, operands.pick, operands.one_in

local module = gpu.module [=[
  #define INDEX int(blockIdx.x * blockDim.x + threadIdx.x)
  #define UPDATE(i, term) y[i] = y[i] * 3 + (term) + a

  __global__ void own(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX;
    if (i < n) UPDATE(i, x[i]);
  }
  __global__ void shifted(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX;
    if (i + s < n) UPDATE(i, x[i + s]);
  }
  __global__ void reversed(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX;
    if (i < n) UPDATE(i, __ldg(x + n - 1 - i));
  }
  __global__ void strided(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX * (s + 1);
    if (i < n) UPDATE(i, x[i]);
  }
  __global__ void looping(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x) UPDATE(i, x[i]);
  }
  __global__ void planar(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int width = 32 - 8 * s, i = (blockIdx.y * blockDim.y + threadIdx.y) * width + INDEX;
    if (INDEX < width && i < n) UPDATE(i, x[i]);
  }
  __global__ void neighbour(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX;
    if (i < n) UPDATE(i, threadIdx.x > 0 ? x[i - 1] : 0);
  }
  __global__ void tiled(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    __shared__ unsigned tile[64];
    int i = INDEX;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    if (i < n) UPDATE(i, tile[blockDim.x - 1 - threadIdx.x]);
  }
  __global__ void leaving(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    __shared__ unsigned tile[64];
    int i = INDEX;
    if (i >= n) return;
    tile[threadIdx.x] = x[i];
    __syncthreads();
    UPDATE(i, tile[threadIdx.x / 2]);
  }
  __global__ void binning(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX;
    if (i < n) atomicAdd(y + i % 7, x[i] + a);
  }
  __global__ void indirect(int n, int s, unsigned a, const unsigned *x, unsigned *y) {
    int i = INDEX;
    if (i < n) UPDATE(i, x[x[i] % n]);
  }]=]

local function rounded_up(threads, block) return (threads + block - 1) // block * block end
local function unshifted() return 0 end

-- `term(i, x, a, threads)` is what element i of y takes from x, or nil if no thread updates it.
-- Both count from 0, and `threads` is how many there are along the first axis. A kernel with `lag`
-- may work in place, if y starts that many elements after x.
local kernels = {
  {name = "own", lag = unshifted, term = function(i, x, _, threads)
    if i < threads then return x(i) end
  end},
  {name = "shifted", lag = function(a) return a.s end, term = function(i, x, a, threads)
    if i < threads and i + a.s < a.n then return x(i + a.s) end
  end},
  {name = "reversed", term = function(i, x, a, threads)
    if i < threads then return x(a.n - 1 - i) end
  end},
  {name = "strided", lag = unshifted, term = function(i, x, a, threads)
    if i % (a.s + 1) == 0 and i // (a.s + 1) < threads then return x(i) end
  end},
  {name = "looping", lag = unshifted, term = function(i, x, _, threads)
    if threads > 0 then return x(i) end
  end},
  {name = "planar", lag = unshifted, term = function(i, x, a, threads)
    local width = 32 - 8 * a.s
    if i % width < threads and i // width < rounded_up(a.rows, a.height) then return x(i) end
  end},
  {name = "neighbour", term = function(i, x, a, threads)
    if i < threads then return i % a.block > 0 and x(i - 1) or 0 end
  end},
  {name = "tiled", lag = unshifted, term = function(i, x, a, threads)
    local opposite = i + a.block - 1 - 2 * (i % a.block)
    if i < threads then return opposite < a.n and x(opposite) or 0 end
  end},
  {name = "leaving", lag = unshifted, term = function(i, x, a, threads)
    if i < threads then return x(i - i % a.block + i % a.block // 2) end
  end},
  {name = "binning", bins = 7, term = function(i, x, _, threads)
    if i < threads then return x(i) end
  end},
  {name = "indirect", term = function(i, x, a, threads)
    if i < threads then return x(x(i) % a.n) end
  end},
}

local palette

local launches = {weight = 0, weights = {merged = 60}, settable = {"s", "s", "a", "x", "y"}}

-- Each set of kernels that is merged costs a compilation, so a program has only three.
function launches.begin_program() palette = {kernels[1], pick(kernels), pick(kernels)} end

-- Choosing

local function some_block() return one_in(3) and 64 or 32 end

local function some_size(scope, count)
  if scope.numbers and one_in(6) then
    return {param = pick(scope.numbers), times = -pick {1, 16}, plus = count}
  end
  return one_in(4) and random(count) or count
end

local function new_run(scope)
  local count = pick {128, 128, 128, 100, 96, 64}
  return {n = some_size(scope, count), block = some_block(), kernel = pick(palette),
    x = operands.view(scope, count), y = operands.view(scope, count)}
end

local function nudged(view)
  local size = view.storage and #view.storage.cells or operands.PARAM_SIZE
  if type(view.first) ~= "number" then return view end
  local first = math.max(1, math.min(view.first + pick {-1, 1, 2, 32}, size - view.count + 1))
  return {storage = view.storage, param = view.param, first = first, count = view.count}
end

local function continued(scope, run)
  local other = operands.view(scope, run.y.count)
  local x, y = table.unpack(pick {{run.x, run.y}, {run.x, run.y}, {run.y, run.x}, {run.y, run.x},
    {run.y, other}, {run.y, other}, {other, run.y}, {run.y, run.y}, {run.x, other}})
  return {
    n = one_in(10) and some_size(scope, y.count) or run.n,
    block = one_in(10) and some_block() or run.block,
    kernel = one_in(2) and pick(palette) or run.kernel,
    x = one_in(12) and nudged(x) or x,
    y = one_in(12) and nudged(y) or y,
  }
end

-- Mostly a thread for each element, which in the plane is the same thread if the block is wide.
local function add_shape(args, run)
  args.threads, args.rows, args.block, args.height = run.n, 1, run.block, 1
  if run.kernel.name == "planar" then
    args.block = pick {32, 32, 16, 8}
    args.threads, args.rows, args.height = 32, (run.y.count + 31) // 32, run.block // args.block
  elseif one_in(run.kernel.name == "looping" and 2 or 10) then
    args.threads = pick {32, 64, 64, 96, 192}
  end
end

function launches.choose(scope)
  local run = scope.run and not one_in(6) and continued(scope, scope.run) or new_run(scope)
  local args = {n = run.n, a = operands.number(scope), x = run.x, y = run.y}
  args.s = one_in(3) and 0 or operands.small(scope)
  add_shape(args, run)
  scope.run = run
  return {variant = run.kernel, args = args}
end

-- Meaning

function launches.valid(op, a)
  local kernel = op.variant
  if a.n > math.min(a.x.count, a.y.count) then return false end
  if kernel.name ~= "planar" and a.rows * a.height > 1 then return false end
  return not operands.overlap(a.x, a.y) or kernel.lag and a.y.first - a.x.first == kernel.lag(a)
end

function launches.issue(op, a)
  return module:kernel(op.variant.name) {threads = {a.threads, a.rows}, block = {a.block, a.height}}
    (a.n, a.s, a.a, a.x, a.y)
end

function launches.apply(op, a)
  local from, first, to = a.x.storage.cells, a.x.first, a.y.storage.cells
  local function x(i) return from[first + i] end
  local threads, term, bins = rounded_up(a.threads, a.block), op.variant.term, op.variant.bins
  local terms = {}
  for i = 0, a.n - 1 do terms[i] = term(i, x, a, threads) or false end
  for i = 0, a.n - 1 do
    local at = a.y.first + (bins and i % bins or i)
    if terms[i] then to[at] = to[at] * (bins and 1 or 3) + terms[i] + a.a & 0xffffffff end
  end
end

-- Edits. Each changes the operation, and gives a function that does the same to its node.

launches.edits = {
  function(op)
    op.variant = pick(palette)
    return function(node) node.kernel = module:kernel(op.variant.name) end
  end,
  function(op)
    op.args.n = some_size({}, op.args.y.count)
    return function(node) node:set {n = op.args.n} end
  end,
  function(op)
    op.args.block = op.args.height > 1 and pick {8, 16, 32} or pick {32, 64}
    return function(node) node:configure {block = {op.args.block, op.args.height}} end
  end,
  function(op)
    local args = op.args
    args.threads, args.rows = pick {0, 32, 64, 96, 128, 192}, random(args.rows)
    return function(node) node:configure {threads = {args.threads, args.rows}} end
  end,
}

return launches
