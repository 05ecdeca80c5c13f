/* Index maps: how a generated kernel gets from the number of an element to its offset in an
   operand.

   A map is the operand's axes, merged as far as they go, so it costs a division only where there is
   a gap, a repeat or a turn. Their sizes and strides are arguments of the kernel. Operands that lie
   alike, as the slices of a stencil do, share one map, and so share that arithmetic. */
#ifndef GG_CORE_MAP_INDEX_MAP_H
#define GG_CORE_MAP_INDEX_MAP_H

#include "core/buffer/view.h"

enum { AXIS_LIMIT = 128 }; /* of all the maps of one kernel */

/* Two maps have no axes: in one every offset is 0, and in the other it is the element's number. */
typedef uint8_t IndexMap;
enum { MAP_CONSTANT, MAP_CONTIGUOUS, FIRST_MAP };

typedef struct IndexMaps {
  size_t count;                         /* with the two that every kernel has */
  uint8_t ends[FIRST_MAP + AXIS_LIMIT]; /* of each one's axes */
  Axis axes[AXIS_LIMIT];
} IndexMaps;

static inline void index_maps_begin(IndexMaps *maps) {
  maps->count = FIRST_MAP;
  maps->ends[MAP_CONSTANT] = maps->ends[MAP_CONTIGUOUS] = 0;
}

static inline int index_map_start(const IndexMaps *maps, IndexMap map) {
  return map ? maps->ends[map - 1] : 0;
}
static inline int index_map_rank(const IndexMaps *maps, IndexMap map) {
  return maps->ends[map] - index_map_start(maps, map);
}

/* Finds or adds the map with these axes. False if there is no room. */
bool index_map_of(IndexMaps *maps, const Axes *axes, IndexMap *out);

/* An operand's axes as a formula over `shape`, of `length` elements, goes through it. One with that
   many elements pairs up in row-major order, and any other broadcasts. */
void operand_axes(const Layout *layout, const Shape *shape, size_t length, Axes *axes);

/* A shape as a reduce sees it: runs of axes that are in turn reduced and kept, the innermost
   first. */
typedef struct Fold {
  int count;
  bool across;          /* the innermost run is kept */
  size_t rows, columns; /* the product of the kept sizes, and of the reduced ones */
  int64_t sizes[RANK_LIMIT];
} Fold;

/* `reduced` has a bit for each axis, from the first. */
void fold_shape(const Shape *shape, uint32_t reduced, Fold *fold);
bool fold_equal(const Fold *a, const Fold *b);

/* Sorts the axes of as many elements as the fold has into those of its rows and of its columns.
   False if the end of a run falls at no even step of an axis. */
bool fold_axes(const Fold *fold, const Axes *axes, Axes *rows, Axes *columns);

#endif
