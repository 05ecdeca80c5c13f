/* Replaying from C. */
#include <dlpack/dlpack.h>

#include "world.h"

#define SAXPY                                                                                      \
  "y = gpu.zeros(N)"                                                                               \
  "g = gpu.graph(function()"                                                                       \
  "  local x = gpu.full(N, 1)"                                                                     \
  "  launch.add(x, 1)"                                                                             \
  "  kernels.saxpy {threads = N} (gpu.param('n', N), gpu.param('a', 1), x, gpu.param('y', y))"     \
  "end)"

static void replay(void) {
  World w = world_open();
  run(&w, SAXPY);
  gg_graph *graph = get_graph(&w, "g"), *copy;
  gg_buffer *y, *z = get_buffer(&w, "gpu.zeros(N)");
  gg_stream *stream = gg_stream_retain(w.stream);
  run(&w, "g:set {a = 100} g.nodes[2]:remove()");
  world_close(&w);

  MUST(gg_graph_get_buffer(graph, "y", &y));
  MUST(gg_graph_instantiate(graph));
  EXPECT(holds(y, 0));
  MUST(gg_graph_replay(graph, stream));
  MUST(gg_graph_set_number(graph, "a", 2.5));
  MUST(gg_graph_replay(graph, NULL));
  EXPECT(holds(y, 7));
  MUST(gg_graph_copy(graph, &copy));
  MUST(gg_graph_set_buffer(copy, "y", z));
  MUST(gg_graph_set_integer(graph, "n", 0));
  MUST(gg_graph_replay(graph, stream));
  MUST(gg_graph_replay(gg_graph_retain(copy), stream));
  gg_graph_release(copy);
  gg_graph_release(copy);
  gg_graph_release(graph);
  gg_stream_release(stream);
  EXPECT(holds(y, 7) && holds(z, 5));
  gg_buffer_release(y);
  gg_buffer_release(z);
}

static void host_driven(void) {
  World w = world_open();
  run(&w, "y, far = gpu.zeros(N), gpu.zeros(N, {device = 'cpu:1'})"
          "g = gpu.graph(function()"
          "  gpu.while_(gpu.full(1, 1), function()"
          "    launch.add(far:copy_from(y), 1)"
          "    y:copy_from(far)"
          "  end, {max = gpu.param('passes', 3)})"
          "end)");
  gg_graph *graph = get_graph(&w, "g");
  gg_buffer *y = get_buffer(&w, "y");
  world_close(&w);
  MUST(gg_graph_replay(graph, NULL));
  MUST(gg_graph_set_integer(graph, "passes", 4));
  MUST(gg_graph_replay(graph, NULL));
  EXPECT(holds(y, 7));
  gg_graph_release(graph);
  gg_buffer_release(y);
}

static void follows_reload(void) {
  World w = world_open();
  run(&w, "y = gpu.zeros(N)");
  gg_graph *graph = get_graph(&w, "gpu.graph(function() launch.add(y, 3) end)");
  MUST(gg_graph_replay(graph, w.stream));
  run(&w, "kernels.module:reload((kernels.source:gsub('%+= value', '*= value')))");
  MUST(gg_graph_replay(graph, w.stream));
  run(&w, "assert(y[1] == 9)");
  gg_graph_release(graph);
  world_close(&w);
}

static int take_graph(lua_State *L) {
  EXPECT(!gg_lua_tograph(L, 1));
  return luaL_error(L, "%s", gg_last_error());
}

static int push_foreign(lua_State *L) {
  gg_lua_pushbuffer(L, lua_touserdata(L, lua_upvalueindex(1)));
  return 1;
}

static void graph_refusals(void) {
  World w = world_open(), other = world_open();
  run(&w, SAXPY);
  gg_graph *graph = get_graph(&w, "g");
  gg_buffer *wide = get_buffer(&w, "gpu.zeros(N, 'float64')"), *none;
  gg_buffer *foreign = get_buffer(&other, "gpu.zeros(N)");
  gg_stream *elsewhere;
  MUST(gg_stream_wrap(w.context, "cpu:1", NULL, &elsewhere));
  REFUSED(gg_graph_set_number(graph, "aa", 1), "'a'");
  REFUSED(gg_graph_set_number(graph, "n", 2.5), "param 'n'");
  REFUSED(gg_graph_set_number(graph, "y", 1), "takes a buffer");
  REFUSED(gg_graph_set_buffer(graph, "y", wide), "same dtype and shape");
  REFUSED(gg_graph_get_buffer(graph, "a", &none), "is a number");
  REFUSED(gg_graph_set_buffer(graph, "y", foreign), "another Lua state");
  REFUSED(gg_graph_replay(graph, other.stream), "another Lua state");
  REFUSED(gg_buffer_begin_access(foreign, w.stream, GG_READ), "another Lua state");
  REFUSED(gg_graph_replay(graph, elsewhere), "the stream is on cpu:1");
  MUST(gg_graph_replay(graph, w.stream));
  run(&w, "assert(y[N] == 2)");

  EXPECT(!get_graph(&w, "gpu.graph(function() gpu.host(print) end)") && SAYS("Lua step"));
  run(&w, "steps = gpu.graph(function() gpu.host(print) end)");
  EXPECT(!get_graph(&w, "gpu.graph(function() steps:replay() end)") && SAYS("Lua step"));
  lua_register(w.L, "take_graph", take_graph);
  EXPECT(raises(&w, "g:record(function() take_graph(g) end)", "still being recorded"));
  lua_pushlightuserdata(w.L, foreign);
  lua_pushcclosure(w.L, push_foreign, 1);
  lua_setglobal(w.L, "push_foreign");
  EXPECT(raises(&w, "push_foreign()", "another Lua state"));

  lua_State *bare = luaL_newstate();
  EXPECT(!gg_lua_context(bare) && !gg_lua_tograph(bare, 1) && SAYS("not open"));
  lua_close(bare);
  gg_stream_release(elsewhere);
  gg_buffer_release(foreign);
  gg_buffer_release(wide);
  gg_graph_release(graph);
  world_close(&other);
  world_close(&w);
}

static void device_fault(void) {
  World w = world_open();
  run(&w, "y = gpu.zeros(N)"
          "doomed = gpu.kernel '__global__ void doomed(float *y) { __trap(); }' {grid = 1}");
  gg_graph *graph = get_graph(&w, "gpu.graph(function() doomed(gpu.param('y', y)) end)");
  gg_buffer_info info = floats_at(own_floats(&w, 0));
  gg_buffer *external;
  atomic_int released = 0;
  MUST(gg_buffer_wrap(w.context, &info, count, &released, &external));
  MUST(gg_graph_set_buffer(graph, "y", external));
  gg_status status = gg_graph_replay(graph, w.stream);
  EXPECT(status == GG_OK || status == GG_DEVICE_LOST);
  gg_buffer_release(external);
  EXPECT(gg_context_sync(w.context) == GG_DEVICE_LOST && SAYS("doomed"));
  EXPECT(gg_graph_replay(graph, w.stream) == GG_DEVICE_LOST && SAYS("doomed"));
  gg_graph_release(graph);
  EXPECT(released == 1);
  world_close(&w);
  if (!w.on_gpu) own_free(&w, info.address);
}

static bool use_everything(const World *w, float *floats, int *wraps, atomic_int *released) {
  gg_buffer_info info = floats_at(floats);
  gg_stream *stream = NULL;
  gg_buffer *external = NULL, *back = NULL, *fresh = NULL;
  gg_context *other = NULL;
  DLManagedTensor *tensor = NULL;
  gg_graph *graph = gg_lua_tograph(w->L, -1);
  bool done = graph && !gg_stream_wrap(w->context, NULL, w->native, &stream) &&
              !gg_buffer_wrap(w->context, &info, count, released, &external) &&
              !gg_graph_set_buffer(graph, "y", external) && !gg_graph_replay(graph, stream) &&
              !gg_buffer_to_dlpack(external, stream, &tensor) &&
              !gg_buffer_from_dlpack(w->context, tensor, stream, &back) &&
              !gg_buffer_new(w->context, &info, &fresh) && !gg_context_new(&other);
  EXPECT(done || SAYS("memory"));
  *wraps += external != NULL;
  if (tensor && !back) tensor->deleter(tensor);
  gg_context_release(other);
  gg_buffer_release(fresh);
  gg_buffer_release(back);
  gg_buffer_release(external);
  gg_graph_release(graph);
  gg_stream_release(stream);
  return done;
}

static void failing_allocations(void) {
  World w = world_open();
  float *floats = own_floats(&w, 0);
  atomic_int released = 0;
  int wraps = 0, failures = 0;
  run(&w, SAXPY "g:replay() fail_at = require 'gpugraph.testing'.fail_at");
  for (bool struck = true; struck; failures++) {
    lua_pushinteger(w.L, failures + 1);
    lua_setglobal(w.L, "n");
    run(&w, "fail_at(n) return g");
    bool done = use_everything(&w, floats, &wraps, &released);
    run(&w, "return fail_at(0)");
    struck = lua_tointeger(w.L, -1) == 0;
    lua_settop(w.L, 0);
    MUST(gg_context_sync(w.context));
    EXPECT(released == wraps && (done || struck));
  }
  EXPECT(failures > 10);
  world_close(&w);
  own_free(&w, floats);
}

const Scenario graph_scenarios[] = {{"replay", replay},
                                    {"host_driven", host_driven},
                                    {"follows_reload", follows_reload},
                                    {"graph_refusals", graph_refusals},
                                    {"device_fault", device_fault},
                                    {"failing_allocations", failing_allocations},
                                    {NULL, NULL}};
