/* Threads, forks, and the end of the process. */
#include <dlpack/dlpack.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "world.h"

/* Everything that a host can hold. */
typedef struct Holdings {
  gg_context *context;
  gg_stream *stream;
  gg_graph *graph;
  gg_buffer *y;
  DLManagedTensor *tensor;
} Holdings;

static Holdings hold(const World *w) {
  run(w, "y = gpu.zeros(N)");
  Holdings held = {
      gg_context_retain(w->context), gg_stream_retain(w->stream),
      get_graph(w, "gpu.graph(function() launch.slow_set(y, gpu.param('value', 7)) end)"),
      get_buffer(w, "y")};
  MUST(gg_buffer_to_dlpack(held.y, w->stream, &held.tensor));
  return held;
}

enum { HOLDINGS = 5 };

static void let_go(Holdings *held, int first) {
  for (int i = first; i < first + HOLDINGS; i++) switch (i % HOLDINGS) {
      case 0: gg_context_release(held->context); break;
      case 1: gg_stream_release(held->stream); break;
      case 2: gg_graph_release(held->graph); break;
      case 3: gg_buffer_release(held->y); break;
      default: held->tensor->deleter(held->tensor);
    }
}

static void *launch_and_collect(void *data) {
  World *w = data;
  EXPECT(!current_cuda_context());
  Holdings held = hold(w);
  MUST(gg_graph_replay(held.graph, w->stream));
  run(w, "launch.saxpy(2, x, y) x = nil collectgarbage() gpu.device():trim()");
  EXPECT(holds(held.y, 9) && !current_cuda_context());
  world_close(w);
  let_go(&held, 0);
  EXPECT(!current_cuda_context());
  return NULL;
}

static void another_thread(void) {
  World w = world_open();
  void *context = current_cuda_context();
  EXPECT(context || !w.on_gpu);
  run(&w, "x = gpu.full(N, 1)");
  on_thread(launch_and_collect, &w);
  EXPECT(current_cuda_context() == context);
}

static void *accumulate(void *data) {
  int step = *(int *)data;
  World w = world_open();
  run(&w, "y = gpu.zeros(N)");
  gg_graph *graph = get_graph(&w, "gpu.graph(function() launch.add(y, gpu.param('step', 0)) end)");
  gg_buffer *y = get_buffer(&w, "y");
  char name[16];
  snprintf(name, sizeof name, "thread%d", step);
  MUST(gg_graph_set_integer(graph, "step", step));
  for (int i = 0; i < 200; i++) {
    REFUSED(gg_graph_set_integer(graph, name, 0), name);
    MUST(gg_graph_replay(graph, w.stream));
    run(&w, "launch.saxpy(1, gpu.full(N, 1), y)");
  }
  world_close(&w);
  EXPECT(holds(y, 200.0f * (float)(step + 1)));
  gg_graph_release(graph);
  gg_buffer_release(y);
  return NULL;
}

static void several_states(void) {
  pthread_t threads[4];
  int steps[] = {1, 2, 3, 4};
  for (int i = 0; i < 4; i++) EXPECT(pthread_create(&threads[i], NULL, accumulate, &steps[i]) == 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void *release_from_pipe(void *data) {
  Holdings held;
  for (int i = 0; read(*(int *)data, &held, sizeof held) == sizeof held; i++) let_go(&held, i);
  return NULL;
}

/* The same memory is wrapped again and again while two other threads release it, to the end. */
static void concurrent_release(void) {
  enum { ROUNDS = 500 };
  World w = world_open();
  gg_buffer_info info = floats_at(own_floats(&w, 0));
  atomic_int released = 0;
  int ends[2];
  pthread_t threads[2];
  EXPECT(pipe(ends) == 0);
  for (int i = 0; i < 2; i++)
    EXPECT(pthread_create(&threads[i], NULL, release_from_pipe, &ends[0]) == 0);
  for (int i = 0; i < ROUNDS; i++) {
    Holdings held = {gg_context_retain(w.context)};
    held.graph = get_graph(&w, "gpu.graph(function()"
                               "  launch.saxpy(1, gpu.full(N, 1), gpu.param('y', gpu.empty(N)))"
                               "end)");
    MUST(gg_stream_wrap(w.context, NULL, w.native, &held.stream));
    MUST(gg_buffer_wrap(w.context, &info, count, &released, &held.y));
    MUST(gg_buffer_to_dlpack(held.y, held.stream, &held.tensor));
    MUST(gg_graph_set_buffer(held.graph, "y", held.y));
    MUST(gg_graph_replay(held.graph, held.stream));
    EXPECT(write(ends[1], &held, sizeof held) == sizeof held);
  }
  world_close(&w);
  close(ends[1]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  EXPECT(released == ROUNDS && own_holds(&w, info.address, ROUNDS));
  own_free(&w, info.address);
}

static void await_child(pid_t child) {
  int status;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void forks(void) {
  lua_State *unused = new_state();
  pid_t early = fork();
  lua_close(unused);
  World w = world_open();
  Holdings held = hold(&w);
  MUST(gg_graph_replay(held.graph, w.stream));
  if (early == 0) _exit(!holds(held.y, 7));

  pid_t late = fork();
  if (late == 0) {
    float value;
    gg_stream *stream;
    REFUSED(gg_graph_replay(held.graph, w.stream), "fork");
    REFUSED(gg_buffer_read(held.y, 0, &value, sizeof value), "fork");
    REFUSED(gg_buffer_begin_access(held.y, w.stream, GG_READ), "fork");
    REFUSED(gg_stream_wrap(w.context, NULL, NULL, &stream), "fork");
    REFUSED(gg_context_sync(w.context), "fork");
  } else {
    await_child(early);
    await_child(late);
    EXPECT(holds(held.y, 7));
  }
  world_close(&w);
  let_go(&held, 0);
  if (late == 0) _exit(0);
}

static void release_orders(void) {
  for (int first = 0; first < HOLDINGS; first++) {
    World w = world_open();
    Holdings held = hold(&w);
    world_close(&w);
    MUST(gg_graph_replay(held.graph, held.stream));
    let_go(&held, first);
  }
}

static World last_world;
static Holdings last_holdings;

static void exit_busy(void) {
  last_world = world_open();
  last_holdings = hold(&last_world);
  MUST(gg_graph_replay(last_holdings.graph, last_world.stream));
  exit(3);
}

static void release_last(void) {
  world_close(&last_world);
  let_go(&last_holdings, 0);
}

/* Registered before CUDA starts, and so run after it has shut down, like a static's destructor. */
static void release_at_exit(void) {
  atexit(release_last);
  exit_busy();
}

static void *queue_slow_work(void *world) {
  run(world, "gpu.use(stream, function() launch.slow_set(x, 7) end)");
  return NULL;
}

static void *copy_on_stream(void *world) {
  run(world, "gpu.use(stream, function() launch.slow_copy(y, x) end)");
  return NULL;
}

/* Each hand-over leaves slow work behind, on a thread that lives on or on one that ends. */
static void per_thread_stream(void) {
  World w = world_open();
  gg_stream *stream;
  MUST(gg_stream_wrap(w.context, NULL, (void *)2 /* cudaStreamPerThread */, &stream));
  gg_lua_pushstream(w.L, stream);
  lua_setglobal(w.L, "stream");
  run(&w, "x, y, z = gpu.zeros(N), gpu.zeros(N), gpu.zeros(N)\n"
          "launch.slow_set(x, 0) launch.slow_copy(y, x) launch.copy(z, y) gpu.sync()");
  for (int i = 0; i < 3; i++) queue_slow_work(&w);
  run(&w, "gpu.use(stream, function() launch.set(x, 8) end)");
  on_thread(copy_on_stream, &w);
  run(&w, "gpu.use(stream, function() launch.copy(z, y) end) assert(z[N] == 8)");
  on_thread(queue_slow_work, &w);
  run(&w, "gpu.use(stream, function() launch.copy(z, x) end) assert(z[N] == 7)");
  gg_stream_release(stream);
  world_close(&w);
}

const Scenario process_scenarios[] = {{"per_thread_stream", per_thread_stream},
                                      {"another_thread", another_thread},
                                      {"several_states", several_states},
                                      {"concurrent_release", concurrent_release},
                                      {"forks", forks},
                                      {"release_orders", release_orders},
                                      {"exit_busy", exit_busy},
                                      {"release_at_exit", release_at_exit},
                                      {NULL, NULL}};
