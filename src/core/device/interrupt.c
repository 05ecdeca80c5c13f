#include "core/device/interrupt.h"

#include <sched.h>
#include <unistd.h>

Interrupter *interrupter_new(void) {
  Interrupter *interrupter = mem_alloc(sizeof *interrupter);
  if (interrupter) interrupter->refs = 1;
  return interrupter;
}

void interrupter_release(Interrupter *interrupter) {
  if (interrupter && refs_drop(&interrupter->refs)) mem_free(interrupter);
}

void interrupter_add_flag(Interrupter *interrupter, StopFlag *flag) {
  if (interrupter->process != getpid()) interrupter->flags = NULL;
  interrupter->process = getpid();
  flag->raised = 0;
  flag->next = interrupter->flags;
  interrupter->flags = flag;
}

void interrupter_drop_flags(Interrupter *interrupter) {
  interrupter->flags = NULL;
  while (interrupter->raisers > 0) sched_yield();
}

void interrupter_stop_loops(Interrupter *interrupter) {
  if (interrupter->process != getpid()) return;
  interrupter->raisers++;
  for (StopFlag *flag = interrupter->flags; flag; flag = flag->next) flag->raised = 1;
  interrupter->raisers--;
}

/* In this order, a wait that ends because a loop was cut short reports the interrupt. */
void interrupter_raise(Interrupter *interrupter) {
  interrupter->pending = true;
  interrupter_stop_loops(interrupter);
}
