/* Makes Lua's collector, which cannot see device bytes, answer to them. */
#ifndef GG_LUA_STATE_GC_H
#define GG_LUA_STATE_GC_H

#include "lua/state/object.h"

/* Collects if the bytes held have passed a moving watermark. Call it before allocating. */
void gc_pace(lua_State *L);

/* Collects if the heap has outgrown the collector. Call it now and then, as objects are made. */
void gc_watch_heap(lua_State *L);

void gc_reclaim(lua_State *L);

/* Checks a call that may run out of device memory, giving it a second try after collecting. The
   call is evaluated again, and must fetch anew whatever a finalizer could close. */
#define CHECK_RETRYING(L, call)                                                                    \
  do {                                                                                             \
    Status outcome_ = (call);                                                                      \
    if (outcome_ == EXHAUSTED) {                                                                   \
      gc_reclaim(L);                                                                               \
      outcome_ = (call);                                                                           \
    }                                                                                              \
    check(L, outcome_);                                                                            \
  } while (0)

#endif
