#include "lua/state/gc.h"

/* Only a full collection finds old garbage in generational mode. It costs time in proportion to
   Lua's heap, so a large heap raises the watermark. */
enum { LOWEST_WATERMARK = 64 << 20, HEAP_FACTOR = 8 };

static size_t heap_bytes(lua_State *L) {
  int kibibytes = lua_gc(L, LUA_GCCOUNT); /* negative inside a finalizer */
  return kibibytes > 0 ? (size_t)kibibytes << 10 : 0;
}

static void collect(lua_State *L) {
  lua_gc(L, LUA_GCCOLLECT);
  State *state = state_of(L);
  state->held_after_collection = context_held_bytes(context_of(L));
  state->heap_after_collection = heap_bytes(L);
}

void gc_pace(lua_State *L) {
  State *state = state_of(L);
  size_t held = context_held_bytes(context_of(L));
  if (held < state->held_after_collection) state->held_after_collection = held;
  if (held > LOWEST_WATERMARK && held > 2 * state->held_after_collection &&
      held > HEAP_FACTOR * state->heap_after_collection && lua_gc(L, LUA_GCISRUNNING) > 0)
    collect(L);
}

/* Lua counts garbage that awaits a finalizer as live, and so starts each cycle later than the last.
   While it keeps up, its heap stays within twice what is live. */
void gc_watch_heap(lua_State *L) {
  enum { SPARE_HEAP = 1 << 20 };
  if (lua_gc(L, LUA_GCISRUNNING) <= 0) return;
  State *state = state_of(L);
  size_t heap = heap_bytes(L);
  if (heap < state->heap_after_collection) state->heap_after_collection = heap;
  if (heap > 3 * state->heap_after_collection + SPARE_HEAP) gc_reclaim(L);
}

/* Twice, for what only another object's finalizer lets go. */
void gc_reclaim(lua_State *L) {
  collect(L);
  collect(L);
}
