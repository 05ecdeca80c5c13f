/* The arithmetic of views: other shapes and strides over the same bytes. core/task/value.h makes
   values of them.

   What comes from a user counts from 1, or from the end if it is negative: the arguments called
   `position` and `given`, and all of a Slice. An `axis` has been through axis_resolve, and counts
   from 0. */
#ifndef GG_CORE_BUFFER_VIEW_H
#define GG_CORE_BUFFER_VIEW_H

#include "core/buffer/buffer.h"

/* A layout in the making. */
typedef struct View {
  DType dtype;
  Shape shape;
  int64_t strides[RANK_LIMIT];
  int64_t shift; /* bytes from the first element of the buffer that it views to its own */
} View;

void view_of(const Layout *layout, View *view);

/* `what` goes before the shape in a message. */
Status shape_axis(const char *what, int rank, const int64_t *sizes, int64_t given, int *axis);
static inline Status axis_resolve(const Layout *layout, int64_t given, int *axis) {
  return shape_axis(dtypes[layout->dtype].name, layout->rank, layout->shape, given, axis);
}

/* Sets a bit for each of a list of axes, and refuses an empty list or an axis that comes twice. */
Status shape_axes(const char *what, const Shape *shape, const Shape *given, uint32_t *axes);

/* Both ends are included. One that is not given is the axis's own, in the direction of `step`. */
typedef struct Slice {
  int64_t first, last, step;
  bool has_first, has_last;
} Slice;

Status view_slice(View *view, int axis, Slice slice);
void view_flip(View *view, int axis);
void view_drop_axis(View *view, int axis);
Status view_add_axis(View *view, int axis, int64_t size, int64_t stride); /* before `axis` */

/* `given` lists each of the layout's axes once, in their new order. */
Status view_permute(const Layout *layout, const Shape *given, View *view);
void view_swap_axes(View *view, int a, int b);

/* Makes the axis count the windows of `size` that start every `step`, and adds a last for each. */
Status view_windows(View *view, int axis, int64_t size, int64_t step);

/* These three fill `view`, and refuse what would need a copy. One size of a reshape may be -1. With
   another dtype, only the last axis changes. */
Status view_broadcast(const Layout *layout, const Shape *shape, View *view);
Status view_reshape(const Layout *layout, const Shape *shape, View *view);
Status view_retype(const Buffer *buffer, DType dtype, View *view);

/* Broadcasting, as in NumPy: shapes line up at their last axes, and a size of 1 stretches. The
   first widens `shape` to suit the layout as well, or returns false. */
bool shape_broadcast(Shape *shape, const Layout *layout);
bool layout_broadcasts_to(const Layout *layout, const Shape *shape);

/* The stride that a layout has along an axis of a shape that it broadcasts to. */
static inline int64_t broadcast_stride(const Layout *layout, int rank, int axis) {
  int own = axis - (rank - layout->rank);
  return own < 0 || layout->shape[own] == 1 ? 0 : layout->strides[own];
}

size_t shape_count(const Shape *shape); /* SIZE_MAX if there are too many */

#endif
