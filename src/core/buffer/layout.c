#include "core/buffer/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define BYTES_LIMIT ((size_t)1 << 60)

/* With the axes sorted by stride, each must step over all that the smaller ones cover. That is
   enough for every element to be distinct, and holds for all that slices and transposes give. */
static bool may_repeat(const Layout *layout) {
  for (int i = 0; i < layout->rank; i++) {
    if (layout->shape[i] == 1) continue;
    int64_t stride = llabs(layout->strides[i]), covered = 0;
    for (int j = 0; j < layout->rank; j++)
      if (j != i && llabs(layout->strides[j]) <= stride)
        covered += llabs(layout->strides[j]) * (layout->shape[j] - 1);
    if (stride <= covered) return true;
  }
  return false;
}

/* `own` has the strides of row-major order. An axis of one element keeps that one. */
static Status set_strides(Layout *layout, int64_t *own, const int64_t *strides) {
  size_t size = dtypes[layout->dtype].size;
  layout->after = size;
  for (int i = 0; i < layout->rank; i++) {
    if (layout->shape[i] == 1) continue;
    layout->contiguous &= own[i] == strides[i];
    own[i] = strides[i];
    size_t reach, *side = own[i] < 0 ? &layout->before : &layout->after;
    if (own[i] == INT64_MIN ||
        __builtin_mul_overflow(llabs(own[i]), (size_t)(layout->shape[i] - 1) * size, &reach) ||
        reach > BYTES_LIMIT || (*side += reach) > BYTES_LIMIT)
      return fail("the strides are too large: they span more than 2^60 bytes");
  }
  layout->repeats = !layout->contiguous && may_repeat(layout);
  return OK;
}

Status layout_strided(DType dtype, int rank, const int64_t *shape, const int64_t *strides,
                      Layout **out) {
  if (rank > RANK_LIMIT) return fail("a shape has at most %d dimensions", RANK_LIMIT);
  size_t span = dtypes[dtype].size; /* leaves out empty axes, so that no stride can overflow */
  bool empty = false;
  for (int i = 0; i < rank; i++) {
    if (shape[i] < 0) return fail("a size cannot be negative, got %" PRId64, shape[i]);
    if (shape[i] == 0) empty = true;
    else if (__builtin_mul_overflow(span, shape[i], &span) || span > BYTES_LIMIT)
      return fail("the shape is too large: more than 2^60 bytes");
  }
  Layout *layout = mem_alloc(sizeof *layout + 2 * (size_t)rank * sizeof *shape);
  if (!layout) return FAILED;
  atomic_init(&layout->refs, 1);
  layout->dtype = dtype;
  layout->rank = rank;
  layout->contiguous = true;
  layout->after = layout->bytes = empty ? 0 : span;
  layout->count = layout->bytes / dtypes[dtype].size;
  int64_t *own = layout->shape + rank, step = 1;
  layout->strides = own;
  for (int i = rank; i-- > 0;) {
    layout->shape[i] = shape[i];
    own[i] = step;
    if (shape[i]) step *= shape[i];
  }
  if (strides && !empty && set_strides(layout, own, strides) != OK) {
    mem_free(layout);
    return FAILED;
  }
  *out = layout;
  return OK;
}

void layout_release(Layout *layout) {
  if (layout && refs_drop(&layout->refs)) mem_free(layout);
}

bool layout_has_shape(const Layout *layout, int rank, const int64_t *shape) {
  return layout->rank == rank && memcmp(layout->shape, shape, rank * sizeof *shape) == 0;
}

bool layout_equal(const Layout *a, const Layout *b) {
  return a->dtype == b->dtype && a->rank == b->rank &&
         memcmp(a->shape, b->shape, 2 * (size_t)a->rank * sizeof *a->shape) == 0;
}

Shape layout_shape(const Layout *layout) {
  Shape shape;
  shape.rank = layout->rank;
  memcpy(shape.sizes, layout->shape, layout->rank * sizeof *layout->shape);
  return shape;
}

LayoutText shape_text(const char *prefix, int rank, const int64_t *sizes) {
  LayoutText out;
  char *end = out.text + sprintf(out.text, "%.16s[", prefix);
  int i = 0;
  for (; i < rank && end - out.text < 64; i++)
    end += sprintf(end, "%s%" PRId64, i ? ", " : "", sizes[i]);
  sprintf(end, "%s]", i < rank ? ", ..." : "");
  return out;
}

LayoutText layout_text(const Layout *layout) {
  return shape_text(dtypes[layout->dtype].name, layout->rank, layout->shape);
}

void layout_axes(const Layout *layout, Axes *axes) {
  axes->rank = 0;
  for (int i = layout->rank; i-- > 0;) axes_add(axes, layout->shape[i], layout->strides[i]);
}
