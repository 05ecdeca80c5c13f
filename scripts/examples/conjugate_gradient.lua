-- Solves Poisson's equation on an n x n grid by conjugate gradients. One replay does it all: the
-- device decides when to stop.
--   gpugraph conjugate_gradient.lua [n]
local gpu = require "gpugraph"

local n = math.tointeger(arg[1] or 256) or error "n must be a whole number"
local tolerance = 1e-8

local laplacian = gpu.kernel [=[
  __global__ void laplacian(int n, const double *u, double *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    int i = y * n + x;
    out[i] = 4 * u[i] - (x > 0 ? u[i - 1] : 0) - (x < n - 1 ? u[i + 1] : 0)
                      - (y > 0 ? u[i - n] : 0) - (y < n - 1 ? u[i + n] : 0);
  }]=] {threads = {n, n}}

local function grid() return gpu.empty({n, n}, "float64") end
local function scalar() return gpu.empty(1, "float64") end

local x, r, p, q = grid(), grid(), grid(), grid()
local rr, old_rr, pq = scalar(), scalar(), scalar()
local unsolved, iterations = gpu.empty(1, "bool"), gpu.empty(1, "int32")

local solve = gpu.graph(function()
  x:fill(0)
  r:fill(1) -- the right side
  p:copy_from(r)
  gpu.reduce("sum", "r * r", {r = r}, old_rr)
  gpu.while_(unsolved:fill(true), function()
    laplacian(n, p, q)
    gpu.reduce("sum", "p * q", {p = p, q = q}, pq)
    gpu.map("double step = old_rr / pq; x += step * p; r -= step * q",
      {x = x, r = r, p = p, q = q, old_rr = old_rr, pq = pq})
    gpu.reduce("sum", "r * r", {r = r}, rr)
    gpu.map("p = r + rr / old_rr * p", {p = p, r = r, rr = rr, old_rr = old_rr})
    gpu.map("old_rr = rr; unsolved = rr > goal",
      {old_rr = old_rr, rr = rr, unsolved = unsolved, goal = (tolerance * n) ^ 2})
  end, {max = 10 * n, count = iterations})
end)
solve:replay()

laplacian(n, x, q)
local residual = math.sqrt(gpu.reduce("sum", "(1 - q) * (1 - q)", {q = q}):item()) / n
local middle = x:get(n // 2 + 1, n // 2 + 1)
print(("%d iterations, residual %.1e, middle %.6f"):format(iterations[1], residual, middle))

assert(residual < 2 * tolerance, "the solution does not satisfy the equation")
print(("The result is right, on %s (%s)."):format(x.device.name, x.device.model))
