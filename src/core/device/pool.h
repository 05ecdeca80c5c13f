/* A device's memory: blocks are kept for reuse, and nothing goes while queued work needs it. */
#ifndef GG_CORE_DEVICE_POOL_H
#define GG_CORE_DEVICE_POOL_H

#include "core/device/storage.h"

typedef struct Usage {
  size_t live;   /* held by an owner or by queued work, as requested */
  size_t cached; /* kept for reuse */
  size_t peak;   /* the most that was live */
} Usage;

/* `stream` is where the memory will be used first, or null for the host. The block may still have
   the timepoints of its last use, which order the new one. Before answering EXHAUSTED, it waits and
   gives back all that is cached. */
Status pool_alloc(Device *device, size_t bytes, bool pinned, Stream *stream, Storage **out);

/* A storage with an address is registered until it is destroyed. `visit` runs under the pool's
   lock, and its first failure ends the walk. */
void pool_register(Storage *storage);
Status pool_for_each(Device *device, Status (*visit)(Storage *, void *), void *data);

/* The library's own memory, which no count or limit includes. */
Status pool_alloc_uncounted(Device *device, size_t bytes, bool pinned, Storage **out);

void pool_take_back(Storage *storage); /* from its last owner, on any thread */

/* Destroys the ownerless storage whose work has finished; `some` stops at the first that is
   busy. */
void pool_retire(Device *device);
void pool_retire_some(Device *device);

Usage pool_usage(Device *device);

/* These give cached blocks back to the driver: those that no work uses, or all, after a wait. */
void pool_free_idle(Device *device);
Status pool_trim(Device *device);

void pool_close(Device *device);

#endif
