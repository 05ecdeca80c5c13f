/* Passing bytes through another program, with no shell and no file that has a name. */
#ifndef GG_BASE_FILTER_H
#define GG_BASE_FILTER_H

#include "base/text.h"

/* Runs words[0], found on PATH, on `input`, and appends what it prints. If the program fails, the
   message has what it wrote to stderr. `missing` is the message for when there is none. */
Status filter_run(const char *const *words, const char *missing, const void *input, size_t size,
                  Text *output);

#endif
