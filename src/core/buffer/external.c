#include "core/buffer/external.h"

#include "core/device/pool.h"

typedef struct Search {
  const char *address;
  size_t bytes;
  Storage *live;      /* counted */
  VECTOR(Mark) marks; /* the work queued on ownerless storage */
} Search;

static void end_loans(void *first) {
  for (Loan *loan = first, *next; loan; loan = next) {
    next = loan->next;
    loan->release(loan->data);
    mem_free(loan);
  }
}

bool storage_is_lent(const Storage *storage) { return storage->release == end_loans; }

void loan_attach(Storage *storage, Loan *loan) {
  loan->next = storage->owner;
  storage->owner = loan;
}

/* Another thread may be letting go of it. */
static bool retain_if_live(Storage *storage) {
  int refs = storage->refs;
  while (refs > 0 && !atomic_compare_exchange_weak(&storage->refs, &refs, refs + 1)) continue;
  return refs > 0;
}

static Status note_mark(Search *search, Mark mark) {
  return mark_done(mark) ? OK : VECTOR_PUSH(search->marks, mark);
}

/* One live storage is enough: if it does not hold all of the bytes, they are refused anyway. */
static Status consider(Storage *storage, void *data) {
  Search *search = data;
  uintptr_t ours = (uintptr_t)storage->address, theirs = (uintptr_t)search->address;
  if (search->live || ours >= theirs + search->bytes || theirs >= ours + storage->bytes) return OK;
  if (retain_if_live(storage)) {
    search->live = storage;
    return OK;
  }
  if (storage->bucket) return fail("the memory is that of a buffer that has been freed");
  for (int i = 0; i < storage->reader_count; i++) TRY(note_mark(search, storage->reads[i]));
  return note_mark(search, storage->write);
}

static Status share(const Lent *lent, Buffer *buffer) {
  const Storage *storage = buffer->storage;
  size_t bytes = buffer->layout->bytes;
  buffer->offset = (uintptr_t)lent->address - (uintptr_t)storage->address;
  if (buffer->offset > storage->bytes || bytes > storage->bytes - buffer->offset)
    return fail("the %zu bytes at %p partly overlap a live buffer's %zu at %p, so work on the two "
                "could not be ordered: lend the whole first, or release the other",
                bytes, (void *)lent->address, storage->bytes, (void *)storage->address);
  if (storage->device != lent->device && !lent->any_device)
    return fail("the memory overlaps a live buffer on %s, and cannot also be on %s",
                storage->device->name, lent->device->name);
  if (storage->read_only != lent->read_only)
    return fail("the memory overlaps a live buffer that is %s, and cannot also be %s",
                storage->read_only ? "read-only" : "writable",
                lent->read_only ? "read-only" : "writable");
  return device_usable(storage->device);
}

static Status inherit(Storage *storage, const Search *search) {
  Stream *stream = storage->device->stream;
  if (search->marks.count == 0) return OK;
  TRY(stream_admit(stream));
  for (size_t i = 0; i < search->marks.count; i++) TRY(stream_follow(stream, search->marks.at[i]));
  storage_mark(storage, stream_advance(stream, NULL), true);
  return OK;
}

static Status place(const Lent *lent, Buffer *buffer, Search *search) {
  Device *device = lent->device;
  const Context *context = device->context;
  Status status = OK;
  for (size_t i = 0; search->bytes && i < context->devices.count && status == OK; i++)
    status = pool_survey(context->devices.at[i], consider, search);
  if ((buffer->storage = search->live)) return share(lent, buffer);
  TRY(status);
  bool pinned = false;
  if (search->bytes) TRY(DEVICE_CALL(device, locate, search->address, search->bytes, &pinned));
  TRY(storage_wrap(device, search->bytes ? lent->address : NULL, search->bytes, end_loans, NULL,
                   &buffer->storage));
  buffer->storage->pinned = pinned;
  buffer->storage->read_only = lent->read_only;
  return inherit(buffer->storage, search);
}

Status loan_place(const Lent *lent, Buffer *buffer) {
  const DTypeInfo *element = &dtypes[buffer->layout->dtype];
  Search search = {lent->address, buffer->layout->bytes};
  TRY(device_usable(lent->device));
  if (search.bytes && !lent->address) return fail("the address is null");
  if (search.bytes && (uintptr_t)lent->address % element->size)
    return fail("the address %p is not aligned to %d bytes, as %s needs", (void *)lent->address,
                element->size, element->name);
  Status status = place(lent, buffer, &search);
  mem_free(search.marks.at);
  return status;
}
