/* Errors for unknown names that point at the nearest known one. */
#ifndef GG_BASE_SUGGEST_H
#define GG_BASE_SUGGEST_H

#include "base/error.h"

/* Start from {.word = ...} and offer every known name. `best` stays empty unless one is near the
   word, contains it, or is our name for what others call that. */
typedef struct Suggestion {
  const char *word;
  char best[64];
  int distance;
} Suggestion;

void suggest_offer(Suggestion *suggestion, const char *name);

/* Sets "unknown <what> '<word>' (did you mean '<best>'?)". */
void suggest_error(const Suggestion *suggestion, const char *what);
#define fail_unknown(suggestion, what) (suggest_error(suggestion, what), FAILED)

#endif
