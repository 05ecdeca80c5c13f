#include "world.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <lualib.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#define CUDA(call) EXPECT((call) == cudaSuccess)

static void dawdle(void *unused) { usleep(30000); }
#else
#define CUDA(call) EXPECT(!"built with the CUDA runtime")
#endif

void give_up(const char *file, int line, const char *what, const char *detail) {
  fprintf(stderr, "%s:%d: expected %s (last error: %s)\n", file, line, what, detail);
  _exit(1);
}

lua_State *new_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "gpugraph", luaopen_gpugraph, 0);
  lua_setglobal(L, "gpu");
  return L;
}

World world_open(void) {
  World world = {new_state()};
  const char *device;
  world.context = gg_lua_context(world.L);
  MUST(gg_context_device(world.context, &device));
  world.on_gpu = strncmp(device, "cuda:", 5) == 0;
  if (world.on_gpu) {
    CUDA(cudaSetDevice((int)strtol(device + 5, NULL, 10)));
    CUDA(cudaStreamCreateWithFlags((cudaStream_t *)&world.native, cudaStreamNonBlocking));
  }
  MUST(gg_stream_wrap(world.context, NULL, world.native, &world.stream));
  lua_pushinteger(world.L, N);
  lua_setglobal(world.L, "N");
  run(&world, "kernels = dofile 'spec/support/kernels.lua' launch = kernels.launch");
  return world;
}

void world_close(World *world) {
  gg_stream_release(world->stream);
  lua_close(world->L);
}

void run(const World *world, const char *code) {
  if (luaL_dostring(world->L, code)) give_up(__FILE__, __LINE__, code, lua_tostring(world->L, -1));
}

bool raises(const World *world, const char *code, const char *words) {
  if (luaL_loadbuffer(world->L, code, strlen(code), "=script") || !lua_pcall(world->L, 0, 0, 0))
    return false;
  bool found = strstr(lua_tostring(world->L, -1), words);
  if (!found) fprintf(stderr, "raised: %s\n", lua_tostring(world->L, -1));
  lua_pop(world->L, 1);
  return found;
}

static void evaluate(const World *world, const char *expression) {
  char code[1024];
  snprintf(code, sizeof code, "return (%s)", expression);
  run(world, code);
}

gg_buffer *get_buffer(const World *world, const char *expression) {
  evaluate(world, expression);
  gg_buffer *buffer = gg_lua_tobuffer(world->L, -1);
  lua_pop(world->L, 1);
  return buffer;
}

gg_graph *get_graph(const World *world, const char *expression) {
  evaluate(world, expression);
  gg_graph *graph = gg_lua_tograph(world->L, -1);
  lua_pop(world->L, 1);
  return graph;
}

void set_buffer(const World *world, const char *global, gg_buffer *buffer) {
  gg_lua_pushbuffer(world->L, buffer);
  lua_setglobal(world->L, global);
}

void *address_of(const gg_buffer *buffer) {
  gg_buffer_info info;
  MUST(gg_buffer_describe(buffer, &info));
  return info.address;
}

static bool all_are(const float *values, float value) {
  for (int i = 0; i < N; i++)
    if (values[i] != value) return false;
  return true;
}

bool holds(gg_buffer *buffer, float value) {
  float values[N];
  MUST(gg_buffer_read(buffer, 0, values, BYTES));
  return all_are(values, value);
}

gg_buffer_info floats_at(void *address) {
  static const int64_t shape[] = {N};
  return (gg_buffer_info){.address = address, .dtype = "float32", .rank = 1, .shape = shape};
}

float *own_floats(const World *world, float value) {
  float *floats = malloc(2 * BYTES), *on_device = NULL;
  for (int i = 0; i < 2 * N; i++) floats[i] = value;
  if (!world->on_gpu) return floats;
  CUDA(cudaMalloc((void **)&on_device, 2 * BYTES));
  CUDA(cudaMemcpyAsync(on_device, floats, 2 * BYTES, cudaMemcpyDefault, world->native));
  CUDA(cudaStreamSynchronize(world->native));
  free(floats);
  return on_device;
}

void own_free(const World *world, float *floats) {
  if (world->on_gpu) CUDA(cudaFree(floats));
  else free(floats);
}

void own_slow_copy(const World *world, void *to, const void *from) {
  if (world->on_gpu) {
    CUDA(cudaLaunchHostFunc(world->native, dawdle, NULL));
    CUDA(cudaMemcpyAsync(to, from, BYTES, cudaMemcpyDefault, world->native));
  } else {
    memcpy(to, from, BYTES);
  }
}

bool own_holds(const World *world, const void *address, float value) {
  float values[N] = {0};
  if (!world->on_gpu) return all_are(address, value);
  CUDA(cudaMemcpyAsync(values, address, BYTES, cudaMemcpyDefault, world->native));
  CUDA(cudaStreamSynchronize(world->native));
  return all_are(values, value);
}

/* Through the driver, since most calls of the runtime would make a context current. */
void *current_cuda_context(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), *context = NULL;
  if (driver) ((int (*)(void **))dlsym(driver, "cuCtxGetCurrent"))(&context);
  return context;
}

void count(void *counter) { ++*(atomic_int *)counter; }

void on_thread(void *(*work)(void *), void *data) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, work, data) == 0);
  pthread_join(thread, NULL);
}
