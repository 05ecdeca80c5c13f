#include "core/buffer/view.h"

#include <inttypes.h>

void view_of(const Layout *layout, View *view) {
  view->dtype = layout->dtype;
  view->shape.rank = layout->rank;
  view->shift = 0;
  for (int i = 0; i < layout->rank; i++) {
    view->shape.sizes[i] = layout->shape[i];
    view->strides[i] = layout->strides[i];
  }
}

size_t shape_count(const Shape *shape) {
  size_t count = 1;
  for (int i = 0; i < shape->rank; i++)
    if (__builtin_mul_overflow(count, shape->sizes[i], &count)) count = SIZE_MAX;
  return count;
}

Status shape_axis(const char *what, int rank, const int64_t *sizes, int64_t given, int *axis) {
  if (given != 0 && given >= -rank && given <= rank) {
    *axis = (int)(given < 0 ? rank + given : given - 1);
    return OK;
  }
  if (rank == 0)
    return fail("a buffer with no dimensions has no rows, and no axis %" PRId64, given);
  return fail("axis %" PRId64
              " is out of range for %s: its axes are 1..%d, or -%d..-1 from the end",
              given, shape_text(what, rank, sizes).text, rank, rank);
}

Status shape_axes(const char *what, const Shape *shape, const Shape *given, uint32_t *axes) {
  *axes = 0;
  if (given->rank == 0) return fail("the list of axes is empty");
  for (int i = 0, axis; i < given->rank; i++) {
    TRY(shape_axis(what, shape->rank, shape->sizes, given->sizes[i], &axis));
    if (*axes >> axis & 1)
      return fail("axis %d of %s is listed twice", axis + 1,
                  shape_text(what, shape->rank, shape->sizes).text);
    *axes |= 1u << axis;
  }
  return OK;
}

/* A slice may be empty by ending just before it starts, as 1..0 and n+1..n do. */
Status view_slice(View *view, int axis, Slice slice) {
  int64_t size = view->shape.sizes[axis], step = slice.step;
  if (step == 0) return fail("the step of a slice cannot be 0");
  int64_t given_first = slice.has_first ? slice.first : step > 0 ? 1 : size;
  int64_t given_last = slice.has_last ? slice.last : step > 0 ? size : 1;
  int64_t first = given_first < 0 ? given_first + size + 1 : given_first;
  int64_t last = given_last < 0 ? given_last + size + 1 : given_last;
  int64_t low = step > 0 ? first : last, high = step > 0 ? last : first;
  if (low < 1 || high > size || high < low - 1)
    return fail("slice %" PRId64 "..%" PRId64 "%s is out of range 1..%" PRId64, given_first,
                given_last, step < 0 ? " backwards" : "", size);
  int64_t count = high < low ? 0 : (last - first) / step + 1;
  if (count > 0) view->shift += (first - 1) * view->strides[axis] * dtypes[view->dtype].size;
  if (count > 1) view->strides[axis] *= step;
  view->shape.sizes[axis] = count;
  return OK;
}

void view_flip(View *view, int axis) { view_slice(view, axis, (Slice){.step = -1}); }

void view_drop_axis(View *view, int axis) {
  view->shape.rank--;
  for (int i = axis; i < view->shape.rank; i++) {
    view->shape.sizes[i] = view->shape.sizes[i + 1];
    view->strides[i] = view->strides[i + 1];
  }
}

Status view_add_axis(View *view, int axis, int64_t size, int64_t stride) {
  if (view->shape.rank == RANK_LIMIT) return fail("a shape has at most %d dimensions", RANK_LIMIT);
  for (int i = view->shape.rank++; i > axis; i--) {
    view->shape.sizes[i] = view->shape.sizes[i - 1];
    view->strides[i] = view->strides[i - 1];
  }
  view->shape.sizes[axis] = size;
  view->strides[axis] = stride;
  return OK;
}

Status view_permute(const Layout *layout, const Shape *given, View *view) {
  view_of(layout, view);
  uint64_t seen = 0;
  for (int i = 0, axis; i < given->rank && i < layout->rank; i++) {
    TRY(axis_resolve(layout, given->sizes[i], &axis));
    seen |= (uint64_t)1 << axis;
    view->shape.sizes[i] = layout->shape[axis];
    view->strides[i] = layout->strides[axis];
  }
  if (given->rank == layout->rank && __builtin_popcountll(seen) == layout->rank) return OK;
  return fail("permute needs each axis of %s once, got %s", layout_text(layout).text,
              shape_text("", given->rank, given->sizes).text);
}

void view_swap_axes(View *view, int a, int b) {
  int64_t size = view->shape.sizes[a], stride = view->strides[a];
  view->shape.sizes[a] = view->shape.sizes[b];
  view->strides[a] = view->strides[b];
  view->shape.sizes[b] = size;
  view->strides[b] = stride;
}

Status view_windows(View *view, int axis, int64_t size, int64_t step) {
  int64_t length = view->shape.sizes[axis];
  if (step < 1) return fail("the step between windows must be at least 1, got %" PRId64, step);
  if (size < 1 || size > length)
    return fail("a window of %" PRId64 " is out of range 1..%" PRId64 ", on axis %d of %s", size,
                length, axis + 1,
                shape_text(dtypes[view->dtype].name, view->shape.rank, view->shape.sizes).text);
  TRY(view_add_axis(view, view->shape.rank, size, view->strides[axis]));
  return view_slice(view, axis, (Slice){1, length - size + 1, step, true, true});
}

bool shape_broadcast(Shape *shape, const Layout *layout) {
  int added = layout->rank - shape->rank;
  if (added > 0) {
    memmove(shape->sizes + added, shape->sizes, shape->rank * sizeof *shape->sizes);
    memcpy(shape->sizes, layout->shape, added * sizeof *shape->sizes);
    shape->rank = layout->rank;
  }
  int64_t *sizes = shape->sizes + shape->rank - layout->rank;
  for (int i = 0; i < layout->rank; i++) {
    if (sizes[i] == 1) sizes[i] = layout->shape[i];
    else if (layout->shape[i] != 1 && layout->shape[i] != sizes[i]) return false;
  }
  return true;
}

/* Leading axes of one element are no obstacle, as in NumPy's assignments. */
bool layout_broadcasts_to(const Layout *layout, const Shape *shape) {
  for (int i = 0; i < layout->rank; i++) {
    int axis = i + shape->rank - layout->rank;
    if (layout->shape[i] != 1 && (axis < 0 || layout->shape[i] != shape->sizes[axis])) return false;
  }
  return true;
}

Status view_broadcast(const Layout *layout, const Shape *shape, View *view) {
  if (layout->rank > shape->rank || !layout_broadcasts_to(layout, shape))
    return fail("cannot broadcast %s to %s", layout_text(layout).text,
                shape_text("", shape->rank, shape->sizes).text);
  view_of(layout, view);
  view->shape = *shape;
  for (int i = 0; i < shape->rank; i++) view->strides[i] = broadcast_stride(layout, shape->rank, i);
  return OK;
}

static void infer_size(Shape *shape, size_t count) {
  int64_t known = 1, *unknown = NULL;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->sizes[i] == -1 && !unknown) unknown = &shape->sizes[i];
    else if (__builtin_mul_overflow(known, shape->sizes[i], &known)) return;
  }
  if (unknown && known > 0) *unknown = (int64_t)count / known;
}

/* Each new axis must lie within one of the old ones, after those have been merged. */
static bool restride(const Layout *layout, View *view) {
  Axes old;
  layout_axes(layout, &old);
  for (int i = view->shape.rank, next = 0; i-- > 0;) {
    int64_t size = view->shape.sizes[i];
    view->strides[i] = 0;
    if (size == 1 || layout->count == 0) continue;
    Axis *within = &old.at[next];
    if (within->size % size) return false;
    view->strides[i] = within->stride;
    within->stride *= size;
    within->size /= size;
    next += within->size == 1;
  }
  return true;
}

Status view_reshape(const Layout *layout, const Shape *shape, View *view) {
  view_of(layout, view);
  view->shape = *shape;
  infer_size(&view->shape, layout->count);
  Layout *wanted;
  TRY(layout_new(layout->dtype, shape->rank, view->shape.sizes, &wanted));
  Status status = OK;
  if (wanted->count != layout->count)
    status = fail("cannot reshape %s to %s: %zu elements are not %zu", layout_text(layout).text,
                  layout_text(wanted).text, layout->count, wanted->count);
  else if (!restride(layout, view))
    status =
        fail("cannot reshape a view of %s with strides %s to %s without a copy: use b:contiguous()",
             layout_text(layout).text, shape_text("", layout->rank, layout->strides).text,
             layout_text(wanted).text);
  layout_release(wanted);
  return status;
}

static Status refuse_retype(const Layout *layout, DType dtype) {
  return fail("cannot view %s with strides %s as %s without a copy: use b:contiguous()",
              layout_text(layout).text, shape_text("", layout->rank, layout->strides).text,
              dtypes[dtype].name);
}

static Status resize_last_axis(const Layout *layout, View *view) {
  int64_t old = dtypes[layout->dtype].size, size = dtypes[view->dtype].size;
  if (layout->rank == 0) view_add_axis(view, 0, 1, 1);
  int last = view->shape.rank - 1;
  int64_t bytes = view->shape.sizes[last] * old;
  if (bytes % size)
    return fail("cannot view %s as %s: the last axis has %" PRId64 " bytes, not a multiple of %d",
                layout_text(layout).text, dtypes[view->dtype].name, bytes, (int)size);
  if (view->strides[last] != 1) return refuse_retype(layout, view->dtype);
  view->shape.sizes[last] = bytes / size;
  for (int i = 0; i < last; i++) {
    if (view->strides[i] * old % size && layout->count && layout->shape[i] > 1)
      return refuse_retype(layout, view->dtype);
    view->strides[i] = view->strides[i] * old / size;
  }
  return OK;
}

Status view_retype(const Buffer *buffer, DType dtype, View *view) {
  const Layout *layout = buffer->layout;
  int size = dtypes[dtype].size;
  view_of(layout, view);
  view->dtype = dtype;
  if (size != dtypes[layout->dtype].size) TRY(resize_last_axis(layout, view));
  if ((uintptr_t)buffer_address(buffer) % (size_t)size == 0) return OK;
  return fail("cannot view the buffer as %s: it is not aligned to %d bytes", dtypes[dtype].name,
              size);
}
