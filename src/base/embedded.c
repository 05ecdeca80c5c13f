#include "base/embedded.h"

#include <string.h>

const char *embedded_lookup(const Embedded *table, const char *path) {
  for (const Embedded *file = table; file->path; file++)
    if (strcmp(file->path, path) == 0) return file->text;
  return NULL;
}
