-- Solves a sparse system by conjugate gradients, with the diagonal as preconditioner. One replay
-- does it all: the device decides when to stop. The matrix must be symmetric and positive definite.
--   gpugraph sparse_solver.lua [matrix.mtx]
local gpu = require "gpugraph"

local tolerance = 1e-10

-- Heat flowing through a square plate whose conductivity varies a thousandfold, in Matrix Market's
-- format. A symmetric matrix lists only its lower triangle.
local function write_plate(path, side)
  local function link(x, y) return 1000 ^ ((x + y) / (2 * side)) end
  local file <close> = assert(io.open(path, "w"))
  local function entry(row, column, value)
    file:write(("%d %d %.17g\n"):format(row, column, value))
  end
  file:write "%%MatrixMarket matrix coordinate real symmetric\n"
  entry(side * side, side * side, 3 * side * side - 2 * side)
  for i = 1, side * side do
    local x, y = (i - 1) % side, (i - 1) // side
    entry(i, i, link(x - 0.5, y) + link(x + 0.5, y) + link(x, y - 0.5) + link(x, y + 0.5))
    if x > 0 then entry(i, i - 1, -link(x - 0.5, y)) end
    if y > 0 then entry(i, i - side, -link(x, y - 0.5)) end
  end
end

local function load_plate(side)
  local stem = os.tmpname()
  write_plate(stem .. ".mtx", side)
  local matrix = gpu.load(stem .. ".mtx")
  os.remove(stem .. ".mtx")
  os.remove(stem)
  return matrix
end

local a = arg[1] and gpu.load(arg[1], "float64") or load_plate(64)
local n = a.shape[1]
assert(tostring(a):find "^sparse" and n == a.shape[2], "the matrix must be sparse and square")

local diagonal = gpu.zeros(n, "float64")
gpu.map([=[for (long long k = offsets[i]; k < offsets[i + 1]; k++)
             if (columns[k] == i) diagonal = values[k];]=],
  {diagonal = diagonal, offsets = a.offsets, columns = a.columns, values = a.values})
assert(diagonal:min():item() > 0, "the matrix is not positive definite: see its diagonal")

local function dot(u, v) return (u * v):sum() end
local function vector() return gpu.empty(n, "float64") end

local b = a:matmul(gpu.full(n, 1, "float64")) -- so that the solution is all ones
local x, r, p, rz = vector(), vector(), vector(), gpu.empty(1, "float64")
local unsolved, iterations = gpu.empty(1, "bool"), gpu.empty(1, "int32")

local solve = gpu.graph(function()
  x:fill(0)
  p:assign(r:assign(b) / diagonal)
  rz:assign(dot(r, p))
  local goal = dot(b, b) * tolerance ^ 2
  gpu.while_(unsolved:fill(true), function()
    local q = a:matmul(p)
    local step = rz / dot(p, q)
    x:assign(x + step * p)
    local z = r:assign(r - step * q) / diagonal
    local next_rz = dot(r, z)
    unsolved:assign(dot(r, r):gt(goal))
    p:assign(z + next_rz / rz * p)
    rz:assign(next_rz)
  end, {max = 10 * n, count = iterations})
end)
solve:replay()

local rest = b - a:matmul(x)
local residual = math.sqrt(dot(rest, rest):item() / dot(b, b):item())
print(a)
print(("%d iterations, residual %.1e, largest error %.1e"):format(iterations[1], residual,
  (x - 1):abs():max():item()))
assert(residual < 100 * tolerance, "no convergence: is the matrix symmetric and positive definite?")
print(("The result is right, on %s (%s)."):format(x.device.name, x.device.model))
