/* How far a load or a save has got. A large or slow one shows that on stderr, if that is a
   terminal, in one line which is erased at the end. */
#ifndef GG_CORE_FILE_PROGRESS_H
#define GG_CORE_FILE_PROGRESS_H

#include "core/device/context.h"

typedef struct Progress {
  Context *context;
  const char *verb, *path;
  size_t done, total; /* in bytes */
  double due;         /* when the line is next drawn */
  bool shown;
} Progress;

/* `verb` is such as "loading". Both strings are borrowed. */
Progress progress_new(Context *context, const char *verb, const char *path);

/* Starts counting, also again for another stage. */
void progress_begin(Progress *progress, size_t total);

/* Long transfers call this between pieces, and so can be interrupted. */
Status progress_advance(Progress *progress, size_t bytes);
void progress_end(Progress *progress);

#endif
