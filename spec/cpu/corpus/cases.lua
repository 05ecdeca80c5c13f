-- For each file of the corpus, its cases. A case takes the module, runs kernels on the current
-- device, and returns their output and what Lua makes of the same input.
local gpu = require "gpugraph"
local data = require "spec.cpu.corpus.data"

local list, grid, sum, integers, reals = data.list, data.grid, data.sum, data.integers, data.reals

local function ints(values) return gpu.buffer(values, "int32") end
local function bytes(values) return gpu.buffer(values, "uint8") end
local function doubles(values) return gpu.buffer(values, "float64") end
local floats = gpu.buffer

local function total(values) return sum(#values, function(i) return values[i + 1] end) end

local reduce = {}

function reduce.interleaved(mod)
  local x, out = integers(1000, -99, 99), gpu.zeros(8, "int32")
  mod:kernel "reduceInterleaved" {grid = 8, block = 128, shared = 512} (ints(x), out, #x)
  return out, list(8, function(block)
    return sum(128, function(i) return x[block * 128 + i + 1] or 0 end)
  end)
end

function reduce.unrolled(mod)
  local x, out = reals(3000), gpu.zeros(1, "float64")
  local unrolled = mod:kernel "reduceUnrolled<double, 256>"
  unrolled {grid = 1, block = 256, shared = 2048} (doubles(x), out, #x)
  return out, {total(x)}
end

function reduce.atomic(mod)
  local x, out = reals(5000), gpu.zeros(1)
  mod:kernel "reduceAtomic" {grid = 6, block = 128} (floats(x), out, #x)
  return out, {total(x)}
end

function reduce.single_pass(mod)
  local x, out = integers(5000, -99, 99), gpu.zeros(1, "int32")
  mod:kernel "reduceSinglePass" {grid = 12, block = 64} (ints(x), gpu.empty(12, "int32"), out, #x)
  return out, {total(x)}
end

function reduce.argmax(mod)
  local x, out = integers(7 * 150, 0, 50), gpu.zeros(7, "int32")
  mod:kernel "rowArgmax" {grid = 7, block = 64} (floats(x), out, 150)
  return out, list(7, function(row)
    local best = 0
    for c = 1, 149 do
      if x[row * 150 + c + 1] > x[row * 150 + best + 1] then best = c end
    end
    return best
  end)
end

function reduce.dot(mod)
  local a, b, out = reals(2000), reals(2000), gpu.zeros(1, "float64")
  mod:kernel "dotProduct" {grid = 3, block = 96} (doubles(a), doubles(b), out, #a)
  return out, data.product(a, b, 1, 1, #a)
end

local scan = {}

function scan.hillis_steele(mod)
  local x, out = integers(200, -9, 9), gpu.zeros(200, "int32")
  mod:kernel "scan_hillis_steele" {grid = 1, block = 200, shared = 1600} (out, ints(x), #x)
  return out, data.running_sums(x)
end

function scan.blelloch(mod)
  local x, out = integers(256, -9, 9), gpu.zeros(256, "int32")
  mod:kernel "scan_blelloch" {grid = 1, block = 128} (out, ints(x))
  return out, table.move(data.running_sums(x), 1, 255, 2, {0})
end

function scan.three_passes(mod)
  local x = integers(3000, 0, 1 << 40)
  local out, totals = gpu.buffer(x, "int64"), gpu.empty(24, "int64")
  mod:kernel "scan_blocks" {grid = 24, block = 128} (out, totals, #x)
  mod:kernel "scan_blocks" {grid = 1, block = 32} (totals, gpu.null, 24)
  mod:kernel "add_block_offsets" {grid = 24, block = 128} (out, totals, #x)
  return out, data.running_sums(x)
end

function scan.compaction(mod)
  local x, out, count = integers(700, -5, 5), gpu.zeros(700, "int32"), gpu.zeros(1, "int32")
  mod:kernel "compact_positive" {grid = 1, block = 128} (ints(x), out, count, #x)
  local kept = {}
  for _, value in ipairs(x) do kept[#kept + 1] = value > 0 and value or nil end
  return out:narrow(1, count:item()), kept
end

local histogram = {}

for kernel, lanes in pairs {histo_global = 1, histo_private = 4, histo_aggregated = 1} do
  histogram[kernel] = function(mod)
    local x, out = integers(2004, 0, 255), gpu.zeros(256, "uint32")
    mod:kernel(kernel) {threads = #x // (lanes * lanes), block = 64} (bytes(x), #x // lanes, out)
    local counts = list(256, function() return 0 end)
    for _, byte in ipairs(x) do counts[byte + 1] = counts[byte + 1] + 1 end
    return out, counts
  end
end

function histogram.maxima(mod)
  local keys, values, out = integers(500, 0, 255), reals(500), gpu.full(16, -2)
  mod:kernel "bin_maxima" {threads = 500} (bytes(keys), floats(values), 500, out)
  local maxima = list(16, function() return -2 end)
  for i, key in ipairs(keys) do
    maxima[key // 16 + 1] = math.max(maxima[key // 16 + 1], values[i])
  end
  return out, maxima
end

local sort = {}

function sort.bitonic_shared(mod)
  local x = integers(256, -999, 999)
  local out = ints(x)
  mod:kernel "sorting::bitonicShared" {threads = 256} (out)
  return out, data.sorted(x)
end

function sort.bitonic_graph(mod)
  local x = integers(1024, -999, 999)
  local out, step = ints(x), mod:kernel "sorting::bitonicStep" {threads = #x}
  local network <close> = gpu.graph(function()
    for k = 1, 10 do
      for j = k - 1, 0, -1 do step(out, 1 << j, 1 << k) end
    end
  end)
  network:replay()
  return out, data.sorted(x)
end

function sort.odd_even(mod)
  local x = integers(101, -999, 999)
  local out = ints(x)
  mod:kernel "sorting::oddEven" {grid = 1, block = 50, shared = 404} (out, #x)
  return out, data.sorted(x)
end

function sort.rank(mod)
  local x, out = integers(300, 0, 99), gpu.zeros(300, "int32")
  mod:kernel "sorting::rankSort" {threads = #x} (ints(x), out, #x)
  return out, data.sorted(x)
end

function sort.merge(mod)
  local a, b = data.sorted(integers(300, 0, 200)), data.sorted(integers(177, 0, 250))
  local out = gpu.zeros(#a + #b, "int32")
  mod:kernel "sorting::mergePath" {threads = #out} (ints(a), #a, ints(b), #b, out)
  return out, data.sorted(table.move(b, 1, #b, #a + 1, a))
end

function sort.radix(mod)
  local x = integers(256, 0, 4095)
  local out = gpu.buffer(x, "uint32")
  mod:kernel "sorting::radixBlock" {threads = 256} (out, 12)
  return out, data.sorted(x)
end

local transpose = {}

local function transposed(x, width, height)
  return grid(height, width, function(row, column) return x[row * width + column + 1] end)
end

for kernel, config in pairs {
  transposeNaive = {threads = {70, 45}}, transposeTiled = {grid = {3, 2}, block = {32, 8}},
} do
  transpose[kernel] = function(mod)
    local x, out = reals(70 * 45), gpu.zeros(70 * 45)
    mod:kernel(kernel)(config)(out, floats(x), 70, 45)
    return out, transposed(x, 70, 45)
  end
end

function transpose.planes(mod)
  local x, out = reals(300), gpu.zeros(300)
  mod:kernel "splitPlanes" {threads = 100} (out, floats(x), 100)
  return out, transposed(x, 3, 100)
end

local stencil = {}
local NX, NY = 37, 21

-- A function that reads an NX by NY grid, and gives 0 outside it.
local function reader(values)
  return function(x, y) return x >= 0 and x < NX and values[y * NX + x + 1] or 0 end
end

-- The sum of f(dx, dy) over a square around the origin.
local function around(radius, f)
  local side = 2 * radius + 1
  return sum(side * side, function(i) return f(i % side - radius, i // side - radius) end)
end

function stencil.halo(mod)
  local x, out = integers(262, -99, 99), gpu.zeros(256, "int32")
  mod:kernel "stencil_1d" {grid = 4, block = 64} (ints(x), out)
  return out, list(256, function(i) return sum(7, function(j) return x[i + j + 1] end) end)
end

function stencil.heat(mod)
  local u = reals(NX * NY)
  local now, later = doubles(u), gpu.empty(#u, "float64")
  for _ = 1, 5 do
    mod:kernel "heat_step" {threads = {NX, NY}} (now, later, NX, NY, 0.2)
    now, later = later, now
    local at = reader(u)
    u = grid(NX, NY, function(x, y)
      if x % (NX - 1) == 0 or y % (NY - 1) == 0 then return at(x, y) end
      return 0.2 * (at(x, y) + at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1))
    end)
  end
  return now, u
end

function stencil.convolution(mod)
  local image, mask, out = reals(NX * NY), reals(25), gpu.zeros(NX * NY)
  mod:global "c_mask":copy_from(mask)
  mod:kernel "convolve_5x5" {threads = {NX, NY}} (floats(image), out, NX, NY)
  local at = reader(image)
  return out, grid(NX, NY, function(x, y)
    return around(2, function(dx, dy) return mask[dy * 5 + dx + 13] * at(x + dx, y + dy) end)
  end)
end

function stencil.life(mod)
  local cells, out = integers(NX * NY, 0, 1), gpu.zeros(NX * NY, "uint8")
  mod:kernel "life" {threads = {NX, NY}} (bytes(cells), out, NX, NY)
  local at = reader(cells)
  return out, grid(NX, NY, function(x, y)
    local alive = around(1, function(dx, dy) return at((x + dx) % NX, (y + dy) % NY) end)
    return alive == 3 and 1 or alive == 4 and at(x, y) or 0
  end)
end

function stencil.laplace(mod)
  local u, out = reals(11 * 9 * 6), gpu.zeros(11 * 9 * 6)
  mod:kernel "laplace_3d" {threads = {11, 9, 6}} (floats(u), out, {11, 9, 6})
  return out, list(#u, function(i)
    local result = -6 * u[i + 1]
    for stride, size in pairs {[1] = 11, [11] = 9, [99] = 6} do
      local position = i // stride % size
      if position > 0 then result = result + u[i + 1 - stride] end
      if position < size - 1 then result = result + u[i + 1 + stride] end
    end
    return result
  end)
end

function stencil.sobel(mod)
  local image, out = integers(NX * NY, 0, 255), gpu.zeros(NX * NY, "uint8")
  mod:kernel "sobel" {threads = {NX, NY}} (bytes(image), out, NX, NY)
  local function at(x, y)
    return image[math.min(math.max(y, 0), NY - 1) * NX + math.min(math.max(x, 0), NX - 1) + 1]
  end
  return out, grid(NX, NY, function(x, y)
    local gx = around(1, function(dx, dy) return dx * (2 - dy * dy) * at(x + dx, y + dy) end)
    local gy = around(1, function(dx, dy) return dy * (2 - dx * dx) * at(x + dx, y + dy) end)
    return math.min((math.abs(gx) + math.abs(gy)) // 4, 255)
  end)
end

local matmul = {}

for kernel, case in pairs {
  sgemm_naive = {19, 35, 27, "float32", {threads = {35, 19}}},
  ["sgemm_tiled<16>"] = {19, 35, 40, "float32", {threads = {35, 19}}},
  sgemm_registers = {64, 32, 24, "float32", {grid = {1, 2}, block = 64}},
  hgemm = {9, 20, 16, "float16", {threads = {10, 9}}},
} do
  matmul[kernel] = function(mod)
    local m, n, k, dtype, config = table.unpack(case)
    local a, b, c = reals(m * k), reals(k * n), gpu.zeros(m * n, dtype)
    mod:kernel(kernel)(config)(m, n, k, gpu.buffer(a, dtype), gpu.buffer(b, dtype), c)
    return c, data.product(a, b, m, n, k)
  end
end

function matmul.sgemv(mod)
  local a, x, y = reals(10 * 77), reals(77), gpu.zeros(10)
  mod:kernel "sgemv" {grid = 3, block = {32, 4}} (10, 77, floats(a), floats(x), y)
  return y, data.product(a, x, 10, 1, 77)
end

function matmul.igemv(mod)
  local a, x, y = integers(30 * 64, -128, 127), integers(64, -128, 127), gpu.zeros(30, "int32")
  mod:kernel "igemv" {threads = 30} (30, 64, gpu.buffer(a, "int8"), gpu.buffer(x, "int8"), y)
  return y, data.product(a, x, 30, 1, 64)
end

local layers = {}
local ROWS, C = 6, 100

-- Maps each element with f(value, mean, channel), where mean(g) averages g over the element's row.
local function by_rows(x, f)
  return grid(C, ROWS, function(channel, row)
    local function mean(g) return sum(C, function(i) return g(x[row * C + i + 1]) end) / C end
    return f(x[row * C + channel + 1], mean, channel)
  end)
end

local function softmax(value, mean) return math.exp(value) / (C * mean(math.exp)) end
local function square(value) return value * value end

function layers.softmax_block(mod)
  local x, out = reals(ROWS * C), gpu.zeros(ROWS * C)
  mod:kernel "softmax_block" {grid = ROWS, block = 64, shared = 256} (out, floats(x), C)
  return out, by_rows(x, softmax)
end

function layers.softmax_online(mod)
  local x, out = reals(ROWS * C), gpu.zeros(ROWS * C)
  mod:kernel "softmax_online" {threads = ROWS * 32, block = 128} (out, floats(x), ROWS, C)
  return out, by_rows(x, softmax)
end

function layers.layernorm(mod)
  local x, weight, bias, out = reals(ROWS * C), reals(C), reals(C), gpu.zeros(ROWS * C)
  mod:kernel "layernorm" {grid = ROWS, block = 64} (out, floats(x), floats(weight), floats(bias), C)
  return out, by_rows(x, function(value, mean, c)
    local centre = mean(tonumber)
    local deviation = math.sqrt(mean(square) - centre ^ 2 + 1e-5)
    return (value - centre) / deviation * weight[c + 1] + bias[c + 1]
  end)
end

function layers.rmsnorm(mod)
  local x, out = reals(ROWS * C), gpu.zeros(ROWS * C)
  mod:kernel "rmsnorm" {grid = ROWS, block = 64} (out, floats(x), C)
  return out, by_rows(x, function(value, mean) return value / math.sqrt(mean(square) + 1e-5) end)
end

function layers.gelu(mod)
  local x, out = reals(ROWS * C), gpu.zeros(ROWS * C)
  mod:kernel "gelu" {threads = #x} (out, floats(x), #x)
  return out, by_rows(x, function(value)
    return value / (1 + math.exp(-2 * math.sqrt(2 / math.pi) * (value + 0.044715 * value ^ 3)))
  end)
end

function layers.attention(mod)
  local q, k, v, out = reals(ROWS * C), reals(ROWS * C), reals(ROWS * C), gpu.zeros(ROWS * C)
  mod:kernel "causal_attention" {grid = ROWS, block = 64, shared = 4 * (C + ROWS)} (
    out, floats(q), floats(k), floats(v), C)
  local scores = data.product(q, transposed(k, C, ROWS), ROWS, ROWS, C)
  return out, grid(C, ROWS, function(c, t)
    local function weight(key) return math.exp(scores[t * ROWS + key + 1] / math.sqrt(C)) end
    local function weighted(key) return weight(key) * v[key * C + c + 1] end
    return sum(t + 1, weighted) / sum(t + 1, weight)
  end)
end

function layers.embedding(mod)
  local dout, tokens, out = reals(ROWS * C), integers(ROWS, 0, 2), gpu.zeros(3 * C)
  mod:kernel "embedding_backward" {threads = #dout} (out, floats(dout), ints(tokens), ROWS, C)
  local one_hot = grid(ROWS, 3, function(row, token) return tokens[row + 1] == token and 1 or 0 end)
  return out, data.product(one_hot, dout, 3, C, ROWS)
end

local nbody = {}

function nbody.accelerations(mod)
  local bodies, out = reals(4 * 100), gpu.zeros(3 * 100)
  for i = 4, #bodies, 4 do bodies[i] = math.abs(bodies[i]) / 64 end
  mod:kernel "accelerations" {threads = 100, block = 64, shared = 1024} (floats(bodies), out, 100)
  return out, grid(3, 100, function(axis, i)
    return sum(100, function(j)
      local function r(along) return bodies[4 * j + along + 1] - bodies[4 * i + along + 1] end
      return r(axis) * bodies[4 * j + 4] / (r(0) ^ 2 + r(1) ^ 2 + r(2) ^ 2 + 0.01) ^ 1.5
    end)
  end)
end

function nbody.kick(mod)
  local v, a = reals(150), reals(150)
  local out = floats(v)
  mod:kernel "kick" {threads = 50} (out, floats(a), string.pack("ffi4", 0.125, 0.75, 50))
  return out, list(150, function(i) return (v[i + 1] + a[i + 1] * 0.125) * 0.75 end)
end

local sparse = {}
local ORDER = 90

-- A random matrix with up to `width` entries in a row, a vector, and their product.
local function sparse_problem(width)
  local a = {starts = {0}, rows = {}, columns = {}, values = {}}
  local x, y = reals(ORDER), {}
  for row = 1, ORDER do
    y[row] = 0
    for _, value in ipairs(reals(math.random(0, width))) do
      local entry, column = #a.values + 1, math.random(ORDER)
      a.rows[entry], a.columns[entry], a.values[entry] = row - 1, column - 1, value
      y[row] = y[row] + value * x[column]
    end
    a.starts[row + 1] = #a.values
  end
  return a, doubles(x), y, gpu.zeros(ORDER, "float64")
end

for kernel, lanes in pairs {spmv_csr_scalar = 1, spmv_csr_vector = 8} do
  sparse[kernel] = function(mod)
    local a, x, y, out = sparse_problem(20)
    mod:kernel(kernel) {threads = ORDER * lanes} (
      ORDER, ints(a.starts), ints(a.columns), doubles(a.values), x, out)
    return out, y
  end
end

function sparse.ell(mod)
  local a, x, y, out = sparse_problem(6)
  local function padded(values)
    return grid(ORDER, 6, function(row, k)
      local entry = a.starts[row + 1] + k + 1
      return a.rows[entry] == row and values[entry] or -1
    end)
  end
  mod:kernel "spmv_ell" {threads = ORDER} (
    ORDER, 6, ints(padded(a.columns)), doubles(padded(a.values)), x, out)
  return out, y
end

function sparse.coo(mod)
  local a, x, y, out = sparse_problem(20)
  mod:kernel "spmv_coo" {threads = #a.values} (
    #a.values, ints(a.rows), ints(a.columns), doubles(a.values), x, out)
  return out, y
end

function sparse.breadth_first(mod)
  local a = sparse_problem(5)
  local depths = list(ORDER, function(vertex) return vertex < 3 and 0 or -1 end)
  local out, changed, level = ints(depths), gpu.zeros(1, "bool"), 0
  repeat
    mod:kernel "bfs_level" {threads = ORDER} (
      ORDER, ints(a.starts), ints(a.columns), out, level, changed:fill(false))
    level = level + 1
  until not changed:item()
  for depth = 0, ORDER do
    for entry, from in ipairs(a.rows) do
      local to = a.columns[entry] + 1
      if depths[from + 1] == depth and depths[to] < 0 then depths[to] = depth + 1 end
    end
  end
  return out, depths
end

return {
  reduce = reduce, scan = scan, histogram = histogram, sort = sort, transpose = transpose,
  stencil = stencil, matmul = matmul, layers = layers, nbody = nbody, sparse = sparse,
}
