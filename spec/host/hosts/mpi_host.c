/* A host that starts and ends MPI itself, and uses it between gpugraph's collectives. */
#include <mpi.h>
#include <stdio.h>

#include <lauxlib.h>
#include <lualib.h>

#include "gpugraph.h"

static void expect(int truth, const char *why) {
  if (truth) return;
  fprintf(stderr, "%s\n", why);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static const char script[] = "local gpu = require 'gpugraph'\n"
                             "local world, x = gpu.world(), gpu.full(1, 1, 'int32')\n"
                             "return x, gpu.graph(function()\n"
                             "  gpu.while_(x, function() world:allreduce(x) end, {max = 3})\n"
                             "  world:allreduce(x)\n"
                             "end)";

static void run_state(int size) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "gpugraph", luaopen_gpugraph, 0);
  int failed = luaL_dostring(L, script);
  expect(!failed, lua_tostring(L, -1));
  gg_buffer *x = gg_lua_tobuffer(L, -2);
  gg_graph *graph = gg_lua_tograph(L, -1);
  lua_close(L);
  expect(gg_graph_replay(graph, NULL) == GG_OK, gg_last_error());
  int ranks = 1, value = 0;
  MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(gg_buffer_read(x, 0, &value, sizeof value) == GG_OK, gg_last_error());
  expect(ranks == size && value == size * size * size * size, "the sums are wrong");
  gg_graph_release(graph);
  gg_buffer_release(x);
}

int main(int argc, char **argv) {
  int size, finalized;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  run_state(size);
  run_state(size);
  MPI_Finalized(&finalized);
  expect(!finalized, "gpugraph has finalized MPI");
  return MPI_Finalize();
}
