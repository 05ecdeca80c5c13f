-- What the programs share.
local gpu = require "gpugraph"

local common = {on_gpu = gpu.device().name:find "^cuda" ~= nil}

local function text_of(value)
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for i, item in ipairs(value) do parts[i] = text_of(item) end
  return "{" .. table.concat(parts, ", ") .. "}"
end

local function agree(a, b, tolerance)
  if tolerance and type(a) == "number" and type(b) == "number" then
    return math.abs(a - b) <= tolerance * math.max(1, math.abs(b))
  end
  if type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for i = 1, math.max(#a, #b) do
    if not agree(a[i], b[i], tolerance) then return false end
  end
  return true
end

-- Compares values or nested lists. A buffer stands for its elements.
function common.same(actual, expected, tolerance)
  if type(actual) == "userdata" and type(expected) == "table" then actual = actual:totable() end
  if not agree(actual, expected, tolerance) then
    error(("expected %s, got %s"):format(text_of(expected), text_of(actual)), 2)
  end
end

-- The wording of a message may improve, so only the raising is checked.
function common.raises(fn, ...)
  if pcall(fn, ...) then error("expected an error, and there was none", 2) end
end

function common.has(text, word)
  if not text:find(word, 1, true) then error(("expected %q in: %s"):format(word, text), 2) end
end

function common.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function common.write(path, contents)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(contents))
  return path
end

-- One module serves most of the programs, since compiling takes most of their time.
function common.kernels()
  local module = gpu.module [[
    __global__ void axpy(int n, float a, const float *x, float *y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }
    __global__ void axmy(int n, float a, const float *x, float *y) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] -= a * x[i];
    }
    __global__ void add(float *y, float a) { y[threadIdx.x] += a; }
    __global__ void below(const float *x, float limit, bool *flag) { *flag = *x < limit; }]]
  local one = {grid = 1, block = 1}
  return {module = module, axpy = module:kernel "axpy", axmy = module:kernel "axmy",
    add = module:kernel "add" (one), below = module:kernel "below" (one)}
end

return common
