/* Makes Lua's collector, which cannot see device bytes, answer to them. */
#ifndef GG_LUA_STATE_GC_H
#define GG_LUA_STATE_GC_H

#include "lua/state/object.h"

/* Takes a step if the bytes held have grown, and collects in full under real pressure. Call it
   before allocating. */
void gc_pace(lua_State *L);

/* Takes a step if objects are outgrowing the collector. Call it now and then, as they are made. */
void gc_watch_heap(lua_State *L);

void gc_reclaim(lua_State *L);

/* All that these functions have asked of the collector. The time includes finalizers. */
typedef struct Collecting {
  size_t steps, full;
  uint64_t nanoseconds;
} Collecting;

Collecting gc_done(lua_State *L);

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
