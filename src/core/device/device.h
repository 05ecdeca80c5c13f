/* A device as one context sees it: its back end, streams and memory, and whether it still works. */
#ifndef GG_CORE_DEVICE_DEVICE_H
#define GG_CORE_DEVICE_DEVICE_H

#include <pthread.h>

#include "backend/backend.h"
#include "core/device/context.h"

typedef struct Stream Stream;

/* Any thread may give memory back, so the lists and counts change only under the lock. */
typedef struct Pool {
  pthread_mutex_t lock;
  Map buckets; /* of ownerless blocks, by size */
  Storage *deferred_frees,
      *last_deferred_free; /* other ownerless storage that queued work still uses */
  Storage *listed;         /* all that have an address, owned or not */
  atomic_bool has_deferred_frees;
  atomic_size_t held, cached;
  atomic_size_t overhead; /* of the storages that have an owner */
  size_t peak, limit;
  bool making_room; /* see device_make_room */
} Pool;

/* See descriptor.h. */
typedef struct Descriptors {
  Map by_key;
  uint64_t round, swept;       /* the present one, and that of the last sweep */
  size_t new_count, new_bytes; /* since then */
} Descriptors;

/* Roughly what CUDA keeps, on the host and the device together, for each of these. */
enum {
  EXEC_OVERHEAD = 128 << 10,
  EXEC_NODE_OVERHEAD = 4 << 10,
  CODE_OVERHEAD = 128 << 10,
  STREAM_OVERHEAD = 128 << 10
};

struct Device {
  Context *context;
  const Backend *backend;
  int ordinal;
  char name[24];
  Handle handle; /* null until it is opened */
  DeviceProperties properties;
  Stream *stream;  /* the default one */
  Stream *streams; /* all that it ever had, since timepoints may outlive their owners */
  atomic_int open_streams;
  Pool pool;
  Descriptors descriptors;
  Storage *scratch;               /* for reduces outside graphs */
  VECTOR(Storage *) libraries;    /* the latest first: see library.h */
  Storage *_Atomic collectives;   /* the world's, if its kernels wait for other ranks */
  StopFlag *stop;                 /* null until a loop needs it */
  void *spare;                    /* see device_spare_bytes */
  int forks;                      /* process_forks when it was opened */
  struct IndexFault *index_fault; /* null until a kernel may need it: see index_fault.h */
  unsigned *index_claim;
  atomic_long starves_in; /* see device_starve_at */
  bool finishing;         /* its waits report nothing */
  bool faulted;
  char fault[1024];
};

Device *device_new(Context *context, const Backend *backend, int ordinal);
Status device_open(Device *device);

/* What the device's kernels may use, in bytes. Setting one waits for the device. */
Status device_get_limit(Device *device, Limit which, size_t *bytes);
Status device_set_limit(Device *device, Limit which, int64_t bytes);

/* Lets queued work end, and reports nothing. */
void device_finish(Device *device);
void device_free(Device *device);

extern int process_forks;

/* It belongs to the parent of a fork: no call may reach its back end, not even to release. */
static inline bool device_foreign(const Device *device) { return device->forks != process_forks; }
static inline bool device_lost(const Device *device) {
  return device->faulted || device_foreign(device);
}

__attribute__((cold)) Status device_explain_loss(const Device *device);
static inline Status device_usable(const Device *device) {
  return device_lost(device) ? device_explain_loss(device) : OK;
}

/* Every status from the back end passes through here, so that the first fault is remembered. */
__attribute__((cold)) Status device_note_fault(Device *device);
static inline Status device_report(Device *device, Status status) {
  return status == FAULTED ? device_note_fault(device) : status;
}

/* For the specs, in a build with assertions: the back end's `n`th call from now runs out of memory,
   and so does every later one, until a block is given back. 0 ends that. Returns how many calls
   were still to go. */
enum { STARVED = -1 };
long device_starve_at(Device *device, long n);
bool device_starves(Device *device);

/* One try, for callers that must not wait or touch the pool. */
#define DEVICE_CALL_ONCE(device, slot, ...)                                                        \
  (ASSERTIONS && device_starves(device)                                                            \
       ? EXHAUSTED                                                                                 \
       : device_report(device, (device)->backend->slot((device)->handle, __VA_ARGS__)))

/* Waits for all queued work, and gives the driver all the memory that has no owner. */
__attribute__((cold)) Status device_make_room(Device *device);

/* A driver needs memory for nearly anything, and the pool may be holding all of it. So a call that
   runs out is evaluated once more, after making room. Not under the pool's lock. */
#define WITH_ROOM(device, call)                                                                    \
  __extension__({                                                                                  \
    Status tried_ = (call);                                                                        \
    if (tried_ == EXHAUSTED && (tried_ = device_make_room(device)) == OK) tried_ = (call);         \
    tried_;                                                                                        \
  })

#define DEVICE_CALL(device, slot, ...)                                                             \
  WITH_ROOM(device, DEVICE_CALL_ONCE(device, slot, __VA_ARGS__))

/* Raises, once, an index that was out of range, or what check mode has found; and always, that the
   job has failed. Every wait of the user's ends with it. */
Status world_check(struct World *world);
Status device_raise_index_fault(Device *device);
static inline Status device_findings(Device *device) {
  if (device->context->world) TRY(world_check(device->context->world));
  if (device->index_fault) TRY(device_raise_index_fault(device));
  bool checks = device->properties.checks && !device_lost(device) && !device->finishing;
  return checks ? device->backend->findings(device->handle) : OK;
}

Status device_sync(Device *device);

/* A few bytes of the device's memory that nothing uses, for disabled work to point at. */
Status device_spare_bytes(Device *device, void **address);

Status device_stop_flag(Device *device, const StopFlag **flag);
static inline bool device_stopping(const Device *device) {
  return device->stop && device->stop->raised;
}
/* Waits for the loops that were told to stop, and lets new ones run. */
Status device_allow_loops(Device *device);

#endif
