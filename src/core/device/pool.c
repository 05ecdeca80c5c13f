#include "core/device/pool.h"

#include "core/device/descriptor.h"

/* A queue of ownerless blocks of one size, the longest unused first. */
typedef struct Bucket {
  size_t size, count;
  bool pinned;
  Storage *first, *last;
} Bucket;

enum {
  SMALLEST_BLOCK = 256,
  LARGE_UNIT = 2 << 20,
  BUSY_BYTES = 64 << 20, /* a bucket with this much in flight hands out a busy block, */
  BUSY_BLOCKS = 256,     /* and so does one with this many */
  CACHED_SHARE = 16      /* a miss empties a cache that is above 1/16 of the device's memory */
};

/* Eight sizes between powers of two waste at most an eighth, and large blocks at most 2 MiB. */
static size_t block_size(size_t bytes) {
  size_t unit = SMALLEST_BLOCK;
  while (unit < LARGE_UNIT && 16 * unit < bytes) unit *= 2;
  return round_up(bytes, unit);
}

static void enqueue(Storage **first, Storage **last, Storage *storage) {
  storage->next = NULL;
  *(*first ? &(*last)->next : first) = storage;
  *last = storage;
}

/* In the child of a fork, the lock may be held for good by a thread that is not there. */
static void lock(Device *device) {
  if (!device_foreign(device)) pthread_mutex_lock(&device->pool.lock);
}

static void unlock(Device *device) {
  if (!device_foreign(device)) pthread_mutex_unlock(&device->pool.lock);
}

void pool_register(Storage *storage) {
  lock(storage->device);
  storage->listed = &storage->device->pool.listed;
  storage->neighbour = *storage->listed;
  if (storage->neighbour) storage->neighbour->listed = &storage->neighbour;
  *storage->listed = storage;
  unlock(storage->device);
}

/* In the child of a fork the list may be half changed, and nobody walks it. */
static void unregister(Storage *storage) {
  if (!storage->address || device_foreign(storage->device)) return;
  lock(storage->device);
  *storage->listed = storage->neighbour;
  if (storage->neighbour) storage->neighbour->listed = storage->listed;
  unlock(storage->device);
}

Status pool_for_each(Device *device, Status (*visit)(Storage *, void *), void *data) {
  Status status = OK;
  if (device_foreign(device)) return OK;
  lock(device);
  for (Storage *at = device->pool.listed; at && status == OK; at = at->neighbour)
    status = visit(at, data);
  unlock(device);
  return status;
}

static void free_block(Device *device, const Storage *storage) {
  device->backend->free(device->handle, storage->address, storage->block_size, storage->pinned);
  if (ASSERTIONS && device->starves_in == STARVED) device_starve_at(device, 0);
}

static void destroy(Storage *storage) {
  Device *device = storage->device;
  unregister(storage);
  if (storage->is_loan) context_drop_loan(device->context);
  if (storage->release) storage->release(storage->owner);
  else if (storage->block_size && !device_foreign(device)) free_block(device, storage);
  mem_free(storage);
}

static void shelve(Storage *storage) {
  Bucket *bucket = storage->bucket;
  enqueue(&bucket->first, &bucket->last, storage);
  bucket->count++;
  storage->device->pool.cached += bucket->size;
}

void pool_take_back(Storage *storage) {
  ASSERT(storage->refs == 0 && storage->exports == 0);
  Device *device = storage->device;
  Pool *pool = &device->pool;
  if (!storage->bucket && !device->collectives && storage_idle(storage, NULL)) {
    destroy(storage);
    return;
  }
  lock(device);
  if (storage->bucket) {
    pool->held -= storage->bytes;
    shelve(storage);
  } else {
    enqueue(&pool->deferred_frees, &pool->last_deferred_free, storage);
    pool->has_deferred_frees = true;
  }
  unlock(device);
}

/* Only the thread that uses the context takes from a queue, so its head stays while unlocked. */
static Storage *peek(Device *device, Storage *const *first) {
  lock(device);
  Storage *storage = *first;
  unlock(device);
  return storage;
}

static Storage *unshelve(Device *device, Bucket *bucket) {
  lock(device);
  Storage *storage = bucket->first;
  bucket->first = storage->next;
  bucket->count--;
  device->pool.cached -= bucket->size;
  unlock(device);
  return storage;
}

/* Release callbacks may release more, so they run unlocked. */
static void retire(Device *device, bool (*finished)(const Storage *), bool thorough) {
  Pool *pool = &device->pool;
  Storage *first_busy = NULL, *storage;
  while ((storage = peek(device, &pool->deferred_frees)) && storage != first_busy) {
    bool done = finished(storage);
    if (!done && !thorough) return;
    if (!done && !first_busy) first_busy = storage;
    lock(device);
    pool->deferred_frees = storage->next;
    if (!done) enqueue(&pool->deferred_frees, &pool->last_deferred_free, storage);
    pool->has_deferred_frees = pool->deferred_frees != NULL;
    unlock(device);
    if (done) destroy(storage);
  }
}

/* To free some things, a driver waits for all kernels, and a collective's waits for other ranks. */
static bool may_free(const Storage *storage) {
  const Storage *collectives = storage->device->collectives;
  return storage_poll(storage) && (!collectives || storage_poll(collectives));
}

void pool_retire(Device *device) { retire(device, may_free, true); }
void pool_retire_some(Device *device) { retire(device, may_free, false); }

static void free_cached(Device *device, bool (*finished)(const Storage *)) {
  const Map *buckets = &device->pool.buckets;
  for (size_t i = 0; i < buckets->capacity; i++) {
    Bucket *bucket = buckets->slots[i].value;
    Storage *storage;
    while (bucket && (storage = peek(device, &bucket->first)) && finished(storage))
      destroy(unshelve(device, bucket));
  }
}

void pool_free_idle(Device *device) {
  free_cached(device, storage_poll);
  if (device->backend->trim) device->backend->trim(device->handle);
}

Status pool_trim(Device *device) {
  TRY(device_usable(device));
  descriptors_trim(device);
  TRY(context_sync(device->context));
  pool_free_idle(device);
  return OK;
}

static bool regardless(const Storage *storage) { return true; }

void pool_close(Device *device) {
  Map *buckets = &device->pool.buckets;
  storage_release(device->scratch);
  descriptors_close(device);
  retire(device, regardless, true);
  free_cached(device, regardless);
  for (size_t i = 0; i < buckets->capacity; i++) mem_free(buckets->slots[i].value);
  map_free(buckets);
}

Usage pool_usage(Device *device) {
  Pool *pool = &device->pool;
  pool_retire(device);
  lock(device);
  Usage usage = {pool->held, pool->cached, pool->peak};
  for (size_t i = 0; i < pool->buckets.capacity; i++) {
    Bucket *bucket = pool->buckets.slots[i].value;
    for (Storage *storage = bucket ? bucket->first : NULL; storage; storage = storage->next) {
      if (storage_poll(storage)) continue;
      usage.live += storage->bytes;
      usage.cached -= bucket->size;
    }
  }
  unlock(device);
  if (usage.live > pool->peak) usage.peak = pool->peak = usage.live;
  return usage;
}

static Status find_bucket(Pool *pool, size_t size, bool pinned, Bucket **out) {
  if ((*out = map_get(&pool->buckets, size + pinned))) return OK;
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  **out = (Bucket){.size = size, .pinned = pinned};
  if (map_set(&pool->buckets, size + pinned, *out) == OK) return OK;
  mem_free(*out);
  return FAILED;
}

/* A block that is busy on another stream is safe, thanks to its timepoints, but would tie the two
   streams together. It is the last resort before the bucket grows without bound. */
static Storage *reuse(Device *device, Bucket *bucket, Stream *stream) {
  lock(device);
  Storage *storage = bucket->first;
  bool crowded = bucket->count >= BUSY_BLOCKS ||
                 (bucket->count > 2 && bucket->count * bucket->size >= BUSY_BYTES);
  unlock(device);
  if (!storage || !(crowded || storage_idle(storage, stream) || storage_poll(storage))) return NULL;
  return unshelve(device, bucket);
}

static Status exhausted(Device *device, size_t bytes) {
  Pool *pool = &device->pool;
  error_set("out of memory on %s: %zu bytes requested, %zu live, %zu cached", device->name, bytes,
            (size_t)pool->held, (size_t)pool->cached);
  if (pool->limit != SIZE_MAX) error_set("%s, memory_limit %zu", error_message(), pool->limit);
  return EXHAUSTED;
}

static Status allocate(Device *device, size_t size, bool pinned, Storage **out) {
  if (mem_refuses()) return fail("out of memory on %s: the request was made to fail", device->name);
  void *address;
  TRY(DEVICE_CALL(device, alloc, size, pinned, &address));
  if (storage_wrap(device, address, size, NULL, NULL, out) != OK) {
    device->backend->free(device->handle, address, size, pinned);
    return FAILED;
  }
  (*out)->block_size = size;
  (*out)->pinned = pinned;
  return OK;
}

Status pool_alloc_uncounted(Device *device, size_t bytes, bool pinned, Storage **out) {
  return allocate(device, bytes, pinned, out);
}

static Status obtain(Device *device, Bucket *bucket, size_t bytes, Storage **out) {
  Pool *pool = &device->pool;
  if (pool->cached > pool->limit - bytes - pool->held) TRY(pool_trim(device));
  else if (pool->cached > device->properties.memory / CACHED_SHARE)
    free_cached(device, storage_poll);
  Status status = allocate(device, bucket->size, bucket->pinned, out);
  if (status == OK) (*out)->bucket = bucket;
  return status == EXHAUSTED ? exhausted(device, bytes) : status;
}

Status pool_alloc(Device *device, size_t bytes, bool pinned, Stream *stream, Storage **out) {
  Pool *pool = &device->pool;
  TRY(device_usable(device));
  if (bytes == 0) return storage_wrap(device, NULL, 0, NULL, NULL, out);
  if (bytes > pool->limit || pool->held > pool->limit - bytes ||
      (!pinned && bytes > device->properties.memory))
    return exhausted(device, bytes);
  Bucket *bucket;
  TRY(find_bucket(pool, block_size(bytes), pinned, &bucket));
  Storage *storage = reuse(device, bucket, stream);
  if (!storage) TRY(obtain(device, bucket, bytes, &storage));
  atomic_init(&storage->refs, 1);
  storage->id = context_id(device->context);
  storage->bytes = bytes;
  size_t held = atomic_fetch_add(&pool->held, bytes) + bytes;
  if (held > pool->peak) pool->peak = held;
  *out = storage;
  return OK;
}
