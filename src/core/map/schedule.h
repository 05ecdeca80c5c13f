/* How a group's elements are dealt out to blocks and threads. */
#ifndef GG_CORE_MAP_SCHEDULE_H
#define GG_CORE_MAP_SCHEDULE_H

#include "core/map/fusion.h"

typedef enum Order {
  ORDER_FLAT,  /* a block takes a run of elements: kernels/elementwise.h */
  ORDER_TILED, /* a block takes a rectangle, for a transpose or a stencil: likewise */
  ORDER_ROWS   /* kernels/rows.h */
} Order;

/* How the elements of one pack lie in an operand. */
typedef enum Spacing {
  SPACING_ADJACENT, /* and aligned, so that they move as one word */
  SPACING_SAME,
  SPACING_EVEN,
  SPACING_SCATTERED
} Spacing;

/* What a kernel loads of a field before it waits for the kernels ahead of it. */
typedef enum Fetch { FETCH_NOTHING, FETCH_TO_CACHE, FETCH_VALUES } Fetch;

/* What is compiled into the kernel, other than the group's members and fields. It has no padding,
   since its bytes are hashed. */
typedef struct Variant {
  uint16_t threads; /* the most that a block has */
  uint16_t width;   /* how many threads share a row; in a tile, how many of a warp do */
  uint8_t order;
  uint8_t lanes; /* the neighbouring elements in a pack */
  uint8_t packs; /* how many a thread loads before it stores any */
  bool wide;     /* offsets need 64 bits */
  bool guards;   /* each member asks whether it is disabled */
  bool across, resident;
  bool releases;     /* the next kernel may start as soon as this one has */
  bool whole_chunks; /* of a product: no pack lies past the end of a row */
  bool unused;
} Variant;

typedef struct Schedule {
  Variant variant;
  Variant lead; /* or zeros */
  uint8_t spacings[FIELD_LIMIT];
  uint8_t fetches[FIELD_LIMIT];
  size_t blocks, threads;
  size_t tiles;         /* flat: how many a block takes. By rows: how many chunks. */
  size_t splits;        /* of each row, between blocks */
  size_t rows, columns; /* of the fold, or the sizes of the two axes that are tiled */
  size_t step;    /* tiled: elements from one of those rows to the next. A product: its spread. */
  Axis tiling[3]; /* tiled: of the blocks, across, down and along the middle axes */
  size_t scratch_bytes;
} Schedule;

/* Scratch memory starts with counters and flags, which must be 0 between launches, and has the
   totals of split rows after those. */
enum { PARTIALS_AT = 65 << 10 };

void schedule_group(const Group *group, Schedule *schedule);

/* Whether a reduce goes by rows, and if so its fold. `shape` is the op's. */
bool reduce_folds(const Op *op, const Shape *shape, Fold *fold);

/* Whether a block can hold whole rows in its registers. */
bool fold_is_resident(const Fold *fold);

/* Whether its blocks could each run a lead, for less than a launch would cost. */
bool product_takes_lead(const Product *product);

/* The map along which a pack's lanes lie. */
static inline IndexMap lanes_map(const Group *group, const Field *field) {
  bool across = group->by_rows && group->fold.across && !field->leads;
  return across ? field->indexing.rows : field->indexing.columns;
}

#endif
