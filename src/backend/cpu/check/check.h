/* Check mode: judges every access that a kernel makes, and stops the launch at the first fault. */
#ifndef GG_BACKEND_CPU_CHECK_CHECK_H
#define GG_BACKEND_CPU_CHECK_CHECK_H

#include "backend/checking.h"
#include "backend/cpu/check/races.h"
#include "backend/cpu/module.h"

enum { TRACE_DEPTH = 8, WHAT_SIZE = 512, WIDEST_STORE = 16 };

typedef struct Finding {
  char what[WHAT_SIZE]; /* empty for none */
  unsigned thread;
  uint32_t calls[TRACE_DEPTH]; /* return addresses, from the module's base */
  size_t call_count;
  SharedAccess conflict; /* of a race */
} Finding;

/* A race that is reported only if what follows does not show it to be benign. */
typedef struct PendingRace {
  Finding finding;
  GgEvent event;
  size_t offset, size;
  char before[WIDEST_STORE];
} PendingRace;

/* One for each worker. */
typedef struct Checker {
  const Work *launch;
  const SymbolMap *symbols;
  const AllowedRange *allowed, *last_used;
  size_t allowed_count;
  char *shared; /* where the module's thread-local variables start */
  uintptr_t stack_top;
  Finding finding;
  PendingRace pending;
  Races races;
} Checker;

GgObserver check_observe;

/* The first two are called with the trap set, and do not return from a fault. */
void check_begin_launch(CpuWorker *worker, const Work *launch);
void check_end_block(CpuWorker *worker);
/* After a jump out of a kernel: false if it was not for a finding. */
bool check_report(CpuWorker *worker);

Status cpu_findings(Handle handle);

#endif
