#include "core/buffer/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/device/issue.h"
#include "core/device/pool.h"

enum { STAGING_LIMIT = 16 << 20 }; /* a larger write waits its turn rather than be copied twice */
#define BYTES_LIMIT ((size_t)1 << 60)

Status layout_new(DType dtype, int rank, const int64_t *shape, Layout **out) {
  if (rank > RANK_LIMIT) return fail("a shape has at most %d dimensions", RANK_LIMIT);
  size_t span = dtypes[dtype].size; /* leaves out empty axes, so that no stride can overflow */
  bool empty = false;
  for (int i = 0; i < rank; i++) {
    if (shape[i] < 0) return fail("a size cannot be negative, got %" PRId64, shape[i]);
    if (shape[i] == 0) empty = true;
    else if (__builtin_mul_overflow(span, shape[i], &span) || span > BYTES_LIMIT)
      return fail("the shape is too large: more than 2^60 bytes");
  }
  Layout *layout = mem_alloc(sizeof *layout + rank * sizeof *shape);
  if (!layout) return FAILED;
  atomic_init(&layout->refs, 1);
  layout->dtype = dtype;
  layout->rank = rank;
  layout->bytes = empty ? 0 : span;
  layout->count = layout->bytes / dtypes[dtype].size;
  for (int i = 0; i < rank; i++) layout->shape[i] = shape[i];
  *out = layout;
  return OK;
}

void layout_release(Layout *layout) {
  if (layout && refs_drop(&layout->refs)) mem_free(layout);
}

bool layout_equal(const Layout *a, const Layout *b) {
  return a->dtype == b->dtype && a->rank == b->rank &&
         memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

Shape layout_shape(const Layout *layout) {
  Shape shape;
  shape.rank = layout->rank;
  memcpy(shape.sizes, layout->shape, layout->rank * sizeof *layout->shape);
  return shape;
}

LayoutText layout_text(const Layout *layout) {
  LayoutText out;
  char *end = out.text + sprintf(out.text, "%s[", dtypes[layout->dtype].name);
  int i = 0;
  for (; i < layout->rank && end - out.text < 64; i++)
    end += sprintf(end, "%s%" PRId64, i ? ", " : "", layout->shape[i]);
  sprintf(end, "%s]", i < layout->rank ? ", ..." : "");
  return out;
}

Status buffer_new(Placement placement, DType dtype, int rank, const int64_t *shape, Buffer *out) {
  Buffer buffer = {0};
  TRY(layout_new(dtype, rank, shape, &buffer.layout));
  Stream *stream = stream_on(placement.device, placement.current);
  Status status =
      pool_alloc(placement.device, buffer.layout->bytes, placement.pinned, stream, &buffer.storage);
  if (status == OK) *out = buffer;
  else layout_release(buffer.layout);
  return status;
}

void buffer_retain(const Buffer *buffer) {
  storage_retain(buffer->storage);
  refs_add(&buffer->layout->refs);
}

void buffer_clear(Buffer *buffer) {
  Buffer old = *buffer;
  *buffer = (Buffer){0};
  layout_release(old.layout);
  storage_release(old.storage);
}

bool buffers_overlap(const Buffer *a, const Buffer *b) {
  return a->storage == b->storage && a->layout->bytes && b->layout->bytes &&
         a->offset < b->offset + b->layout->bytes && b->offset < a->offset + a->layout->bytes;
}

static Status transfer(Storage *storage, const Copy *copy) {
  if (!storage->pinned) return DEVICE_CALL(storage->device, transfer, copy);
  memcpy(copy->to, copy->from, copy->bytes);
  return OK;
}

Status buffer_read(const Buffer *buffer, size_t at, void *to, size_t bytes) {
  ASSERT(at + bytes <= buffer->layout->bytes);
  TRY(storage_wait(buffer->storage, false));
  if (bytes == 0) return OK;
  return transfer(buffer->storage,
                  &(Copy){to, buffer_address(buffer) + at, bytes, .to_pageable = true});
}

/* Queues the write behind the work that it would otherwise wait for. */
static Status write_through(Storage *staging, Storage *storage, Copy copy, Stream *stream) {
  TRY(storage_wait(staging, true));
  copy.from = memcpy(staging->address, copy.from, copy.bytes);
  copy.from_pageable = false;
  Access accesses[] = {{staging}, {storage, .write = true}};
  return work_issue(stream, &(Work){WORK_COPY, .copy = copy}, accesses, 2, NULL);
}

Status buffer_write(const Buffer *buffer, size_t at, const void *from, size_t bytes,
                    Stream *current) {
  Storage *storage = buffer->storage, *staging;
  ASSERT(at + bytes <= buffer->layout->bytes);
  if (storage->read_only) return fail("the buffer is read-only");
  if (bytes == 0) return device_usable(storage->device);
  Copy copy = {buffer_address(buffer) + at, from, bytes, .from_pageable = true};
  if (!storage->pinned && bytes <= STAGING_LIMIT && !storage_poll(storage)) {
    Status status = pool_alloc(storage->device, bytes, true, NULL, &staging);
    if (status == OK) {
      status = write_through(staging, storage, copy, stream_on(storage->device, current));
      storage_release(staging);
    }
    if (status != EXHAUSTED) return status;
  }
  TRY(storage_wait(storage, true));
  return transfer(storage, &copy);
}
