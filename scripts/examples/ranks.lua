-- Solves Poisson's equation on an n x n grid by conjugate gradients, with a block of rows on each
-- rank. One replay does it all, and each halo exchange runs beside the work on the interior.
--   mpirun -n 4 gpugraph ranks.lua [n]
local gpu = require "gpugraph"

local world = gpu.world()
local n = math.tointeger(arg[1] or 256) or error "n must be a whole number"
assert(n >= world.size, "there are more ranks than rows")
local tolerance = 1e-8

local first = n * world.rank // world.size -- how many rows the ranks above have
local rows = n * (world.rank + 1) // world.size - first
local above = world.rank > 0 and world.rank - 1
local below = world.rank < world.size - 1 and world.rank + 1

-- `u` has one more row than `out` on either side.
local stencil = gpu.kernel [=[
  __global__ void laplacian(int n, int rows, const double *u, double *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= rows) return;
    int i = (y + 1) * n + x;
    out[i - n] = 4 * u[i] - (x > 0 ? u[i - 1] : 0) - (x < n - 1 ? u[i + 1] : 0)
                          - u[i - n] - u[i + n];
  }]=]

local function block(count) return gpu.zeros({count, n}, "float64") end
local function scalar() return gpu.empty(1, "float64") end

-- The first and last rows of `haloed` are the neighbours', and stay 0 at the edge of the grid.
local haloed = block(rows + 2)
local x, r, p, q = block(rows), block(rows), haloed:narrow(2, rows), block(rows)
local rr, old_rr, pq = scalar(), scalar(), scalar()
local unsolved, iterations = gpu.empty(1, "bool"), gpu.empty(1, "int32")

local function laplacian_of_rows(row, count)
  stencil {threads = {n, count}} (n, count, haloed:narrow(row, count + 2), q:narrow(row, count))
end

-- q = A p. The interior reads no halo, so it has no edge from the exchanges.
local function laplacian()
  world:sendrecv(p:at(1), above, haloed:at(-1), below)
  world:sendrecv(p:at(-1), below, haloed:at(1), above)
  if rows > 2 then laplacian_of_rows(2, rows - 2) end
  laplacian_of_rows(1, 1)
  if rows > 1 then laplacian_of_rows(rows, 1) end
end

local function dot(a, b, out)
  gpu.reduce("sum", "a * b", {a = a, b = b}, out)
  return world:allreduce(out)
end

local solve = gpu.graph(function()
  x:fill(0)
  r:fill(1) -- the right side
  p:copy_from(r)
  dot(r, r, old_rr)
  gpu.while_(unsolved:fill(true), function()
    laplacian()
    dot(p, q, pq)
    gpu.map("double step = old_rr / pq; x += step * p; r -= step * q",
      {x = x, r = r, p = p, q = q, old_rr = old_rr, pq = pq})
    dot(r, r, rr) -- the same on every rank, and so is the flag
    gpu.map("p = r + rr / old_rr * p", {p = p, r = r, rr = rr, old_rr = old_rr})
    gpu.map("old_rr = rr; unsolved = rr > goal",
      {old_rr = old_rr, rr = rr, unsolved = unsolved, goal = (tolerance * n) ^ 2})
  end, {max = 10 * n, count = iterations})
end)
solve:replay()

p:copy_from(x)
laplacian()
r:assign(1 - q)
local residual = math.sqrt(dot(r, r, rr):item()) / n
local row = n // 2 + 1 - first
local middle = scalar():fill(row >= 1 and row <= rows and x:get(row, n // 2 + 1) or 0)
middle = world:allreduce(middle):item()

assert(residual < 2 * tolerance, "the solution does not satisfy the equation")
if world.rank == 0 then
  print(("%d iterations, residual %.1e, middle %.6f"):format(iterations[1], residual, middle))
  print(("The result is right, on %s (%s), with %d rank%s."):format(x.device.name, x.device.model,
    world.size, world.size == 1 and "" or "s"))
end
