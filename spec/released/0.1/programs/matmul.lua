-- Matrix products. The numbers are small and whole, so every precision gives the same.
local gpu = require "gpugraph"
local common = dofile((arg[0]:gsub("[^/]*$", "../common.lua")))
local same, raises = common.same, common.raises

for _, dtype in ipairs {"float16", "bfloat16", "float32", "float64"} do
  local m = gpu.buffer({{1, 2}, {3, 4}}, dtype)
  local product = gpu.matmul(m, m)
  same({product.dtype, product:totable()}, {dtype, {{7, 10}, {15, 22}}}, 1e-6)
end

local a, v, out = gpu.buffer {{1, 2}, {3, 4}}, gpu.buffer {1, 10}, gpu.full({2, 2}, 1)
same(gpu.matmul(a, v), {21, 43}, 1e-6)
same(gpu.matmul(v, a), {31, 42}, 1e-6)
same(gpu.matmul(v, v):item(), 101, 1e-6)
same(gpu.matmul(a, a, {transpose_a = true}), {{10, 14}, {14, 20}}, 1e-6)
same(gpu.matmul(a, a, {transpose_b = true, tf32 = true}), {{5, 11}, {11, 25}}, 1e-3)
same(gpu.matmul(gpu.buffer {{{1, 0}}, {{0, 2}}}, a), {{{1, 2}}, {{6, 8}}}, 1e-6)
assert(gpu.matmul(a, a, out, {alpha = 2, beta = 3}) == out)
same(out, {{17, 23}, {33, 47}}, 1e-6)
same(gpu.matmul(a, a, out:fill(0 / 0)), {{7, 10}, {15, 22}}, 1e-6)
raises(gpu.matmul, a, gpu.zeros {3, 2})

local made
local g = gpu.graph(function() made = gpu.matmul(a, v, {alpha = gpu.param("alpha", 1)}) end)
g:replay {alpha = 2}
same(made, {42, 86}, 1e-6)
local other = gpu.full(2, 1)
same(g.nodes[1].kind, "matmul")
g.nodes[1]:set {a = out, b = gpu.buffer {1, 0}, out = other, alpha = 1, beta = 1}
g:replay()
same(other, {8, 16}, 1e-6)
