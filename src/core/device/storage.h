/* Something on a device that work uses: memory, loaded code, an executable.

   Owners are counted, but queued work is not, since that would take an event for each launch.
   Instead a storage keeps the timepoint of its last write, and of each stream's last read since.
   Work on another stream, or on the host, waits for those that it conflicts with. When the last
   owner goes, the same timepoints tell the pool when the memory may be reused or freed. */
#ifndef GG_CORE_DEVICE_STORAGE_H
#define GG_CORE_DEVICE_STORAGE_H

#include "core/device/stream.h"

enum { STORAGE_READERS = 4 };

struct Storage {
  Refs refs;
  uint64_t id; /* never used again, unlike the struct and its address */
  Device *device;
  char *address;
  size_t bytes;
  Timepoint write, reads[STORAGE_READERS]; /* the last write, and each stream's last read since */
  int reader_count;
  /* The Graph.lineage of the graph that made it empty while recording, until anything but that
     graph writes it; or 0. A save of that graph leaves the contents out. */
  uint64_t scratch_of;
  struct Bucket *bucket;        /* where it returns, if it is the pool's */
  size_t block_size;            /* what the back end allocated for it, if anything */
  size_t overhead;              /* see storage_add_overhead */
  void (*release)(void *owner); /* otherwise: called once, after queued work, on any thread */
  void *owner;
  Storage *next;                /* in a queue of the pool, while it has no owner */
  Storage *neighbour, **listed; /* the links of Pool.listed */
  char *name;
  void *proxy;      /* the binding's, while nodes refer to it */
  uint64_t changed; /* the context's epoch when it last moved, or its code changed */
  /* A temporary has no memory: see core/graph/temporary.h. These are 0 in any other storage. */
  uint64_t made_in;    /* the id of the body that was being recorded */
  const char *made_at; /* the script's line */
  bool defined;        /* a node has given it its value */
  atomic_int exports;
  bool pinned, is_code, is_descriptor, is_loan, read_only;
  bool watched; /* writes to it go through Context.before_write first */
  bool movable; /* a module's variable, whose address a reload changes */
};

/* Bytes [lo, hi) of a storage, as one piece of work uses them. */
typedef struct Access {
  Storage *storage;
  size_t lo, hi;
  bool write;
  int value; /* which of the operation's values it is, or -1 */
} Access;

/* Storage that is not the pool's. If this fails, `release` is not called. */
Status storage_wrap(Device *device, void *address, size_t bytes, void (*release)(void *),
                    void *owner, Storage **out);
/* The same for what is the host's, which counts as a loan until it is released. */
Status storage_borrow(Device *device, void *address, size_t bytes, void (*release)(void *),
                      void *owner, Storage **out);
static inline void storage_retain(Storage *storage) { refs_add(&storage->refs); }
void storage_release(Storage *storage); /* any thread */

static inline bool storage_is_temporary(const Storage *storage) { return storage->made_in != 0; }

/* Fails, for a temporary that cannot be used as asked. `why` goes on from its name. */
Status storage_refuse_temporary(const Storage *storage, const char *why);

/* An estimate of what a driver keeps for it. It paces the collector, and is in no other count. */
void storage_add_overhead(Storage *storage, size_t bytes);

/* Makes the stream's next work wait for what it conflicts with. Call storage_track after it. */
Status storage_order_slowly(Storage *storage, Stream *stream, bool write);
static inline Status storage_order(Storage *storage, Stream *stream, bool write) {
  bool alone = !(write && storage->watched) &&
               (!storage->write.stream || storage->write.stream == stream) &&
               (storage->reader_count == 0 ||
                (storage->reader_count == 1 && storage->reads[0].stream == stream));
  return alone ? OK : storage_order_slowly(storage, stream, write);
}

static inline int storage_reader_slot(const Storage *storage, const Stream *stream) {
  int i = 0;
  while (i < storage->reader_count && storage->reads[i].stream != stream) i++;
  return i;
}

static inline void storage_track(Storage *storage, Timepoint point, bool write) {
  if (write) {
    storage->write = point;
    storage->reader_count = 0;
    return;
  }
  int i = storage_reader_slot(storage, point.stream);
  if (i == STORAGE_READERS) i--;
  else if (i == storage->reader_count) storage->reader_count++;
  storage->reads[i] = point;
}

/* Waits until the host may read, or write. */
Status storage_wait(Storage *storage, bool write);

/* Whether no work is queued on it but on `except`, which may be null, as far as is known. */
bool storage_idle(const Storage *storage, const Stream *except);
bool storage_poll(const Storage *storage); /* the same, after asking the device */

#endif
