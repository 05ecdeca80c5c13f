local support = require "spec.support"

local function errors_of(line)
  return support.gpugraph({"-d", "cpu"}, {stdin = "b = gpu.zeros {2, 3}\n" .. line}).stderr
end

describe("the REPL", function()
  local habits = {
    {"b[1, 2]", "a view is b[{"},
    {"b[1:2]", "a view is b[{"},
    {"b[:, 1]", "a view is b[{"},
    {"b[::2]", "a view is b[{"},
    {"b:sum(axis=1)", "options go in a table"},
    {"b:sum(1, keepdims=true)", "options go in a table"},
    {"b @ b", "a:matmul(b)"},
    {"b ** 2", "x ^ y"},
    {"b += 1", "x:assign(x + y)"},
    {"b < b", "x:lt(y)"},
    {"0 <= b", "x:lt(y)"},
    {"b[b]", "b:take(indices)"},
    {"b.T", "transpose"},
    {"b.ndim", "#b.shape"},
    {"b:flatten()", "reshape {-1}"},
    {"b:sum {axis = 0}", "count from 1"},
    {"gpu.softmax(b)", "b:softmax()"},
  }
  for _, habit in ipairs(habits) do
    it("has a hint for " .. habit[1], function()
      support.contains(errors_of(habit[1]), "stdin:2:", habit[2])
    end)
  end

  for _, line in ipairs {"b[1],, 2", "s = 'b[1, 2]' ,, 2", "gpu.nonesuch", "1 < {}", "x = = 1"} do
    it("has no hint for " .. line, function()
      assert.matches("^stdin:2:[^\n]*\n$", errors_of(line))
    end)
  end
end)
