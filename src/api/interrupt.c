/* Interrupting a context's waits and loops, from a signal handler or another thread. */
#include "api/handles.h"

gg_interrupter *gg_context_interrupter(gg_context *context) {
  if (!context) return error_set("%s: 'context' is null", __func__), NULL;
  Interrupter *interrupter = context_behind(context)->interrupter;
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
