/* Reading regular files, and replacing them wholly or not at all. */
#ifndef GG_CORE_FILE_DISK_H
#define GG_CORE_FILE_DISK_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

Status disk_open(const char *path, int *descriptor, size_t *size);
void disk_close(int descriptor);

/* All of the bytes, or a failure. */
Status disk_read(int descriptor, size_t at, void *to, size_t bytes);
Status disk_write(int descriptor, const void *from, size_t bytes);
Status disk_write_at(int descriptor, size_t at, const void *from, size_t bytes);

/* A new file beside the one that it is to replace. */
typedef struct Draft {
  int descriptor;
  bool replaces;
  char path[PATH_MAX], target[PATH_MAX];
} Draft;

Status draft_begin(Draft *draft, const char *path);

/* Puts the draft in its target's place if `status` is OK, and otherwise removes it. */
Status draft_end(Draft *draft, Status status);

#endif
