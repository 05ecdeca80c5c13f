#include "core/buffer/external.h"

#include "core/device/pool.h"

typedef struct Search {
  char *address; /* of the span, gaps included */
  size_t bytes;
  Storage *live;            /* counted */
  VECTOR(Timepoint) points; /* the work queued on ownerless storage */
} Search;

static void run_callbacks(void *first) {
  for (ReleaseCallback *callback = first, *next; callback; callback = next) {
    next = callback->next;
    callback->release(callback->data);
    mem_free(callback);
  }
}

bool storage_is_external(const Storage *storage) { return storage->release == run_callbacks; }

void external_add_callback(Storage *storage, ReleaseCallback *callback) {
  callback->next = storage->owner;
  storage->owner = callback;
}

static Status note_timepoint(Search *search, Timepoint point) {
  return timepoint_done(point) ? OK : VECTOR_PUSH(search->points, point);
}

/* One live storage is enough: if it does not hold all of the bytes, they are refused anyway. */
static Status consider(Storage *storage, void *data) {
  Search *search = data;
  uintptr_t ours = (uintptr_t)storage->address, theirs = (uintptr_t)search->address;
  if (search->live || ours >= theirs + search->bytes || theirs >= ours + storage->bytes) return OK;
  if (refs_add_if_live(&storage->refs)) {
    search->live = storage;
    return OK;
  }
  if (storage->bucket) return fail("the memory is that of a buffer that has been freed");
  for (int i = 0; i < storage->reader_count; i++) TRY(note_timepoint(search, storage->reads[i]));
  return note_timepoint(search, storage->write);
}

static Status share(const ExternalMemory *external, Buffer *buffer, const Search *search) {
  const Storage *storage = buffer->storage;
  size_t start = (uintptr_t)search->address - (uintptr_t)storage->address;
  if (start > storage->bytes || search->bytes > storage->bytes - start)
    return fail("the %zu bytes at %p partly overlap a live buffer's %zu at %p, so work on the two "
                "could not be ordered: lend the whole first, or release the other",
                search->bytes, (void *)search->address, storage->bytes, (void *)storage->address);
  buffer->offset += start;
  if (storage->device != external->device && !external->any_device)
    return fail("the memory overlaps a live buffer on %s, and cannot also be on %s",
                storage->device->name, external->device->name);
  /* A view whose elements repeat is read-only whatever its memory is. */
  if (storage->read_only != external->read_only && !buffer->layout->repeats)
    return fail("the memory overlaps a live buffer that is %s, and cannot also be %s",
                storage->read_only ? "read-only" : "writable",
                external->read_only ? "read-only" : "writable");
  return device_usable(storage->device);
}

static Status inherit(Storage *storage, const Search *search) {
  Stream *stream = storage->device->stream;
  if (search->points.count == 0) return OK;
  TRY(stream_admit(stream));
  for (size_t i = 0; i < search->points.count; i++)
    TRY(stream_follow(stream, search->points.at[i]));
  storage_track(storage, stream_advance(stream, NULL), true);
  return OK;
}

static Status place(const ExternalMemory *external, Buffer *buffer, Search *search) {
  Device *device = external->device;
  const Context *context = device->context;
  Status status = OK;
  for (size_t i = 0; search->bytes && i < context->devices.count && status == OK; i++)
    status = pool_for_each(context->devices.at[i], consider, search);
  if ((buffer->storage = search->live)) return share(external, buffer, search);
  TRY(status);
  bool pinned = false;
  if (search->bytes) TRY(DEVICE_CALL(device, locate, search->address, search->bytes, &pinned));
  TRY(storage_borrow(device, search->bytes ? search->address : NULL, search->bytes, run_callbacks,
                     NULL, &buffer->storage));
  buffer->storage->pinned = pinned;
  buffer->storage->read_only = external->read_only;
  return inherit(buffer->storage, search);
}

Status external_import(const ExternalMemory *external, Buffer *buffer) {
  const Layout *layout = buffer->layout;
  const DTypeInfo *element = &dtypes[layout->dtype];
  Search search = {.bytes = layout->before + layout->after};
  TRY(device_usable(external->device));
  if (search.bytes && !external->address) return fail("the address is null");
  if (layout->before >= (uintptr_t)external->address && layout->before)
    return fail("the strides reach %zu bytes before the address %p, where there is no memory",
                layout->before, (void *)external->address);
  if (search.bytes && (uintptr_t)external->address % element->size)
    return fail("the address %p is not aligned to %d bytes, as %s needs", (void *)external->address,
                element->size, element->name);
  if (search.bytes) search.address = external->address - layout->before;
  buffer->offset = layout->before;
  Status status = place(external, buffer, &search);
  mem_free(search.points.at);
  return status;
}
