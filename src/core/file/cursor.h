/* A place in an open file, for a library that reads, writes and seeks through callbacks. Those can
   only say that they failed, so the cursor keeps the reason. */
#ifndef GG_CORE_FILE_CURSOR_H
#define GG_CORE_FILE_CURSOR_H

#include <stdint.h>

#include "core/file/disk.h"

typedef struct FileCursor {
  int descriptor;
  size_t at, size;
  Status status; /* of the first failure, whose message stands */
} FileCursor;

/* These give the number of bytes, or the new place, or else -1. A read stops at the end. */
int64_t cursor_read(FileCursor *cursor, void *to, size_t bytes);
int64_t cursor_write(FileCursor *cursor, const void *from, size_t bytes);
int64_t cursor_seek(FileCursor *cursor, int64_t offset, int whence);

#endif
