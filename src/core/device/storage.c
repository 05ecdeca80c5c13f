#include "core/device/storage.h"

#include "core/device/pool.h"

Status storage_wrap(Device *device, void *address, size_t bytes, void (*release)(void *),
                    void *owner, Storage **out) {
  Storage *storage = mem_alloc(sizeof *storage);
  if (!storage) return FAILED;
  storage->refs = 1;
  storage->id = context_id(device->context);
  storage->device = device;
  storage->address = address;
  storage->bytes = bytes;
  storage->release = release;
  storage->owner = owner;
  if (address) pool_register(storage);
  *out = storage;
  return OK;
}

Status storage_borrow(Device *device, void *address, size_t bytes, void (*release)(void *),
                      void *owner, Storage **out) {
  TRY(context_add_loan(device->context));
  Status status = storage_wrap(device, address, bytes, release, owner, out);
  if (status == OK) (*out)->is_loan = true;
  else context_drop_loan(device->context);
  return status;
}

void storage_add_overhead(Storage *storage, size_t bytes) {
  storage->overhead += bytes;
  storage->device->pool.overhead += bytes;
}

void storage_release(Storage *storage) {
  if (!storage || !refs_drop(&storage->refs)) return;
  if (storage->overhead) storage->device->pool.overhead -= storage->overhead;
  mem_free(storage->name);
  storage->name = NULL;
  storage->watched = storage->read_only = false;
  storage->scratch_of = 0;
  pool_take_back(storage);
}

static Status announce_write(Storage *storage) {
  const Context *context = storage->device->context;
  return storage->watched && context->before_write ? context->before_write(storage) : OK;
}

Status storage_order_slowly(Storage *storage, Stream *stream, bool write) {
  if (write) TRY(announce_write(storage));
  TRY(stream_follow(stream, storage->write));
  if (write) {
    for (int i = 0; i < storage->reader_count; i++) TRY(stream_follow(stream, storage->reads[i]));
  } else if (storage_reader_slot(storage, stream) == STORAGE_READERS) {
    /* One reader too many takes over the last slot, and so must outlast its work. */
    TRY(stream_follow(stream, storage->reads[STORAGE_READERS - 1]));
  }
  return OK;
}

Status storage_refuse_temporary(const Storage *storage, const char *why) {
  return fail(
      "the temporary made at %s %s: keep its value in a buffer, with b:assign(t) or t:clone()",
      storage->made_at, why);
}

Status storage_wait(Storage *storage, bool write) {
  if (storage_is_temporary(storage))
    return storage_refuse_temporary(storage,
                                    "exists only inside its graph, and the host cannot reach it");
  TRY(device_usable(storage->device));
  if (write) storage->scratch_of = 0;
  if (write) TRY(announce_write(storage));
  TRY(timepoint_wait(storage->write));
  for (int i = 0; write && i < storage->reader_count; i++) TRY(timepoint_wait(storage->reads[i]));
  return OK;
}

bool storage_idle(const Storage *storage, const Stream *except) {
  for (int i = 0; i < storage->reader_count; i++)
    if (storage->reads[i].stream != except && !timepoint_done(storage->reads[i])) return false;
  return storage->write.stream == except || timepoint_done(storage->write);
}

bool storage_poll(const Storage *storage) {
  for (int i = 0; i < storage->reader_count; i++)
    if (!timepoint_poll(storage->reads[i])) return false;
  return timepoint_poll(storage->write);
}
