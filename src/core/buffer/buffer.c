#include "core/buffer/buffer.h"

#include "core/device/pool.h"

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

Status buffer_refuse_write(const Buffer *buffer) {
  if (buffer->storage->read_only) return fail("the buffer is read-only");
  return fail("the view of %s is read-only, since its elements repeat",
              layout_text(buffer->layout).text);
}

Status buffer_refuse_gaps(const Buffer *buffer) {
  const Layout *layout = buffer->layout;
  return fail("the view of %s is not contiguous (its strides are %s): use b:contiguous()",
              layout_text(layout).text, shape_text("", layout->rank, layout->strides).text);
}
