-- What the specs of the numerical libraries share.
local assert = require "luassert"
local gpu = require "gpugraph"
local hosts = require "spec.support.hosts"
local support = require "spec.support"

local libraries = {}

-- Skips the spec if `fn` needs a library that this machine lacks.
function libraries.needs(fn)
  local ok, message = pcall(fn)
  if not ok and message:find " needs .*install" then support.skip(message) end
  assert(ok, message)
end

-- Numbers from -1 to 1, or whole ones from -9 to 9. It compiles nothing. A square matrix gets
-- `diagonal` added to that.
function libraries.noise(shape, dtype, diagonal)
  shape, dtype = type(shape) == "table" and shape or {shape}, dtype or "float32"
  local count, elements, n = 1, {}, shape[#shape]
  for _, size in ipairs(shape) do count = count * size end
  for i = 0, count - 1 do
    local x = dtype:find "int" and math.random(-9, 9) or 2 * math.random() - 1
    if diagonal and i % n == i // n % n then x = x + diagonal end
    elements[i + 1] = dtype:find "complex" and {x, 2 * math.random() - 1} or x
  end
  return gpu.buffer(elements, dtype):reshape(shape)
end

-- A case is {python, dtype, fn, operands by name}, where `fn` takes the case. Each must give what
-- the Python does, leave its operands alone, and give the same bits in a loop, also one that has
-- been saved and loaded.
function libraries.agree(cases)
  local python = hosts.python_with "scipy"
  if not python then support.skip "it needs SciPy" end
  local folder, lines, results, before = support.temp_dir(), {}, {}, {}
  for i, case in ipairs(cases) do
    for name, operand in pairs(case) do
      if type(name) == "string" then
        before[operand] = operand:save(("%s/%d.%s.npy"):format(folder, i, name)):bytes()
      end
    end
    results[i] = case[3](case):save(("%s/%d.npy"):format(folder, i))
    assert.is_true(results[i].is_contiguous, case[1])
    lines[i] = ("%d\t%s\t%s\n"):format(i, case[2], case[1])
  end
  support.write_file(folder .. "/cases", table.concat(lines))
  assert.equal("checked\n",
    support.output_of(support.execute {python, "spec/libraries/scipy_oracle.py", folder}))

  local looped, passes = {}, gpu.zeros(1, "int32")
  for i, result in ipairs(results) do looped["r" .. i] = gpu.zeros(result.shape, result.dtype) end
  local g = gpu.graph(function()
    gpu.while_(gpu.full(1, 1), function()
      for i, case in ipairs(cases) do case[3](case, looped["r" .. i]) end
    end, {max = 2, count = passes})
  end)
  g:save(folder .. "/loop.gpugraph", {buffers = looped})
  local loaded = gpu.load(folder .. "/loop.gpugraph")
  for graph, outs in pairs {[g] = looped, [loaded] = loaded.buffers} do
    graph:replay()
    for i, case in ipairs(cases) do
      assert(results[i]:bytes() == outs["r" .. i]:bytes(), case[1])
    end
  end
  assert.equal(2, passes:item())
  for operand, bytes in pairs(before) do assert(operand:bytes() == bytes, "an operand changed") end
end

-- Asserts that a buffer holds a nested table's values, give or take rounding.
function libraries.near(buffer, expected)
  local function round(value)
    if type(value) ~= "table" then return math.floor(value * 1e4 + 0.5) end
    local rounded = {}
    for i, element in ipairs(value) do rounded[i] = round(element) end
    return rounded
  end
  assert.same(round(expected), round(buffer:totable()))
end

return libraries
