-- What the cases share. A case sets itself up and returns a sampler. Each call of that resets the
-- data, does the timed work, and returns seconds per unit of work and a result to check.
local gpu = require "gpugraph"
local host = require "host"
local paths = require "paths"

local common = {SMALL = 1024, kernels = gpu.module_file(paths.source .. "/kernels.cu")}

-- These stand apart from map and reduce, whose results they check.
local tools = gpu.module [=[
  #define EACH(i) \
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
  __global__ void sawtooth(int n, int period, float step, float *y) {
    EACH(i) y[i] = i % period * step;
  }
  __global__ void total(int n, const float *x, double *sum) {
    double own = 0;
    EACH(i) own += x[i];
    atomicAdd(sum, own);
  }]=]

local function strided(name, buffer)
  return tools:kernel(name) {threads = math.min(#buffer, 1 << 17)}
end

---Exact, for the values that the cases give.
---@param buffer gpugraph.Buffer
---@return number
function common.total(buffer)
  local sum <close> = gpu.zeros(1, "float64")
  strided("total", buffer)(#buffer, buffer, sum)
  return sum:item()
end

---@param x gpugraph.Buffer
---@param y gpugraph.Buffer?
function common.sawteeth(x, y)
  strided("sawtooth", x)(#x, 251, 1 / 256, x)
  if y then strided("sawtooth", y)(#y, 127, 1 / 128, y) end
  return x, y
end

---The operands of a saxpy, which adds `a` to each element of y.
function common.small_pair() return gpu.full(common.SMALL, 1), gpu.zeros(common.SMALL) end

---Times `work` from an idle device until it returns.
---@param work function
---@return number seconds
function common.seconds(work)
  gpu.sync()
  local start = host.now()
  work()
  return host.now() - start
end

---A sampler of work that adds to `y`, `times` times over.
---@param y gpugraph.Buffer
---@param times integer
---@param work function
---@param finish function? waits for the work, after the clock has stopped
function common.accumulating(y, times, work, finish)
  return function()
    y:fill(0)
    local seconds = common.seconds(work)
    if finish then finish() end
    return seconds / times, common.total(y)
  end
end

---The vectors of conjugate gradient, and a function that resets them for a right side of 1.
---@param n integer
function common.poisson(n)
  local v = {}
  for name in ("xrpq"):gmatch "." do v[name] = gpu.zeros({n, n}, "float64") end
  return v, function()
    v.x:fill(0)
    v.r:fill(1)
    v.p:fill(1)
  end
end

---Runs a command to its end.
---@param command string
---@return number seconds until its first line
---@return string line
function common.first_line(command)
  local start = host.now()
  local process = assert(io.popen(command))
  local line = process:read()
  local seconds = host.now() - start
  assert(process:close() and line, "this failed: " .. command)
  return seconds, line
end

---A sampler of a script in fresh/, which times itself, in a process with no cache to read.
---@param script string
---@param ... integer|string
function common.cold(script, ...)
  local command = paths.command(paths.program, paths.source .. "/fresh/" .. script, ...)
  return function()
    local _, line = common.first_line(
      'CUDA_CACHE_DISABLE=1 GPUGRAPH_CACHE=$(mktemp -d "$BENCH_FOLDER/cache.XXXXXX") ' .. command)
    local seconds, result = line:match "(%S+)%s+(%S+)"
    return tonumber(seconds), tonumber(result)
  end
end

return common
