/* A schedule that has a reduce fixes the order of its additions. So all that bears on that order
   comes from the reduce's own shape and dtypes, and never from strides, alignment, neighbours or
   the device. A product's also depends on which way its matrix lies. The rest is chosen for speed
   alone. */
#include "core/map/schedule.h"

#include <stdlib.h>

/* These agree with the kernels. */
enum { THREADS = 256, TOTAL_BYTES = 16, TILE_WARPS = 4 };

enum {
  BLOCK_LIMIT = 4096,       /* of a flat reduce */
  LONGEST_RESIDENT = 16384, /* 16 elements for each of a block's 1,024 threads */
  BUSY_BLOCKS = 512,        /* enough to keep the memory busy; more only add partial totals */
  LEAST_TILED = 16          /* a shorter axis is within a cache line or two anyway */
};

/* Of a product. */
enum {
  LINE_BYTES = 128,      /* of the cache; memory is read in halves of one, and used in quarters */
  FEW_BLOCKS = 64,       /* that leave half of the multiprocessors to the next kernel */
  MOST_THREADS = 512,    /* which leaves each enough registers */
  MOST_PACKS = 12,       /* that a thread holds of the matrix */
  CHUNK_PACKS = 8,       /* and that it takes at a time, if it cannot hold all */
  WARM_BYTES = 16 << 20, /* of a matrix that the L2 cache keeps until it is needed */
  LEAD_LIMIT = 1 << 19,  /* elements of a lead, in all blocks; more cost as much as a launch */
  LEAD_BYTES = 16 << 10  /* of shared memory, for its vector */
};

_Static_assert((1 + BLOCK_LIMIT) * TOTAL_BYTES <= PARTIALS_AT && BUSY_BLOCKS * 4 <= PARTIALS_AT,
               "what must stay 0 comes before the partial totals");

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Even nothing is one part. */
static size_t parts(size_t length, size_t each) {
  size_t count = divide_up(length, each);
  return count ? count : 1;
}

static size_t power_of_two(size_t at_least) {
  size_t power = 1;
  while (power < at_least) power *= 2;
  return power;
}

#define FOR_FIELDS(field, group)                                                                   \
  for (const Field *field = (group)->fields; field < (group)->fields + (group)->field_count;       \
       field++)

static const Axis *axes_of(const Group *group, IndexMap map) {
  return group->maps.axes + index_map_start(&group->maps, map);
}

/* --- Spacing --- */

static bool strides_divide(const Group *group, IndexMap map, int first, size_t lanes) {
  for (int i = first; i < index_map_rank(&group->maps, map); i++)
    if (axes_of(group, map)[i].stride % (int64_t)lanes) return false;
  return true;
}

static bool is_aligned(const Group *group, const Field *field, size_t lanes) {
  size_t word = least(lanes * dtypes[field->dtype].size, 16);
  return group->generality == KERNELS_EXACT &&
         (uintptr_t)buffer_address(&field->value->buffer) % word == 0;
}

static Spacing spacing_of(const Group *group, const Field *field, size_t lanes) {
  IndexMap map = lanes_map(group, field);
  IndexMap other = map == field->indexing.rows ? field->indexing.columns : field->indexing.rows;
  if (map == MAP_CONTIGUOUS) return SPACING_ADJACENT; /* the kernel checks its alignment */
  if (map == MAP_CONSTANT || lanes <= 1) return SPACING_SAME;
  Axis inner = axes_of(group, map)[0];
  if (index_map_rank(&group->maps, map) > 1 && inner.size % (int64_t)lanes)
    return SPACING_SCATTERED;
  if (inner.stride == 0) return SPACING_SAME;
  bool words = field->kind == FIELD_TABLE ||
               (is_aligned(group, field, lanes) && strides_divide(group, map, 1, lanes) &&
                strides_divide(group, other, 0, lanes));
  return inner.stride == 1 && words ? SPACING_ADJACENT : SPACING_EVEN;
}

/* --- Flat and tiled --- */

/* Enough for 16-byte accesses of the narrowest array. A reduce goes by its own arrays alone. */
static size_t flat_lanes(const Group *group, const Member *reducer) {
  size_t narrowest = 8, count = reducer ? reducer->op->count : group->field_count;
  for (size_t i = 0; i < count; i++) {
    const Field *field = &group->fields[reducer ? reducer->fields[i] : i];
    if (field->kind == FIELD_ARRAY && (reducer || field_is_stored(field)))
      narrowest = least(narrowest, dtypes[field->dtype].size);
  }
  return 16 / narrowest;
}

static bool moves_in_words(const Group *group, size_t lanes) {
  FOR_FIELDS(field, group) {
    if (field->kind != FIELD_ARRAY || !field_is_stored(field)) continue;
    if (spacing_of(group, field, lanes) > SPACING_SAME ||
        (field->indexing.columns == MAP_CONTIGUOUS && !is_aligned(group, field, lanes)))
      return false;
  }
  return true;
}

static bool has_epilogue(const Group *group) {
  return group->loop || group->members[group->member_count - 1].phase == EPILOGUE;
}

static void schedule_flat(const Group *group, Schedule *s) {
  const Member *reducer = group_reducer(group);
  size_t lanes = flat_lanes(group, reducer), arrays = group->array_count;
  /* Elements that move one by one are best taken by neighbouring threads. */
  while (!reducer && group->maps.count > FIRST_MAP && lanes > 1 && !moves_in_words(group, lanes))
    lanes = lanes > 4 ? 4 : 1;
  size_t tiles = divide_up(group->length, THREADS * lanes);
  /* As many packs as hide the memory's latency without crowding the registers. While the data may
     fit the cache, maps cut it as reduces do, and so find it nearby. */
  size_t packs = lanes > 8 || lanes * arrays > 16        ? 1
                 : lanes == 1 || (reducer && arrays < 3) ? 4
                                                         : 2;
  s->tiles = tiles <= 512 ? 1 : reducer || tiles <= 4096 || lanes == 1 ? 4 : 2;
  if (reducer && tiles > s->tiles * BLOCK_LIMIT) s->tiles = divide_up(tiles, BLOCK_LIMIT);
  s->blocks = parts(tiles, s->tiles);
  if (group->joins) s->scratch_bytes = (1 + (reducer ? s->blocks : 0)) * TOTAL_BYTES;
  s->variant = (Variant){THREADS, .lanes = (uint8_t)lanes, .packs = (uint8_t)packs};
}

/* Finds an operand whose neighbours in memory lie along another axis than the last. */
static bool find_transpose(const Group *group, Schedule *s) {
  FOR_FIELDS(field, group) {
    if (field->kind != FIELD_ARRAY || !field_is_stored(field)) continue;
    const Axis *axes = axes_of(group, field->indexing.columns);
    int rank = index_map_rank(&group->maps, field->indexing.columns);
    if (rank < 2 || llabs(axes[0].stride) < LEAST_TILED || axes[0].size < LEAST_TILED) continue;
    s->step = s->columns = (size_t)axes[0].size;
    for (int i = 1; i < rank; s->step *= (size_t)axes[i++].size) {
      s->rows = (size_t)axes[i].size;
      if (llabs(axes[i].stride) == 1 && axes[i].size >= LEAST_TILED) return true;
    }
  }
  return false;
}

/* Finds two operands that are one row apart in the same array. In a tile they share cache lines. */
static bool find_stencil(const Group *group, Schedule *s) {
  FOR_FIELDS(field, group) {
    const Axis *axes = axes_of(group, field->indexing.columns);
    if (field->kind != FIELD_ARRAY || index_map_rank(&group->maps, field->indexing.columns) < 2 ||
        axes[0].stride != 1 || axes[0].size < TILE_WARPS * WARP || axes[1].size < LEAST_TILED ||
        axes[1].stride == 0)
      continue;
    s->step = s->columns = (size_t)axes[0].size;
    s->rows = (size_t)axes[1].size;
    const Buffer *buffer = &field->value->buffer;
    int64_t row_bytes = axes[1].stride * dtypes[field->dtype].size;
    FOR_FIELDS(other, group) {
      if (other->kind != FIELD_ARRAY || other->indexing.columns != field->indexing.columns ||
          other->value->buffer.storage != buffer->storage)
        continue;
      int64_t apart = (int64_t)(other->value->buffer.offset - buffer->offset);
      if (apart == row_bytes || apart == 2 * row_bytes) return true;
    }
  }
  return false;
}

static bool contiguous_are_aligned(const Group *group, size_t lanes) {
  FOR_FIELDS(field, group) {
    if (field->kind == FIELD_ARRAY && field->indexing.columns == MAP_CONTIGUOUS &&
        !is_aligned(group, field, lanes))
      return false;
  }
  return true;
}

/* For a transpose, a warp takes a patch that is whole sectors in both directions. */
static bool schedule_tiled(const Group *group, Schedule *s) {
  if (group->maps.count == FIRST_MAP || group->reduce_count) return false;
  size_t lanes = 1, width = WARP, packs = 4;
  if (find_transpose(group, s)) {
    if (s->columns % 4 == 0 && contiguous_are_aligned(group, 4)) lanes = 4;
    width = lanes == 4 ? 4 : 8;
    if (lanes == 4) packs = 2;
  } else if (group->generality != KERNELS_EXACT || !find_stencil(group, s)) {
    return false;
  }
  size_t wide = TILE_WARPS * width * lanes, high = THREADS / (TILE_WARPS * width) * packs;
  size_t across = divide_up(s->columns, wide), down = divide_up(s->rows, high);
  s->tiling[0] = (Axis){(int64_t)across, (int64_t)wide};
  s->tiling[1] = (Axis){(int64_t)down, (int64_t)high};
  s->tiling[2] = (Axis){(int64_t)(s->step / s->columns), (int64_t)s->columns};
  s->blocks = across * down * (group->length / s->columns / s->rows);
  if (group->joins) s->scratch_bytes = TOTAL_BYTES;
  s->variant = (Variant){THREADS, (uint16_t)width, ORDER_TILED, (uint8_t)lanes, (uint8_t)packs};
  return true;
}

/* --- By rows --- */

static Variant variant_along(size_t columns) {
  size_t lanes = columns % 4 ? 1 : 4, each = columns <= 256 ? 8 : 16;
  bool resident = columns <= LONGEST_RESIDENT;
  size_t width = resident ? power_of_two(divide_up(columns, each)) : THREADS;
  size_t packs = resident ? power_of_two(divide_up(columns, width * lanes)) : each / lanes;
  return (Variant){(uint16_t)(width > THREADS ? width : THREADS),
                   (uint16_t)width,
                   ORDER_ROWS,
                   (uint8_t)lanes,
                   (uint8_t)packs,
                   .resident = resident};
}

static Variant variant_across(size_t rows, size_t columns) {
  size_t lanes = rows % 4 ? 1 : 4, packs = lanes == 4 ? 4 : 8;
  size_t height = power_of_two(least(rows / lanes, WARP));
  size_t width = least(THREADS / height, power_of_two(least(divide_up(columns, packs), THREADS)));
  return (Variant){THREADS,
                   (uint16_t)width,
                   ORDER_ROWS,
                   (uint8_t)lanes,
                   (uint8_t)packs,
                   .across = true,
                   .resident = columns <= width * packs};
}

static Variant variant_of(const Fold *fold) {
  return fold->across ? variant_across(fold->rows, fold->columns) : variant_along(fold->columns);
}

bool fold_is_resident(const Fold *fold) { return variant_of(fold).resident; }

/* The flat kernel is the faster for one long row, but has no room for a complex total. */
bool reduce_folds(const Op *op, const Shape *shape, Fold *fold) {
  bool complex = elementwise_has_complex(op);
  if (!op->options && !complex) return false;
  fold_shape(shape, op->options ? op->options : UINT32_MAX, fold);
  return complex || fold->rows != 1 || fold_is_resident(fold);
}

/* As many as divide the run, in a word of up to 16 bytes. Across, each is a total to combine. */
static size_t product_lanes(const Product *p) {
  size_t lanes = least(16 / dtypes[p->dtype].size, p->fold.across ? 4 : 8);
  while ((p->fold.across ? p->run : p->fold.columns) % lanes) lanes /= 2;
  return p->fold.across && p->fold.rows % lanes ? 1 : lanes;
}

/* With `apart` threads across the rows, `width` share a row. More do, up to `threads` in the block,
   if each would otherwise have too much to hold. */
static Variant share_terms(const Product *p, size_t apart, size_t width, size_t threads) {
  bool across = p->fold.across;
  size_t lanes = product_lanes(p), packs = p->fold.columns / (across ? 1 : lanes);
  size_t most = across ? MOST_PACKS : CHUNK_PACKS;
  while (width * most < packs && width * apart < threads) width *= 2;
  bool resident = width * most >= packs;
  size_t each = resident ? divide_up(packs, width) : CHUNK_PACKS;
  return (Variant){(uint16_t)(across ? width * apart : THREADS),
                   (uint16_t)width,
                   ORDER_ROWS,
                   (uint8_t)lanes,
                   (uint8_t)each,
                   .across = across,
                   .resident = resident,
                   .whole_chunks = packs % (width * each) == 0};
}

/* A small matrix is spread over as many threads as can share a row. */
static Variant product_along(const Product *p) {
  size_t packs = p->fold.columns / product_lanes(p);
  size_t each = p->fold.rows <= SMALL_GRID / packs ? 1 : 2;
  return share_terms(p, 1, least(power_of_two(divide_up(packs, each)), WARP), THREADS);
}

static Variant product_in_strips(const Product *p, size_t apart, size_t threads) {
  size_t width = 1;
  while (width * apart < THREADS && (width < p->fold.columns || width < WARP)) width *= 2;
  return share_terms(p, apart, width, threads);
}

/* A block takes a strip of the matrix, which is read the faster for being wide. But a small product
   gains more from having all of its loads under way at once, on enough multiprocessors. Any other
   streams, and its rows are split between blocks if those would be too few. */
static Variant product_across(const Product *p) {
  size_t lanes = product_lanes(p), packs = p->fold.rows / lanes;
  size_t line = LINE_BYTES / (lanes * dtypes[p->dtype].size);
  size_t widest = least(lanes == 4 ? WARP / 2 : WARP, power_of_two(packs));
  for (size_t apart = widest; apart > 0 && apart >= least(line / 4, widest); apart /= 2) {
    Variant v = product_in_strips(p, apart, MOST_THREADS);
    size_t blocks = divide_up(packs, apart);
    if (v.resident && (apart <= line / 2 || blocks >= FEW_BLOCKS) &&
        (apart >= line || blocks * v.threads <= SMALL_GRID))
      return v;
  }
  return product_in_strips(p, packs >= widest * 2 * FEW_BLOCKS ? widest : least(line, widest),
                           THREADS);
}

static Variant variant_of_product(const Product *p) {
  return p->fold.across ? product_across(p) : product_along(p);
}

/* Fills in the rest from the variant. Returns how many rows a block takes. */
static size_t deal_rows(const Fold *fold, Schedule *s) {
  const Variant *v = &s->variant;
  s->rows = fold->rows;
  s->columns = fold->columns;
  s->threads = v->across ? v->threads
                         : least(round_up(least(s->rows ? s->rows : 1, THREADS) * v->width, WARP),
                                 v->threads);
  size_t block_rows = s->threads / v->width * (v->across ? v->lanes : 1);
  size_t tiles = parts(s->rows, block_rows);
  size_t chunks = parts(s->columns, (size_t)v->width * v->packs * (v->across ? 1 : v->lanes));
  s->tiles = parts(chunks, least(parts(BUSY_BLOCKS, tiles), parts(chunks, 4)));
  s->splits = parts(chunks, s->tiles);
  s->blocks = tiles * s->splits;
  if (s->splits > 1) s->scratch_bytes = PARTIALS_AT + s->splits * s->rows * TOTAL_BYTES;
  return block_rows;
}

/* It adds in the order that it would in a kernel of its own. */
static Variant variant_of_lead(size_t columns, size_t threads) {
  Variant v = variant_along(columns);
  v.threads = (uint16_t)threads;
  v.packs = (uint8_t)divide_up(columns, (size_t)v.width * v.lanes);
  return v;
}

bool product_takes_lead(const Product *p) {
  Schedule s;
  s.variant = variant_of_product(p);
  size_t block_rows = deal_rows(&p->fold, &s), columns = p->fold.columns;
  return (p->vectors == 1 || p->spread % block_rows == 0) &&
         columns * dtypes[p->dtype].size <= LEAD_BYTES &&
         variant_along(columns).width <= s.threads && s.blocks * columns <= LEAD_LIMIT;
}

static void schedule_rows(const Group *group, Schedule *s) {
  s->variant = group->multiplies ? variant_of_product(&group->product) : variant_of(&group->fold);
  deal_rows(&group->fold, s);
  s->variant.releases = group->hastens && s->blocks * s->threads <= SMALL_GRID;
  if (!group->lead_count) return;
  s->lead = variant_of_lead(s->columns, s->threads);
  s->step = group->product.spread;
}

/* --- All --- */

/* The margin is for a thread's reach past the last element, before it finds itself out of range. */
static bool needs_wide_offsets(const Group *group) {
  const size_t limit = INT32_MAX - (1 << 24);
  if (group->maps.count == FIRST_MAP && !group->by_rows) return false;
  FOR_FIELDS(field, group) {
    if (field->kind == FIELD_NUMBER) continue;
    const Layout *layout = field->value->buffer.layout;
    if ((layout->before + layout->after) / dtypes[field->dtype].size > limit) return true;
  }
  return group->length > limit;
}

/* The flat kernel of plain maps can always skip members, so disabling one compiles nothing. For any
   other that would slow the first compile, so it gains its guards when it first needs them. */
static bool needs_guards(const Group *group, Order order) {
  if (group->member_count == 1 && !group->loop) return false; /* it is never launched disabled */
  if (group->generality != KERNELS_EXACT) return true;
  bool plain = order == ORDER_FLAT;
  FOR_FIELDS(field, group) plain &= field->kind == FIELD_NUMBER || field_is_stored(field);
  for (size_t i = 0; i < group->member_count; i++)
    if (!group->members[i].runs) return true;
  return plain;
}

/* Blocks that start early hold their registers while they wait. A product's would be full of its
   matrix anyway, but a large grid of anything else is better off with more blocks at work. */
static Fetch fetch_of(const Group *group, const Variant *v, const Field *field) {
  if (!(v->releases || group->multiplies) || field->written ||
      (field->kind != FIELD_ARRAY && field->kind != FIELD_ROW))
    return FETCH_NOTHING;
  if (field->settled && group->generality == KERNELS_EXACT &&
      (v->resident || field->leads || field->kind == FIELD_ROW))
    return FETCH_VALUES;
  bool fits_cache = field->value->buffer.layout->bytes <= WARM_BYTES;
  return v->releases && field->is_matrix && fits_cache ? FETCH_TO_CACHE : FETCH_NOTHING;
}

void schedule_group(const Group *group, Schedule *s) {
  s->tiles = s->rows = s->columns = s->step = s->scratch_bytes = 0;
  s->splits = 1;
  s->lead = (Variant){0};
  if (group->by_rows) {
    schedule_rows(group, s);
  } else {
    if (!schedule_tiled(group, s)) schedule_flat(group, s);
    /* An epilogue that need not wait gets a block to itself, and runs beside the others. */
    s->blocks += has_epilogue(group) && group->length > 0 && !group->joins;
    /* On the CPU one thread plays all those of a block, in the same order. */
    s->threads =
        group->members[0].op->device->backend->host_memory || !group->has_main ? 1 : THREADS;
  }
  s->variant.wide = needs_wide_offsets(group);
  s->variant.guards = needs_guards(group, s->variant.order);
  for (size_t i = 0; i < group->field_count; i++) {
    const Field *field = &group->fields[i];
    s->spacings[i] =
        field_is_stored(field)
            ? (uint8_t)spacing_of(group, field, (field->leads ? s->lead : s->variant).lanes)
            : 0;
    s->fetches[i] = (uint8_t)fetch_of(group, &s->variant, field);
  }
}
