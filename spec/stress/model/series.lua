-- Runs random programs by seed, for the specs that do.
local gpu = require "gpugraph"
local run_program = require "spec.stress.model.program"

local series = {}

function series.setting(name, default)
  local text = os.getenv(name)
  return text and assert(math.tointeger(tonumber(text)), name .. " must be an integer") or default
end

-- The message of the first program that fails, if one does.
function series.first_failure(first, count, options)
  local streams = {gpu.stream(), gpu.stream()}
  for seed = first, first + count - 1 do
    local log = count == 1 and {} or nil
    local ok, message = xpcall(run_program, debug.traceback, seed, streams, log, options or {})
    if not ok then
      local name = options and options.theme == "merged" and "MERGED_PROGRAMS" or "PROGRAMS"
      return ("with GPUGRAPH_MODEL_SEED=%d GPUGRAPH_MODEL_%s=1:\n%s\n%s"):format(seed, name,
        table.concat(log or {}, "\n"), message)
    end
  end
end

return series
