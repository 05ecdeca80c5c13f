/* The walk over a WAV file's chunks ends, and never asks for bytes that the file lacks. */
#include "core/file/riff.h"

#include <sys/mman.h>

#include "fuzz.h"

Status fuzz(const char *bytes, size_t size) {
  int descriptor = memfd_create("riff", 0);
  assert(descriptor >= 0 && disk_write(descriptor, bytes, size) == OK);
  size_t placeholder_at = 0;
  Status status = riff_check_length(descriptor, size, &placeholder_at);
  assert(placeholder_at == 0 || placeholder_at + 4 <= size);
  assert(!strstr(error_message(), "it ends after"));
  disk_close(descriptor);
  return status;
}
