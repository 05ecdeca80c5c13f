/* Typed, shaped, strided views of storage, and the host's way to their contents. */
#ifndef GG_CORE_BUFFER_BUFFER_H
#define GG_CORE_BUFFER_BUFFER_H

#include "core/buffer/layout.h"
#include "core/device/storage.h"

/* A plain struct. Whoever keeps one holds a count on both of its parts. */
typedef struct Buffer {
  Storage *storage;
  size_t offset; /* of the first element, in bytes */
  Layout *layout;
} Buffer;

/* Where a new buffer goes. */
typedef struct Placement {
  Device *device;
  Stream *current; /* may be null */
  bool pinned;
} Placement;

Status buffer_new(Placement placement, DType dtype, int rank, const int64_t *shape, Buffer *out);
void buffer_retain(const Buffer *buffer);
void buffer_clear(Buffer *buffer); /* copes with all zeros, and leaves that */

static inline Device *buffer_device(const Buffer *buffer) { return buffer->storage->device; }

/* A temporary has no address, so its views are offsets from null, which show their alignment. */
static inline char *buffer_address(const Buffer *buffer) {
  return (char *)((uintptr_t)buffer->storage->address + buffer->offset); /* NOLINT(*-int-to-ptr) */
}

/* The bytes of its storage that it spans are [start, end). */
static inline size_t buffer_start(const Buffer *buffer) {
  return buffer->offset - buffer->layout->before;
}
static inline size_t buffer_end(const Buffer *buffer) {
  return buffer->offset + buffer->layout->after;
}

/* Whether they share a byte. Views that only interleave do not. For strides too tangled to settle
   quickly, the answer is true. */
bool buffers_overlap(const Buffer *a, const Buffer *b);

/* Whether they are the same bytes for each element, in the same order, whatever their shapes. */
bool buffers_coincide(const Buffer *a, const Buffer *b);

/* The host sees a buffer as its elements in row-major order, with no gaps, and `at` counts bytes of
   that. Reading waits for queued writers. */
Status buffer_read(const Buffer *buffer, size_t at, void *to, size_t bytes);

Status buffer_refuse_write(const Buffer *buffer);
static inline Status buffer_check_writable(const Buffer *buffer) {
  return buffer->storage->read_only || buffer->layout->repeats ? buffer_refuse_write(buffer) : OK;
}

/* For what takes a bare pointer. */
Status buffer_refuse_gaps(const Buffer *buffer);
static inline Status buffer_check_contiguous(const Buffer *buffer) {
  return buffer->layout->contiguous ? OK : buffer_refuse_gaps(buffer);
}

/* Ordered after all queued work on the buffer. `from` is not needed once it returns. */
Status buffer_write(const Buffer *buffer, size_t at, const void *from, size_t bytes,
                    Stream *current);

#endif
