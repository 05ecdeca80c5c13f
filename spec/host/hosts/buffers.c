/* External memory, a script's buffers, and the host's own stream. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "world.h"

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static gg_buffer *wrap(const World *w, float *floats, atomic_int *released) {
  gg_buffer_info info = floats_at(floats);
  gg_buffer *buffer;
  MUST(gg_buffer_wrap(w->context, &info, released ? count : NULL, released, &buffer));
  return buffer;
}

static void script_buffer(void) {
  World w = world_open();
  run(&w, "b = gpu.arange(12, 'int32'):reshape {3, 4}:slice(2, 3)");
  gg_buffer *buffer = get_buffer(&w, "b");
  gg_buffer_info info;
  MUST(gg_buffer_describe(buffer, &info));
  EXPECT(!strcmp(info.dtype, "int32") && info.bytes == 32 && !info.pinned && !info.read_only);
  EXPECT(info.rank == 2 && info.shape[0] == 2 && info.shape[1] == 4);
  lua_pushstring(w.L, info.device);
  lua_setglobal(w.L, "device");
  int32_t value = 50;
  MUST(gg_buffer_write(buffer, 4, &value, sizeof value));
  run(&w, "assert(b[2] == 50 and b.device.name == device) b:close() collectgarbage()");
  MUST(gg_buffer_read(buffer, 28, &value, sizeof value));
  EXPECT(value == 11);
  REFUSED(gg_buffer_read(buffer, 29, &value, sizeof value), "do not fit");
  REFUSED(gg_buffer_write(buffer, SIZE_MAX, &value, 2), "do not fit");
  REFUSED(gg_buffer_read(NULL, 0, &value, 1), "'buffer' is null");
  EXPECT(!get_buffer(&w, "b") && SAYS("closed"));
  EXPECT(!get_buffer(&w, "{}") && SAYS("expected a buffer, got table"));
  EXPECT(gg_buffer_retain(buffer) == buffer);
  gg_buffer_release(buffer);
  world_close(&w);
  MUST(gg_buffer_read(buffer, 4, &value, sizeof value));
  EXPECT(value == 50);
  gg_buffer_release(buffer);
}

static void access_order(void) {
  World w = world_open();
  float *fives = own_floats(&w, 5), *seen = own_floats(&w, 0);
  run(&w, "x, y = gpu.zeros(N), gpu.zeros(N)");
  gg_buffer *x = get_buffer(&w, "x"), *y = get_buffer(&w, "y");
  /* Twice, since loading a kernel for its first launch waits for the device. */
  for (int pass = 0; pass < 2; pass++) {
    run(&w, "launch.slow_set(x, 7)");
    MUST(gg_buffer_begin_access(x, w.stream, GG_READ));
    EXPECT(own_holds(&w, address_of(x), 7));
    own_slow_copy(&w, seen, address_of(x));
    MUST(gg_buffer_end_access(x, w.stream, GG_READ));
    run(&w, "launch.set(x, 1) launch.slow_copy(y, x)");
    EXPECT(own_holds(&w, seen, 7));

    MUST(gg_buffer_begin_access(x, w.stream, GG_WRITE));
    own_slow_copy(&w, address_of(x), fives);
    MUST(gg_buffer_end_access(x, w.stream, GG_WRITE));
    run(&w, "launch.add(x, 1)");
    EXPECT(holds(x, 6) && holds(y, 1));
  }
  run(&w, "launch.slow_set(x, 8)");
  MUST(gg_buffer_begin_access(x, NULL, GG_READ));
  EXPECT(own_holds(&w, address_of(x), 8));
  REFUSED(gg_buffer_begin_access(x, NULL, 0), "GG_READ or GG_WRITE");

  gg_lua_pushstream(w.L, w.stream);
  gg_stream *again = gg_lua_tostream(w.L, -1);
  lua_setglobal(w.L, "stream");
  run(&w, "gpu.use(stream, function() launch.slow_set(x, 9) end)");
  if (!w.on_gpu) MUST(gg_stream_sync(again));
  EXPECT(own_holds(&w, address_of(x), 9));
  gg_stream_release(again);
  gg_buffer_release(x);
  gg_buffer_release(y);
  world_close(&w);
  own_free(&w, fives);
  own_free(&w, seen);
}

typedef struct Return {
  const World *world;
  float *floats;
  pthread_t thread;
  int calls;
} Return;

static void take_back(void *data) {
  Return *external = data;
  EXPECT(pthread_equal(external->thread, pthread_self()) &&
         own_holds(external->world, external->floats, 7));
  own_free(external->world, external->floats);
  external->calls++;
}

/* Leaves the memory with no user but a slow kernel. */
static void abandon(const World *w, Return *external) {
  *external = (Return){w, own_floats(w, 0), pthread_self()};
  gg_buffer_info info = floats_at(external->floats);
  gg_buffer *buffer;
  MUST(gg_buffer_wrap(w->context, &info, take_back, external, &buffer));
  set_buffer(w, "b", buffer);
  gg_buffer_release(buffer);
  MUST(gg_context_sync(w->context));
  EXPECT(external->calls == 0);
  run(w, "launch.slow_set(b, 7) b:close()");
}

static void release_callback(void) {
  World w = world_open();
  Return synced, polled, closed;
  abandon(&w, &synced);
  MUST(gg_context_sync(w.context));
  EXPECT(synced.calls == 1);
  abandon(&w, &polled);
  while (polled.calls == 0) gg_context_poll(w.context);
  abandon(&w, &closed);
  world_close(&w);
  EXPECT(synced.calls == 1 && polled.calls == 1 && closed.calls == 1);
}

static void saving_lent(void) {
  World w = world_open();
  float *floats = own_floats(&w, 3);
  gg_buffer *lent = wrap(&w, floats, NULL);
  set_buffer(&w, "lent", lent);
  gg_buffer_release(lent);
  EXPECT(raises(&w, "gpu.graph(function() launch.add(lent, 1) end):save '/nowhere/g.gpugraph'",
                "it uses memory that another library or the host has lent"));
  run(&w, "local path = os.tmpname()"
          "gpu.graph(function() launch.add(gpu.param('y', lent), 1) end):save(path)"
          "local g = gpu.load(path, {format = 'gpugraph'})"
          "os.remove(path) g:replay() assert(g.params.y[N] == 4 and lent[N] == 3)");
  own_free(&w, floats);
  world_close(&w);
}

static void overlap(void) {
  World w = world_open();
  float *floats = own_floats(&w, 0);
  atomic_int released = 0;
  gg_buffer_info info = floats_at(floats), other = floats_at(floats + N);
  gg_buffer *whole, *refused, *half;
  info.shape = (int64_t[]){2 * N};
  MUST(gg_buffer_wrap(w.context, &info, count, &released, &whole));
  half = wrap(&w, floats + N, &released);
  set_buffer(&w, "whole", whole);
  set_buffer(&w, "half", half);
  run(&w, "local g = gpu.graph(function() launch.slow_set(whole, 7) launch.add(half, 1) end)"
          "assert(#g.nodes[2]:dependencies() == 1) g:replay() g:close() whole:close()");
  EXPECT(holds(half, 8));
  other.read_only = true;
  REFUSED(gg_buffer_wrap(w.context, &other, count, &released, &refused), "is writable");
  other = floats_at(floats);
  other.device = "cpu:1";
  REFUSED(gg_buffer_wrap(w.context, &other, count, &released, &refused), "cannot also be on cpu:1");
  gg_buffer_release(whole);
  MUST(gg_context_sync(w.context));
  EXPECT(released == 0);
  gg_buffer_release(half);
  run(&w, "half:close()");
  EXPECT(released == 2);

  half = wrap(&w, floats, NULL);
  other = floats_at(floats + 1);
  REFUSED(gg_buffer_wrap(w.context, &other, count, &released, &refused), "partly overlap");
  REFUSED(gg_buffer_wrap(w.context, &info, count, &released, &refused), "partly overlap");

  /* The same bytes again, while work on their first buffer is still queued on another stream. */
  set_buffer(&w, "half", half);
  run(&w, "gpu.use(gpu.stream(), function() launch.slow_set(half, 3) end) half:close()");
  gg_buffer_release(half);
  half = wrap(&w, floats, NULL);
  EXPECT(holds(half, 3));
  gg_buffer_release(half);

  run(&w, "ours = gpu.zeros(N)");
  gg_buffer *ours = get_buffer(&w, "ours"), *twin = wrap(&w, address_of(ours), NULL);
  run(&w, "launch.slow_set(ours, 4) ours:close()");
  EXPECT(holds(twin, 4));
  other = floats_at(address_of(ours));
  REFUSED(gg_buffer_wrap(w.context, &other, count, &released, &refused), "gpugraph's own");
  gg_buffer_release(ours);
  gg_buffer_release(twin);
  REFUSED(gg_buffer_wrap(w.context, &other, NULL, NULL, &refused), "has been freed");
  world_close(&w);
  EXPECT(released == 2);
  own_free(&w, floats);
}

#define REFUSED_WITH(change, words)                                                                \
  do {                                                                                             \
    gg_buffer_info info = floats_at(floats);                                                       \
    change;                                                                                        \
    REFUSED(gg_buffer_wrap(w.context, &info, count, &released, &buffer), words);                   \
  } while (0)

static void bad_memory(void) {
  World w = world_open();
  float *floats = own_floats(&w, 2), plain[N];
  atomic_int released = 0;
  gg_buffer *buffer = NULL;
  REFUSED_WITH(info.address = NULL, "address is null");
  REFUSED_WITH(info.address = (char *)floats + 2, "not aligned");
  REFUSED_WITH(info.dtype = "flaot32", "float32");
  REFUSED_WITH(info.device = "cpu:7", "no device cpu:7");
  REFUSED_WITH(info.rank = -1, "negative");
  REFUSED_WITH(info.rank = 33, "at most 32");
  REFUSED_WITH(info.shape = NULL, "shape is null");
  REFUSED_WITH(info.shape = (int64_t[]){INT64_MAX}, "too large");
  REFUSED_WITH(info.bytes = BYTES - 1, "needs 32 bytes");
  if (w.on_gpu) {
    REFUSED_WITH(info.address = plain, "not CUDA memory");
    REFUSED_WITH(info.shape = (int64_t[]){(int64_t)1 << 30}, "past the end");
    REFUSED_WITH(info.device = "cpu", "not host memory");
  } else {
    void *closed = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REFUSED_WITH(info.address = closed, "not host memory");
  }
  EXPECT(!buffer && released == 0);

  gg_buffer_info constant = floats_at(floats);
  constant.read_only = true;
  MUST(gg_buffer_wrap(w.context, &constant, count, &released, &buffer));
  set_buffer(&w, "b", buffer);
  run(&w, "assert(b:clone()[1] == 2)");
  EXPECT(raises(&w, "launch.add(b, 1)", "read-only") && raises(&w, "b[1] = 0", "read-only"));
  REFUSED(gg_buffer_begin_access(buffer, w.stream, GG_WRITE), "read-only");
  gg_buffer_release(buffer);
  world_close(&w);
  EXPECT(released == 1);
  own_free(&w, floats);
}

#ifdef WITH_CUDA
static void host_memory_on_gpu(void) {
  World w = world_open();
  for (int pinned = 0; pinned < 2; pinned++) {
    void *floats;
    EXPECT((pinned ? cudaMallocHost(&floats, BYTES)
                   : cudaMallocManaged(&floats, BYTES, cudaMemAttachGlobal)) == cudaSuccess);
    gg_buffer *buffer = wrap(&w, floats, NULL);
    gg_buffer_info info;
    MUST(gg_buffer_describe(buffer, &info));
    EXPECT(info.pinned == pinned);
    set_buffer(&w, "b", buffer);
    run(&w, "local x, y = gpu.full(N, 5), gpu.zeros(N)\n"
            "local g = gpu.graph(function() b:copy_from(gpu.param('x', x)) y:copy_from(b) end)\n"
            "g:replay() assert(y[N] == 5)\n"
            "g:replay {x = gpu.full(N, 6)} assert(y[N] == 6)\n"
            "g:close() collectgarbage() collectgarbage()");
    run(&w, "launch.slow_set(b, 7) b:close()");
    EXPECT(holds(buffer, 7) && ((float *)floats)[N - 1] == 7);
    gg_buffer_release(buffer);
    EXPECT((pinned ? cudaFreeHost(floats) : cudaFree(floats)) == cudaSuccess);
  }
  world_close(&w);
}
#endif

const Scenario buffer_scenarios[] = {{"script_buffer", script_buffer},
                                     {"access_order", access_order},
                                     {"release_callback", release_callback},
                                     {"saving_lent", saving_lent},
                                     {"overlap", overlap},
                                     {"bad_memory", bad_memory},
#ifdef WITH_CUDA
                                     {"host_memory_on_gpu", host_memory_on_gpu},
#endif
                                     {NULL, NULL}};
