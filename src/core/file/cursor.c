#include "core/file/cursor.h"

#include <stdio.h>

int64_t cursor_read(FileCursor *cursor, void *to, size_t bytes) {
  size_t left = cursor->at < cursor->size ? cursor->size - cursor->at : 0;
  if (bytes > left) bytes = left;
  if (cursor->status == OK) cursor->status = disk_read(cursor->descriptor, cursor->at, to, bytes);
  if (cursor->status != OK) return -1;
  cursor->at += bytes;
  return (int64_t)bytes;
}

int64_t cursor_write(FileCursor *cursor, const void *from, size_t bytes) {
  if (cursor->status == OK)
    cursor->status = disk_write_at(cursor->descriptor, cursor->at, from, bytes);
  if (cursor->status != OK) return -1;
  cursor->at += bytes;
  if (cursor->at > cursor->size) cursor->size = cursor->at;
  return (int64_t)bytes;
}

int64_t cursor_seek(FileCursor *cursor, int64_t offset, int whence) {
  size_t base = whence == SEEK_CUR ? cursor->at : whence == SEEK_END ? cursor->size : 0;
  if (__builtin_add_overflow((int64_t)base, offset, &offset) || offset < 0) return -1;
  cursor->at = (size_t)offset;
  return offset;
}
