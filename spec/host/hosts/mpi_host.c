/* A host that starts and ends MPI itself, and uses it between gpugraph's collectives. Its argument
   names a scenario for two ranks, each of which goes straight on to MPI_Finalize. */
#include <dlpack/dlpack.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lualib.h>

#include "gpugraph.h"

static int rank;

static void expect(bool truth, const char *why) {
  if (truth) return;
  fprintf(stderr, "rank %d: %s\n", rank, why);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void must(gg_status status) { expect(status == GG_OK, gg_last_error()); }

static void run(lua_State *L, const char *code) {
  bool failed = luaL_dostring(L, code);
  expect(!failed, lua_tostring(L, -1));
}

/* It leaves `x`, which holds 1, on the stack. NCCL's first call waits for the other rank. */
static lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "gpugraph", luaopen_gpugraph, 0);
  lua_setglobal(L, "gpu");
  run(L, "world = gpu.world()\n"
         "x = gpu.full(1, 1, 'int32')\n"
         "world:allreduce(x, 'max'):item()\n"
         "return x");
  return L;
}

static int value_of(gg_buffer *buffer) {
  int value = 0;
  must(gg_buffer_read(buffer, 0, &value, sizeof value));
  return value;
}

static void replays(void) {
  for (int turn = 0; turn < 2; turn++) {
    lua_State *L = open_state();
    run(L, "return gpu.graph(function()\n"
           "  gpu.while_(x, function() world:allreduce(x) end, {max = 3})\n"
           "  world:allreduce(x)\n"
           "end)");
    gg_buffer *x = gg_lua_tobuffer(L, -2);
    gg_graph *graph = gg_lua_tograph(L, -1);
    lua_close(L);
    must(gg_graph_replay(graph, NULL));
    int ranks = 1;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(ranks == 2 && value_of(x) == 16, "the sums are wrong");
    gg_graph_release(graph);
    gg_buffer_release(x);
  }
}

/* --- Loans --- */

/* The host's own memory, on any device, is a buffer of another context. */
static gg_buffer *own;
static DLManagedTensor *exported;
static int releases;

static void count_release(void *unused) { releases++; }

static void lend_memory(lua_State *L) {
  gg_context *other;
  gg_buffer *lent;
  gg_buffer_info info = {.dtype = "int32", .rank = 1, .shape = &(int64_t){1}};
  must(gg_context_new(&other));
  must(gg_buffer_new(other, &info, &own));
  gg_context_release(other);
  expect(value_of(own) == 0, "new memory is not zero");
  must(gg_buffer_describe(own, &info));
  must(gg_buffer_wrap(gg_lua_context(L), &info, count_release, NULL, &lent));
  gg_lua_pushbuffer(L, lent);
  lua_setglobal(L, "lent");
  gg_buffer_release(lent);
}

static const char *do_nothing(void *data, void *stream, const gg_argument *arguments) {
  return NULL;
}

static int call_host(lua_State *L) {
  return gg_lua_call(L, &(gg_call){"nothing", do_nothing, count_release});
}

static void lend_function(lua_State *L) {
  lua_register(L, "call_host", call_host);
  run(L, "kept = gpu.graph(function() call_host() end)");
}

static void export_tensor(lua_State *L) {
  run(L, "return gpu.zeros(1)");
  gg_buffer *buffer = gg_lua_tobuffer(L, -1);
  must(gg_buffer_to_dlpack(buffer, NULL, &exported));
  gg_buffer_release(buffer);
}

static void lend_stream(lua_State *L) {
  gg_stream *stream;
  must(gg_stream_wrap(gg_lua_context(L), NULL, NULL, &stream));
  gg_lua_pushstream(L, stream);
  lua_setglobal(L, "stream");
  gg_stream_release(stream);
  run(L, "gpu.use(stream)");
}

static void take_back(void) {
  gg_buffer_release(own);
  if (exported) exported->deleter(exported);
  own = NULL;
  exported = NULL;
}

/* --- Closing --- */

/* Rank 1 comes to the collective only once rank 0's state has closed. */
static void close_first(lua_State *L) {
  if (rank == 1) MPI_Barrier(MPI_COMM_WORLD);
  run(L, "gpu.graph(function() world:allreduce(x) end):replay()\n"
         "assert(world.rank == 0 or x[1] == 2)");
  lua_close(L);
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
}

static void lingers(void) {
  lua_State *L = open_state();
  lend_stream(L);
  close_first(L);

  L = open_state();
  lend_memory(L);
  lend_function(L);
  export_tensor(L);
  run(L, "lent:close() kept:close() gpu.sync()");
  expect(releases == 2, "the loans have not ended");
  take_back();
  close_first(L);
}

/* Rank 1 is late. Rank 0 must have waited for it before the close: so says the mark, which rank 1
   leaves in memory that they share just before it comes to the collective. */
static void close_with_loan(void (*lend)(lua_State *), bool lends_first, const char *code,
                            volatile int *marks) {
  lua_State *L = open_state();
  int before = *marks;
  if (lends_first) lend(L);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    usleep(100000);
    ++*marks;
  }
  run(L, code);
  if (!lends_first) lend(L);
  expect(*marks > before, "a collective is still queued");
  releases = 0;
  lua_close(L);
  expect(releases == !exported, "the loan has not been given back");
}

static void lends(void) {
  MPI_Win window;
  int *marks;
  MPI_Win_allocate_shared(rank == 0 ? sizeof(int) : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &marks,
                          &window);
  MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &marks);
  if (rank == 0) *marks = 0;
  close_with_loan(lend_memory, true, "lent:copy_from(world:allreduce(x))", marks);
  expect(value_of(own) == 2, "the sum has not reached the host's memory");
  take_back();
  close_with_loan(lend_function, true, "gpu.graph(function() world:allreduce(x) end):replay()",
                  marks);
  close_with_loan(export_tensor, false, "world:allreduce(x)", marks);
  take_back();
  MPI_Win_free(&window);
}

/* --- Failing --- */

/* Rank 0 lingers, and does not come to MPI_Finalize. */
static void stops_short(void) {
  lua_State *L = open_state();
  if (rank == 1) MPI_Barrier(MPI_COMM_WORLD);
  run(L, "world:allreduce(x)");
  if (rank == 1) run(L, "world:allreduce(x):item()");
  lua_close(L);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void goes_too_far(void) {
  lua_State *L = open_state();
  if (rank == 0) run(L, "world:allreduce(x)");
  if (rank == 1) MPI_Barrier(MPI_COMM_WORLD);
  lua_close(L);
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } scenarios[] = {{"replays", replays},
                   {"lingers", lingers},
                   {"lends", lends},
                   {"stops_short", stops_short},
                   {"goes_too_far", goes_too_far}};
  int level =
      argc > 2 && strcmp(argv[2], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int finalized;
  MPI_Init_thread(&argc, &argv, level, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
    if (strcmp(argv[1], scenarios[i].name) != 0) continue;
    scenarios[i].run();
    MPI_Finalized(&finalized);
    expect(!finalized, "gpugraph has finalized MPI");
    return MPI_Finalize();
  }
  expect(false, "no such scenario");
}
