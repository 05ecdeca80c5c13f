#include "core/map/index_map.h"

static bool is_constant(const Axes *axes) {
  return axes->rank == 0 || (axes->rank == 1 && axes->at[0].stride == 0);
}

bool index_map_of(IndexMaps *maps, const Axes *axes, IndexMap *out) {
  *out = MAP_CONSTANT;
  if (is_constant(axes)) return true;
  size_t bytes = (size_t)axes->rank * sizeof(Axis);
  for (*out = FIRST_MAP; *out < maps->count; ++*out)
    if (index_map_rank(maps, *out) == axes->rank &&
        memcmp(maps->axes + index_map_start(maps, *out), axes->at, bytes) == 0)
      return true;
  int start = index_map_start(maps, *out);
  if (start + axes->rank > AXIS_LIMIT) return false;
  memcpy(maps->axes + start, axes->at, bytes);
  maps->ends[maps->count++] = (uint8_t)(start + axes->rank);
  return true;
}

void operand_axes(const Layout *layout, const Shape *shape, size_t length, Axes *axes) {
  if (layout->count == length) {
    layout_axes(layout, axes);
    return;
  }
  axes->rank = 0;
  for (int i = shape->rank; i-- > 0;)
    axes_add(axes, shape->sizes[i], broadcast_stride(layout, shape->rank, i));
}

static bool run_is_kept(const Fold *fold, int run) { return (run % 2 == 0) == fold->across; }

void fold_shape(const Shape *shape, uint32_t reduced, Fold *fold) {
  fold->count = 0;
  fold->across = false;
  fold->rows = fold->columns = 1;
  for (int i = shape->rank; i-- > 0;) {
    int64_t size = shape->sizes[i];
    bool kept = !(reduced >> i & 1);
    if (size == 1) continue;
    *(kept ? &fold->rows : &fold->columns) *= (size_t)size;
    if (fold->count == 0) fold->across = kept;
    if (fold->count > 0 && kept == run_is_kept(fold, fold->count - 1))
      fold->sizes[fold->count - 1] *= size;
    else fold->sizes[fold->count++] = size;
  }
}

bool fold_equal(const Fold *a, const Fold *b) {
  return a->count == b->count && a->across == b->across &&
         memcmp(a->sizes, b->sizes, (size_t)a->count * sizeof *a->sizes) == 0;
}

bool fold_axes(const Fold *fold, const Axes *axes, Axes *rows, Axes *columns) {
  rows->rank = columns->rank = 0;
  Axis axis = {1};
  for (int run = 0, next = 0; run < fold->count; run++) {
    Axes *into = run_is_kept(fold, run) ? rows : columns;
    for (int64_t left = fold->sizes[run]; left > 1;) {
      if (axis.size == 1) axis = axes->at[next++];
      int64_t taken = left < axis.size ? left : axis.size;
      if (left % taken || axis.size % taken) return false;
      axes_add(into, taken, axis.stride);
      axis = (Axis){axis.size / taken, axis.stride * taken};
      left /= taken;
    }
  }
  return true;
}
