/* External memory: what a host or another library allocated, and lets gpugraph use.

   Work is ordered by storage, so two live storages must never cover the same bytes. Memory inside a
   live storage therefore becomes a view of that one, and a partial overlap is refused.
   A strided buffer claims all that it spans, gaps included. */
#ifndef GG_CORE_BUFFER_EXTERNAL_H
#define GG_CORE_BUFFER_EXTERNAL_H

#include "core/buffer/buffer.h"

/* What to call when a storage has gone. */
typedef struct ReleaseCallback {
  void (*release)(void *data);
  void *data;
  struct ReleaseCallback *next;
} ReleaseCallback;

typedef struct ExternalMemory {
  Device *device;
  bool any_device; /* it may turn out to be another device's, if that has it already */
  char *address;   /* of the first element */
  bool read_only;
} ExternalMemory;

/* Gives a buffer that has only its layout a storage: the live one that holds those bytes, or a new
   one, which follows the work still queued on them. After a failure the buffer must be cleared. */
Status external_import(const ExternalMemory *external, Buffer *buffer);

bool storage_is_external(const Storage *storage);

/* An external storage takes over `callback`, which came from mem_alloc. */
void external_add_callback(Storage *storage, ReleaseCallback *callback);

/* Whether the storage keeps its memory alive by itself, or through a release callback. */
static inline bool storage_is_kept(const Storage *storage) {
  return !storage_is_external(storage) || storage->owner;
}

#endif
