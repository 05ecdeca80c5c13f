/* The host's own calls as operations. */
#include "world.h"

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static atomic_int made, released;

static bool copy_on(void *stream, void *to, const void *from, size_t bytes) {
#ifdef WITH_CUDA
  if (stream) return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream) == cudaSuccess;
#endif
  memcpy(to, from, bytes);
  return true;
}

static const char *run_relay(void *data, void *stream, const gg_argument *arguments) {
  if (arguments[0].number < 0) return "a negative count";
  size_t bytes = (size_t)arguments[0].number * sizeof(float);
  void *from = arguments[1].address, *to = arguments[2].address, *scratch = arguments[3].address;
  bool done = copy_on(stream, scratch, from, bytes) && copy_on(stream, to, scratch, bytes);
  return done ? NULL : "cannot copy";
}

/* relay(n, from, to) copies n floats by way of the workspace. */
static int relay(lua_State *L) {
  made++;
  return gg_lua_call(L, &(gg_call){"relay", run_relay, count, &released, 2, 1, BYTES});
}

static World open_with_relay(void) {
  World w = world_open();
  lua_register(w.L, "relay", relay);
  run(&w, "x, y, z = gpu.zeros(N), gpu.zeros(N), gpu.zeros(N)");
  return w;
}

static void call(void) {
  World w = open_with_relay();
  run(&w, "local live = gpu.device():memory().live "
          "launch.slow_set(x, 7)"
          "gpu.use(gpu.stream(), function() assert(select('#', relay(N, x, y)) == 0) end)"
          "assert(y[N] == 7) gpu.sync() assert(gpu.device():memory().live == live)");
  EXPECT(released == 1);
  run(&w, "g = gpu.graph(function()"
          "  launch.slow_set(x, gpu.param('value', 1))"
          "  node = relay(gpu.param('n', N), x, gpu.param('to', y))"
          "  launch.copy(gpu.empty(N), x)"
          "  launch.add(y, 10)"
          "end)"
          "assert(node.kind == 'call' and node.name == 'relay' and node == g.nodes[2])"
          "assert(node:dependencies()[1].node == g.nodes[1])"
          "assert(g.nodes[3]:dependencies()[1].node == g.nodes[1])"
          "assert(g.nodes[4]:dependencies()[1].node == node)"
          "assert(y[N] == 7) g:replay() assert(y[N] == 11)"
          "g:replay {value = 2, n = 3, to = z} assert(z[3] == 2 and z[4] == 0 and y[N] == 21)");
  gg_graph *graph = get_graph(&w, "g");
  gg_buffer *z = get_buffer(&w, "z");
  world_close(&w);
  MUST(gg_graph_set_integer(graph, "n", N));
  MUST(gg_graph_replay(graph, NULL));
  EXPECT(released == 1);
  gg_graph_release(graph);
  EXPECT(holds(z, 2));
  gg_buffer_release(z);
  EXPECT(released == 2);
}

static void call_refusals(void) {
  World w = open_with_relay();
  EXPECT(raises(&w, "relay(N, x)", "script:1: relay: expected 2 arguments to read and 1 to write"));
  EXPECT(raises(&w, "relay(N, x, 3)", "script:1: relay: argument 3 must be a buffer"));
  EXPECT(raises(&w, "gpu.graph(function() relay(N, x, y) end):save '/nowhere/g.gpugraph'",
                "'relay' from script:1: a call into the host program cannot be saved"));
  run(&w, "local _, why = pcall(relay, N, x, 3) assert(select(2, why:gsub(':1: ', '')) == 1, why)");
  EXPECT(raises(&w, "relay(N, 'x', y)", "argument 2 must be a buffer or a number"));
  EXPECT(raises(&w, "relay(N, x, gpu.zeros(N, {device = 'cpu:1'}))", "mixes devices"));
  EXPECT(raises(&w, "z:close() relay(N, x, z)", "closed"));
  EXPECT(raises(&w, "gpu.graph(function() relay(N, x, y) error 'oops' end)", "oops"));
  run(&w, "local fail_at = require 'gpugraph.testing'.fail_at "
          "for n = 1, math.huge do"
          "  fail_at(n) pcall(gpu.graph, function() relay(N, x, y) end)"
          "  if fail_at(0) > 0 then break end "
          "end collectgarbage()");
  EXPECT(made > 10 && released == made);
  EXPECT(raises(&w, "relay(-1, x, y) gpu.sync()", "call 'relay' failed: a negative count"));
  world_close(&w);
  EXPECT(released == made);
}

const Scenario call_scenarios[] = {{"call", call}, {"call_refusals", call_refusals}, {NULL, NULL}};
