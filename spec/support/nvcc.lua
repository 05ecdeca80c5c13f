-- Loads sources that nvcc is said to accept. With GPUGRAPH_SPEC_NVCC set, nvcc itself is asked too,
-- which takes seconds for each source.
local gpu = require "gpugraph"
local support = require "spec.support"

local nvcc = {}

---@param path string
---@param options? table
function nvcc.ask(path, options)
  if not os.getenv "GPUGRAPH_SPEC_NVCC" then return end
  local words = {"nvcc", "-c", "-rdc=true", "-arch=sm_90", "--expt-relaxed-constexpr", "-o",
    support.temp_dir() .. "/o", path}
  for _, folder in ipairs(options and options.include or {}) do
    words[#words + 1] = "-I" .. folder
  end
  local result = support.execute(words)
  assert(result.status == 0, result.stderr)
end

---@param source string
---@param options? table
---@return gpugraph.Module
function nvcc.load(source, options)
  nvcc.ask(support.write_file(support.temp_dir() .. "/source.cu", source), options)
  return gpu.module(source, options)
end

return nvcc
