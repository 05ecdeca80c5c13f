#include "base/helpers.h"

#include <sched.h>
#include <signal.h>

void helpers_start(Helpers *helpers, size_t wanted, void *(*help)(void *), void *argument) {
  helpers->count = 0;
  if (wanted == 0) return;
  if (wanted > MOST_HELPERS) wanted = MOST_HELPERS;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0 && wanted >= (size_t)CPU_COUNT(&cores))
    wanted = (size_t)CPU_COUNT(&cores) - 1;
  sigset_t all, usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  while (helpers->count < wanted &&
         pthread_create(&helpers->threads[helpers->count], NULL, help, argument) == 0)
    helpers->count++;
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

void helpers_join(Helpers *helpers) {
  while (helpers->count > 0) pthread_join(helpers->threads[--helpers->count], NULL);
}
