/* Turns the signals that a kernel raises into a jump out of it. */
#ifndef GG_BACKEND_CPU_TRAP_H
#define GG_BACKEND_CPU_TRAP_H

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "base/mem.h"

typedef struct Trap {
  sigjmp_buf exit;
  volatile bool armed; /* a kernel is running, and no lock is held */
  atomic_bool halting; /* the next signal is only meant to stop it */
  int signal;          /* 0 if the kernel reported the fault itself, in `what` */
  void *address;
  char what[512];
} Trap;

/* Installs the handlers, once for the process. Signals that are not a kernel's go on to the
   handlers that were there before. */
Status trap_install(void);

/* Under this key a worker keeps the address of its shared memory. */
pthread_key_t trap_key(void);

void trap_block_signals(sigset_t *before); /* all but those of faults */
void trap_halt(Trap *trap, pthread_t thread);
_Noreturn void trap_leave(Trap *trap);
const char *trap_describe(Trap *trap);

#endif
