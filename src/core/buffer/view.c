#include "core/buffer/view.h"

#include <inttypes.h>

Status slice_length(const Layout *layout, int64_t first, const int64_t *last, int64_t *count) {
  if (layout->rank == 0) return fail("a buffer with no dimensions has no rows");
  int64_t rows = layout->shape[0], end = last ? *last : rows;
  if (first < 1 || end > rows || end < first - 1)
    return fail("slice %" PRId64 "..%" PRId64 " is out of range 1..%" PRId64, first, end, rows);
  *count = end - first + 1;
  return OK;
}

/* One size may be -1, to stand for whatever is left. */
static void infer_size(Shape *shape, size_t count) {
  int64_t known = 1, *unknown = NULL;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->sizes[i] == -1 && !unknown) unknown = &shape->sizes[i];
    else if (__builtin_mul_overflow(known, shape->sizes[i], &known)) return;
  }
  if (unknown && known > 0) *unknown = (int64_t)count / known;
}

Status reshape_resolve(const Layout *layout, Shape *shape) {
  infer_size(shape, layout->count);
  Layout *wanted;
  TRY(layout_new(layout->dtype, shape->rank, shape->sizes, &wanted));
  Status status = OK;
  if (wanted->count != layout->count)
    status = fail("cannot reshape %s to %s: %zu elements are not %zu", layout_text(layout).text,
                  layout_text(wanted).text, layout->count, wanted->count);
  layout_release(wanted);
  return status;
}

Status retype_shape(const Buffer *buffer, DType dtype, Shape *shape) {
  const Layout *layout = buffer->layout;
  int64_t old = dtypes[layout->dtype].size, size = dtypes[dtype].size;
  *shape = layout->rank == 0 && old != size ? (Shape){1, {1}} : layout_shape(layout);
  if (shape->rank > 0) {
    int64_t *last = &shape->sizes[shape->rank - 1];
    if (*last * old % size)
      return fail("cannot view %s as %s: the last axis has %" PRId64 " bytes, not a multiple of %d",
                  layout_text(layout).text, dtypes[dtype].name, *last * old, (int)size);
    *last = *last * old / size;
  }
  if ((uintptr_t)buffer_address(buffer) % (size_t)size == 0) return OK;
  return fail("cannot view the buffer as %s: it is not aligned to %d bytes", dtypes[dtype].name,
              (int)size);
}
