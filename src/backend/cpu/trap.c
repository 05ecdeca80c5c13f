#include "backend/cpu/trap.h"

#include <stdio.h>
#include <string.h>

#include "backend/cpu/worker.h"

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

/* Handlers belong to the process, so these do too. They are written once. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct sigaction previous[COUNT_OF(signals)];
static pthread_key_t key;
static int key_error;

static void pass_on(int number, siginfo_t *info, void *context) {
  size_t i = 0;
  while (signals[i] != number) i++;
  const struct sigaction *host = &previous[i];
  bool sent = info->si_code <= 0;
  if (host->sa_handler == SIG_IGN && sent) return;
  if (host->sa_handler == SIG_DFL || host->sa_handler == SIG_IGN) {
    signal(number, SIG_DFL);
    if (sent || number == SIGTRAP) raise(number); /* a fault recurs by itself, on return */
    return;
  }
  if (host->sa_flags & SA_RESETHAND) signal(number, SIG_DFL);
  sigset_t mask = host->sa_mask;
  if (!(host->sa_flags & SA_NODEFER)) sigaddset(&mask, number);
  pthread_sigmask(SIG_BLOCK, &mask, NULL);
  if (host->sa_flags & SA_SIGINFO) host->sa_sigaction(number, info, context);
  else host->sa_handler(number);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  CpuWorker *worker = worker_current();
  Trap *trap = worker ? &worker->trap : NULL;
  bool sent = info->si_code <= 0;
  if (trap && trap->armed && (!sent || trap->halting)) {
    trap->signal = number;
    trap->address = info->si_addr;
    trap_leave(trap);
  }
  if (!(trap && sent && trap->halting)) pass_on(number, info, context);
}

static void install(void) {
  key_error = pthread_key_create(&key, NULL);
  if (key_error) return;
  /* With nothing blocked in the handler, the jump need not restore a mask. */
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
  for (size_t i = 0; i < COUNT_OF(signals); i++) sigaction(signals[i], &action, &previous[i]);
}

Status trap_install(void) {
  pthread_once(&once, install);
  return key_error ? fail("cannot start the CPU back end: %s", strerror(key_error)) : OK;
}

pthread_key_t trap_key(void) { return key; }

void trap_block_signals(sigset_t *before) {
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < COUNT_OF(signals); i++) sigdelset(&blocked, signals[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, before);
}

void trap_halt(Trap *trap, pthread_t thread) {
  struct sigaction current;
  sigaction(SIGILL, NULL, &current);
  if (current.sa_sigaction != on_signal) return; /* the host has taken the signal over */
  trap->halting = true;
  pthread_kill(thread, SIGILL);
}

void trap_leave(Trap *trap) {
  trap->armed = false;
  siglongjmp(trap->exit, 1);
}

const char *trap_describe(Trap *trap) {
  switch (trap->signal) {
    case 0: return trap->what;
    case SIGFPE: return "integer division by zero, or one that overflows";
    case SIGILL:
    case SIGTRAP: return "illegal instruction";
    default:
      /* The processor gives no address for a misaligned access or a wild pointer. */
      if (!trap->address) return "illegal memory access: a null, wild or misaligned address";
      snprintf(trap->what, sizeof trap->what, "illegal memory access at address %p", trap->address);
      return trap->what;
  }
}
