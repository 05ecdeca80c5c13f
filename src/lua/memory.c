#include "lua/memory.h"

/* Only a full collection finds old garbage in generational mode. It costs time in proportion to
   Lua's heap, so a large heap raises the watermark. */
enum { LOWEST_WATERMARK = 64 << 20, HEAP_FACTOR = 8 };

static void collect(lua_State *L) {
  lua_gc(L, LUA_GCCOLLECT);
  int kibibytes = lua_gc(L, LUA_GCCOUNT); /* negative inside a finalizer */
  State *state = state_of(L);
  state->held_after_collection = context_held_bytes(context_of(L));
  state->heap_after_collection = kibibytes > 0 ? (size_t)kibibytes << 10 : 0;
}

void memory_pace(lua_State *L) {
  State *state = state_of(L);
  size_t held = context_held_bytes(context_of(L));
  if (held < state->held_after_collection) state->held_after_collection = held;
  if (held > LOWEST_WATERMARK && held > 2 * state->held_after_collection &&
      held > HEAP_FACTOR * state->heap_after_collection && lua_gc(L, LUA_GCISRUNNING) > 0)
    collect(L);
}

/* Twice, for what only another object's finalizer lets go. */
void memory_reclaim(lua_State *L) {
  collect(L);
  collect(L);
}
