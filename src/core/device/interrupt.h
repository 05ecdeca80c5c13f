/* How a signal handler, or another thread, ends a context's waits and its loops on the devices.

   The thread that uses the context may be stuck in the driver until a loop ends, so the one that
   interrupts raises the loops' stop flags itself. Those are host memory: that takes only a
   store. */
#ifndef GG_CORE_DEVICE_INTERRUPT_H
#define GG_CORE_DEVICE_INTERRUPT_H

#include "base/mem.h"

/* Pinned memory. Every loop on its device ends while it is raised. */
typedef struct StopFlag {
  atomic_int raised; /* first: kernels read it */
  struct StopFlag *next;
} StopFlag;

/* The context has one count on it. Others may keep it longer. */
typedef struct gg_interrupter {
  Refs refs;
  atomic_bool pending;
  StopFlag *_Atomic flags;
  atomic_int process; /* whose they are: the child of a fork has no pinned memory */
  atomic_int raisers; /* how many are going through `flags` */
} Interrupter;

Interrupter *interrupter_new(void);
void interrupter_release(Interrupter *interrupter);

void interrupter_add_flag(Interrupter *interrupter, StopFlag *flag);
void interrupter_drop_flags(Interrupter *interrupter); /* after which they may be freed */

/* The rest is safe in a signal handler. */
void interrupter_raise(Interrupter *interrupter);
void interrupter_stop_loops(Interrupter *interrupter);

/* Whether an interrupt was pending. It no longer is. */
static inline bool interrupter_take(Interrupter *interrupter) {
  return interrupter->pending && atomic_exchange(&interrupter->pending, false);
}

#endif
