/* Interrupting a Lua state's waits and loops, from a signal handler or another thread. */
#include "gpugraph.h"
#include "lua/state/object.h"

gg_interrupter *gg_lua_interrupter(lua_State *L) {
  Interrupter *interrupter = context_of(L)->interrupter;
  refs_add(&interrupter->refs);
  return interrupter;
}

void gg_interrupter_release(gg_interrupter *interrupter) { interrupter_release(interrupter); }

void gg_interrupt(gg_interrupter *interrupter) {
  if (interrupter) interrupter_raise(interrupter);
}

int gg_interrupt_take(gg_interrupter *interrupter) {
  return interrupter && interrupter_take(interrupter);
}
