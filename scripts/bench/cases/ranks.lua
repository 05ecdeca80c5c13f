-- Two ranks on the CPU, over shared memory. Each sample is a job of its own.
local paths = require "paths"

local ranks = {}

-- MPI keeps memory until the process ends, which a sanitized build would report.
local MPIRUN = [[ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mpirun -n 2 --allow-run-as-root \
  --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca plm isolated \
  --mca oob_tcp_if_include lo </dev/null ]]

---@param ... string|number the words of a command that prints a time and a result
local function job(...)
  local command = MPIRUN .. paths.command(...)
  return function()
    local output <close> = assert(io.popen(command))
    local seconds, result = output:read("n", "n")
    return assert(seconds, "the job printed no time"), result
  end
end

function ranks.ours(...) return job(paths.program, paths.source .. "/fresh/ranks.lua", ...) end

function ranks.from_c(...)
  local program = paths.built .. "/ranks"
  assert(os.execute(paths.command("mpicc", "-O3", paths.source .. "/ranks.c", "-o", program)))
  return job(program, ...)
end

return ranks
