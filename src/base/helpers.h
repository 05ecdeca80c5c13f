/* Threads that help their caller for the length of one call. It must be able to do without them. */
#ifndef GG_BASE_HELPERS_H
#define GG_BASE_HELPERS_H

#include <pthread.h>
#include <stddef.h>

enum { MOST_HELPERS = 8 };

typedef struct Helpers {
  pthread_t threads[MOST_HELPERS];
  size_t count;
} Helpers;

/* Starts as many of those wanted as there are other cores for, and as the system allows. They leave
   every signal to the program's own threads. */
void helpers_start(Helpers *helpers, size_t wanted, void *(*help)(void *), void *argument);
void helpers_join(Helpers *helpers);

#endif
