-- Starts real ranks on this machine, through Open MPI's launcher.
local support = require "spec.support"

local ranks = {}

-- Ranks talk over shared memory and loopback alone. They may be root's, and more than the cores, so
-- they yield while they wait. MPI keeps memory until the process ends.
local settings = {
  OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1,
  OMPI_MCA_rmaps_base_oversubscribe = 1, OMPI_MCA_hwloc_base_binding_policy = "none",
  OMPI_MCA_mpi_yield_when_idle = 1, OMPI_MCA_pml = "ob1", OMPI_MCA_btl = "self,vader",
  OMPI_MCA_btl_vader_single_copy_mechanism = "none", OMPI_MCA_oob_tcp_if_include = "lo",
  OMPI_MCA_plm = "isolated", OMPI_MCA_odls_base_sigkill_timeout = 0,
  NCCL_SOCKET_IFNAME = "lo", NCCL_IB_DISABLE = 1, NCCL_RAS_ENABLE = 0,
  GPUGRAPH_CPU_THREADS = 1, GPUGRAPH_CROSS_COMPILE = false,
  ASAN_OPTIONS = support.may_leak.ASAN_OPTIONS,
}

-- NCCL lets ranks share a GPU only if it takes them to be on different hosts.
local as_own_host = {"sh", "-c", 'NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec "$@"', "sh"}

-- As support.execute, on so many ranks.
function ranks.execute(count, words, env)
  local all = {}
  for name, value in pairs(settings) do all[name] = value end
  for name, value in pairs(env or {}) do all[name] = value end
  local command = {"mpirun", "-n", count, table.unpack(as_own_host)}
  table.move(words, 1, #words, #command + 1, command)
  local limit = support.backend == "cuda" and 60 or 200
  return support.execute(command, {env = all, timeout = limit})
end

-- Runs the gpugraph program with a list of arguments.
function ranks.gpugraph(count, arguments, env)
  return ranks.execute(count, {support.build .. "/gpugraph", table.unpack(arguments)}, env)
end

-- Runs Lua code, in which `gpu`, `world` and `rank` are set.
function ranks.run(count, code, env)
  return ranks.gpugraph(count, {"-e", "world = gpu.world() rank = world.rank", "-e", code}, env)
end

-- Runs a scenario of spec/host/hosts/mpi_host.c. By default its MPI has just enough support for
-- threads to let collectives stay queued.
function ranks.host(scenario, threads)
  threads = threads or support.backend == "cpu" and "multiple" or "single"
  return ranks.execute(2, {support.build .. "/spec/host/hosts/mpi-host", scenario, threads})
end

-- The sizes to try. Ranks that share a GPU take turns, and so are slow.
ranks.counts = support.backend == "cuda" and {1, 2} or {1, 2, 3, 4}

return ranks
