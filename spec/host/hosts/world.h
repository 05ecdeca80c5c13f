/* What the scenarios share: a Lua state, and the host's own memory and stream beside it. */
#ifndef WORLD_H
#define WORLD_H

#include <stdatomic.h>
#include <string.h>

#include <gpugraph.h>
#include <lauxlib.h>
#include <lua.h>

typedef struct Scenario {
  const char *name;
  void (*run)(void);
} Scenario;

extern const Scenario buffer_scenarios[], graph_scenarios[], call_scenarios[], tensor_scenarios[],
    process_scenarios[];

_Noreturn void give_up(const char *file, int line, const char *what, const char *detail);

#define EXPECT(condition)                                                                          \
  ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition, gg_last_error()))
#define MUST(call) EXPECT((call) == GG_OK)
#define SAYS(words) (strstr(gg_last_error(), words) != NULL)
#define REFUSED(call, words) EXPECT((call) == GG_FAILED && SAYS(words))

enum { N = 8, BYTES = N * sizeof(float) };

/* Its scripts have the globals `gpu`, `launch` (see spec/support/kernels.lua) and `N`. */
typedef struct World {
  lua_State *L;
  gg_context *context; /* borrowed */
  bool on_gpu;
  void *native;
  gg_stream *stream;
} World;

lua_State *new_state(void);
World world_open(void);
void world_close(World *world); /* the state and the handle, leaving the native stream */

void run(const World *world, const char *code);
bool raises(const World *world, const char *code, const char *words);
gg_buffer *get_buffer(const World *world, const char *expression);
gg_graph *get_graph(const World *world, const char *expression);
void set_buffer(const World *world, const char *global, gg_buffer *buffer);

void *address_of(const gg_buffer *buffer);
bool holds(gg_buffer *buffer, float value); /* in each element */
gg_buffer_info floats_at(void *address);    /* N of them */

/* The host's own doings: through the CUDA runtime on its stream, or else directly. */
float *own_floats(const World *world, float value); /* 2 N of them */
void own_free(const World *world, float *floats);
void own_slow_copy(const World *world, void *to, const void *from); /* N floats */
bool own_holds(const World *world, const void *address, float value);
void *current_cuda_context(void);

void count(void *counter); /* a gg_release_fn for an atomic_int */
void on_thread(void *(*work)(void *), void *data);

#endif
