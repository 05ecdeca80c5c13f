-- The workloads of cases/arrays.lua, with each element of their answers worked out in Lua.
local case = require "case"
local probe = require "probe"

local function sawtooth(i) return i % 251 / 256 end

---The sum of f over `count` elements of the sawtooth, `step` apart.
local function sum(first, step, count, f)
  local total = 0
  for k = 0, count - 1 do total = total + f(sawtooth(first + k * step)) end
  return total
end

local function itself(x) return x end

-- Each takes the input's sizes, and gives the output's length and its `i`th element.
local answers = {}

function answers.softmax(rows, columns)
  return rows * columns, function(i)
    return math.exp(sawtooth(i)) / sum(i - i % columns, 1, columns, math.exp)
  end
end

function answers.layer_norm(rows, columns)
  return rows * columns, function(i)
    local column = i % columns
    local mean = sum(i - column, 1, columns, itself) / columns
    local variance = sum(i - column, 1, columns, function(x) return (x - mean) ^ 2 end) / columns
    return (sawtooth(i) - mean) / math.sqrt(variance + 1e-5) * sawtooth(column) + column % 127 / 128
  end
end

function answers.column_sums(rows, columns)
  return columns, function(i) return sum(i, columns, rows, itself) end
end

function answers.row_sums(rows, columns)
  return rows, function(i) return sum(i * columns, 1, columns, itself) end
end

function answers.transpose(rows, columns)
  return rows * columns, function(i) return sawtooth(i % rows * columns + i // rows) end
end

function answers.stencil(rows, columns)
  return (rows - 2) * (columns - 2), function(i)
    local at = (i // (columns - 2) + 1) * columns + i % (columns - 2) + 1
    return 4 * sawtooth(at) - sum(at - columns, 2 * columns, 2, itself) - sum(at - 1, 2, 2, itself)
  end
end

function answers.gather(rows, columns)
  return rows * columns, function(i)
    return sawtooth(i // columns * 10007 % rows * columns + i % columns)
  end
end

---@return bench.Case[]
local function lineup(name, numbers)
  local cases = {case("gpugraph", "arrays." .. name, numbers)}
  for _, peer in ipairs {"CuPy", "PyTorch", "JAX"} do
    cases[#cases + 1] = case(peer, name, numbers, {peer = peer})
  end
  return cases
end

---@return bench.Workload
local function matrix(title, name, rows, columns, passes)
  return {name = "arrays", unit = "us", rounds = 9, tolerance = 1e-5,
    expected = probe(answers[name](rows, columns)), cases = lineup(name, {rows, columns, passes}),
    targets = {{("%s, %d × %d"):format(title, rows, columns), to = "best peer", at_most = 1.05}}}
end

local function operator(burst)
  return {name = "arrays", unit = "us", rounds = 21, expected = 1024 * (1 + 2 * burst),
    cases = lineup("operator", {burst}),
    targets = {{"Host time of `x + y`, run at once", to = "PyTorch", at_most = 1}}}
end

local function cold_softmax(rows, columns)
  return {name = "arrays", unit = "s", rounds = 2, cold = true, expected = 1 / columns,
    cases = {case("gpugraph", "arrays.cold_softmax", {rows, columns})},
    targets = {{"The softmax's first replay, cache cold", at_most = 0.5}}}
end

local function network(batch, width)
  local function layers(label, count)
    return case(label, "arrays.network", {count, batch, width}, {expected = count})
  end
  return {name = "arrays", unit = "B", rounds = 1, cold = true, expected = 48,
    cases = {layers("gpugraph", 48), layers("4 layers", 4)},
    targets = {{"Temporary memory of 48 layers", to = "4 layers", at_most = 1}}}
end

---@param size fun(full: integer, small: integer): integer
---@return bench.Workload ...
return function(size)
  local rows, columns, side, passes = size(16384, 24), size(4096, 32), size(8192, 40), size(50, 2)
  return matrix("Softmax", "softmax", rows, columns, passes),
    matrix("Layer norm", "layer_norm", rows, columns, passes),
    matrix("Sums along the first axis", "column_sums", rows, columns, passes),
    matrix("Sums along the last axis", "row_sums", rows, columns, passes),
    matrix("Sums along the last axis", "row_sums", size(1 << 22, 100), 8, passes),
    matrix("Transposed copy", "transpose", rows, columns, passes),
    matrix("Five-point stencil", "stencil", side, side, passes),
    matrix("Gather of rows", "gather", size(65536, 24), size(1024, 32), passes),
    operator(size(500, 5)), cold_softmax(rows, columns), network(size(256, 4), size(1024, 8))
end
