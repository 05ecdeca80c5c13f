/* How a buffer's elements lie in memory: a dtype, a shape, and a stride for each axis. */
#ifndef GG_CORE_BUFFER_LAYOUT_H
#define GG_CORE_BUFFER_LAYOUT_H

#include "base/dtype.h"
#include "base/mem.h"

enum { RANK_LIMIT = 32 };

typedef struct Shape {
  int rank;
  int64_t sizes[RANK_LIMIT];
} Shape;

/* Immutable, and shared between buffers. */
typedef struct Layout {
  Refs refs;
  DType dtype;
  int rank;
  bool contiguous; /* in row-major order, with no gaps. So is any layout of under two elements. */
  bool repeats;    /* two positions may be one element, so it cannot be written */
  size_t count, bytes;    /* of the elements, however they lie */
  size_t before, after;   /* how many bytes it spans on each side of its first element's address */
  const int64_t *strides; /* in elements; they may be 0 or negative */
  int64_t shape[];
} Layout;

/* Null strides are those of row-major order. */
Status layout_strided(DType dtype, int rank, const int64_t *shape, const int64_t *strides,
                      Layout **out);
static inline Status layout_new(DType dtype, int rank, const int64_t *shape, Layout **out) {
  return layout_strided(dtype, rank, shape, NULL, out);
}
void layout_release(Layout *layout);

bool layout_equal(const Layout *a, const Layout *b);
bool layout_has_shape(const Layout *layout, int rank, const int64_t *shape);
Shape layout_shape(const Layout *layout);

/* For messages. */
typedef struct LayoutText {
  char text[96];
} LayoutText;

LayoutText shape_text(const char *prefix, int rank, const int64_t *sizes); /* "prefix[2, 3]" */
LayoutText layout_text(const Layout *layout);                              /* "float32[2, 3]" */

/* One level of a nested loop over elements. */
typedef struct Axis {
  int64_t size, stride;
} Axis;

/* The fewest loops that visit some elements in order, the innermost first. None has a size of 1. */
typedef struct Axes {
  int rank;
  Axis at[RANK_LIMIT];
} Axes;

/* Adds a loop around the others, or lengthens the outermost if the new one continues it. */
static inline void axes_add(Axes *axes, int64_t size, int64_t stride) {
  Axis *outer = axes->rank ? &axes->at[axes->rank - 1] : NULL;
  if (size == 1) return;
  if (outer && outer->size * outer->stride == stride) outer->size *= size;
  else axes->at[axes->rank++] = (Axis){size, stride};
}

void layout_axes(const Layout *layout, Axes *axes);

#endif
