/* Typed, shaped, contiguous views of storage, and the host's way to their contents. */
#ifndef GG_CORE_BUFFER_BUFFER_H
#define GG_CORE_BUFFER_BUFFER_H

#include "core/device/storage.h"

enum { RANK_LIMIT = 32 };

typedef struct Shape {
  int rank;
  int64_t sizes[RANK_LIMIT];
} Shape;

/* A dtype and a shape. Immutable, and shared between buffers. */
typedef struct Layout {
  Refs refs;
  DType dtype;
  int rank;
  size_t count, bytes;
  int64_t shape[];
} Layout;

Status layout_new(DType dtype, int rank, const int64_t *shape, Layout **out);
void layout_release(Layout *layout);
bool layout_equal(const Layout *a, const Layout *b);
Shape layout_shape(const Layout *layout);

typedef struct LayoutText {
  char text[96];
} LayoutText;

LayoutText layout_text(const Layout *layout); /* "float32[2, 3]" */

/* A plain struct. Whoever keeps one holds a count on both of its parts. */
typedef struct Buffer {
  Storage *storage;
  size_t offset;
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
static inline char *buffer_address(const Buffer *buffer) {
  return buffer->offset ? buffer->storage->address + buffer->offset : buffer->storage->address;
}
bool buffers_overlap(const Buffer *a, const Buffer *b);

/* Waits for queued writers. `at` counts bytes from the start of the buffer. */
Status buffer_read(const Buffer *buffer, size_t at, void *to, size_t bytes);

/* Ordered after all queued work on the buffer. `from` is not needed once it returns. */
Status buffer_write(const Buffer *buffer, size_t at, const void *from, size_t bytes,
                    Stream *current);

#endif
