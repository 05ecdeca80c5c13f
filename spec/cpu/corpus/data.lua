-- Inputs for the corpus, and the plain arithmetic that its references share.
local data = {}

-- {f(0), ..., f(n - 1)}: references count from 0, as their kernels do.
function data.list(n, f)
  local list = {}
  for i = 0, n - 1 do list[i + 1] = f(i) end
  return list
end

-- f(x, y) over a row-major grid.
function data.grid(width, height, f)
  return data.list(width * height, function(i) return f(i % width, i // width) end)
end

-- f(0) + ... + f(n - 1)
function data.sum(n, f)
  local sum = 0
  for i = 0, n - 1 do sum = sum + f(i) end
  return sum
end

function data.integers(n, low, high)
  return data.list(n, function() return math.random(low, high) end)
end

-- Between -1 and 1, and exact in float16 and every wider type.
function data.reals(n)
  return data.list(n, function() return math.random(-1024, 1024) / 1024 end)
end

function data.sorted(list)
  local copy = table.move(list, 1, #list, 1, {})
  table.sort(copy)
  return copy
end

function data.running_sums(list)
  local sum = 0
  return data.list(#list, function(i)
    sum = sum + list[i + 1]
    return sum
  end)
end

-- The product of an m by k matrix and a k by n one.
function data.product(a, b, m, n, k)
  return data.grid(n, m, function(column, row)
    return data.sum(k, function(i) return a[row * k + i + 1] * b[i * n + column + 1] end)
  end)
end

return data
