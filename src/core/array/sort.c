/* The axis is made the last of a contiguous buffer, whose rows are then sorted in one of two ways.

   A row that fits in a block's shared memory is sorted there by merging, in one launch. If only the
   first few of a longer row are wanted, each piece of it is sorted in that way and keeps that many.
   What is left is a shorter row with the same first few, in which ties are still in their order.

   Any other row gets a radix sort, a pass for each byte from the lowest. The row is cut into tiles.
   One launch counts each digit in each tile, a cumsum turns the counts into places, and another
   launch moves each tile's elements to their places in order. So no block ever waits for another.
 */
#include "core/array/sort.h"

#include <inttypes.h>

#include "core/array/assign.h"
#include "core/array/cumsum.h"
#include "core/array/promote.h"
#include "core/ops/sort.h"

/* Beyond this, pieces shrink too slowly to beat a radix sort. */
enum { MOST_KEPT = MERGE_PIECE / 2 };

/* Two buffers of one shape. The positions are where the elements first were, or are null. */
typedef struct Rows {
  Value elements, positions;
} Rows;

typedef struct Sort {
  ArrayCall *call;
  SortOptions options;
  DType position_dtype; /* DT_NONE if positions are not wanted */
  Rows rows;            /* as the latest step has left them */
} Sort;

static int64_t row_length(const Sort *sort) { return layout_of(&sort->rows.elements)->shape[1]; }

/* A node can start only one temporary, so the elements and their positions are parts of one. */
static Status new_rows(const Sort *sort, int64_t length, Rows *out) {
  const Layout *layout = layout_of(&sort->rows.elements);
  Device *device = array_device(&sort->rows.elements);
  View view = {layout->dtype, {2, {layout->shape[0], length}}, {length, 1}};
  *out = (Rows){0};
  if (sort->position_dtype == DT_NONE)
    return array_new(sort->call, device, view.dtype, &view.shape, false, &out->elements);
  size_t count = shape_count(&view.shape), bytes = round_up(count * dtypes[view.dtype].size, 16);
  Shape both = {1, {(int64_t)(bytes + count * dtypes[sort->position_dtype].size)}};
  Value memory;
  TRY(array_new(sort->call, device, DT_UINT8, &both, false, &memory));
  TRY(array_view(sort->call, &memory, &view, &out->elements));
  view.dtype = sort->position_dtype;
  view.shift = (int64_t)bytes;
  return array_view(sort->call, &memory, &view, &out->positions);
}

static Status submit_step(Sort *sort, SortStep step, const Value *counts, const Rows *to) {
  Value values[SORT_VALUES] = {sort->rows.elements};
  if (counts) values[SORT_COUNTS] = *counts;
  if (to) {
    values[SORT_POSITIONS] = sort->rows.positions;
    values[SORT_TO] = to->elements;
    values[SORT_TO_POSITIONS] = to->positions;
    sort->rows = *to;
  }
  sort->options.step = step;
  return array_submit(sort->call,
                      &(Op){&sort_op, values, SORT_VALUES, .options = sort_options(sort->options)});
}

static Status merge_sort(Sort *sort, int64_t keep) {
  sort->options.keep = (unsigned)keep;
  for (int64_t pieces = 0; pieces != 1;) {
    pieces = (row_length(sort) - 1) / MERGE_PIECE + 1;
    int64_t rest = row_length(sort) - (pieces - 1) * MERGE_PIECE;
    Rows to;
    TRY(new_rows(sort, (pieces - 1) * keep + (rest < keep ? rest : keep), &to));
    TRY(submit_step(sort, SORT_MERGE, NULL, &to));
  }
  return OK;
}

/* Passes write two buffers by turns, of which `spare` may be one. */
static Status radix_sort(Sort *sort, int first, int bits, Rows spare) {
  const Layout *layout = layout_of(&sort->rows.elements);
  int64_t length = layout->shape[1], tiles = (length - 1) / sort_tile(layout->dtype, length) + 1;
  Rows turns[2] = {[1] = spare};
  Value counts;
  TRY(array_new(sort->call, array_device(&sort->rows.elements), position_dtype(length),
                &(Shape){2, {layout->shape[0], tiles << DIGIT_BITS}}, false, &counts));
  for (int pass = 0; pass * DIGIT_BITS < bits; pass++) {
    Rows *to = &turns[pass % 2];
    if (to->elements.kind == VALUE_NULL) TRY(new_rows(sort, length, to));
    sort->options.shift = (unsigned)(first + pass * DIGIT_BITS);
    TRY(submit_step(sort, SORT_COUNT, &counts, NULL));
    TRY(array_cumsum_into(sort->call, &counts, 1, &counts));
    TRY(submit_step(sort, SORT_MOVE, &counts, to));
  }
  return OK;
}

Status array_sort_words(ArrayCall *call, Value *words, int first, int bits) {
  Sort sort = {call, .position_dtype = DT_NONE};
  Shape shape = layout_shape(layout_of(words));
  int64_t count = (int64_t)layout_of(words)->count;
  TRY(array_reshape(call, words, &(Shape){2, {1, count}}, &sort.rows.elements));
  TRY(count <= MERGE_PIECE ? merge_sort(&sort, count) : radix_sort(&sort, first, bits, sort.rows));
  return array_reshape(call, &sort.rows.elements, &shape, words);
}

/* --- Along an axis --- */

/* Sorts at least the first `keep` of each row of x, whose `axis` is exchanged with its last. */
static Status sort_rows(Sort *sort, const Value *x, int axis, int64_t keep) {
  const Layout *layout = layout_of(x);
  int64_t length = layout->shape[axis];
  View view;
  Value turned, packed;
  view_of(layout, &view);
  view_swap_axes(&view, axis, layout->rank - 1);
  TRY(array_view(sort->call, x, &view, &turned));
  TRY(array_contiguous(sort->call, &turned, &packed));
  TRY(array_reshape(sort->call, &packed, &(Shape){2, {(int64_t)layout->count / length, length}},
                    &sort->rows.elements));
  if (length <= MERGE_PIECE || keep <= MOST_KEPT) return merge_sort(sort, keep);
  return radix_sort(sort, 0, 8 * dtypes[layout->dtype].size, (Rows){0});
}

/* Makes a result of `shape` from the start of each of `rows`, which is null if it is empty. */
static Status make_result(const Sort *sort, Device *device, const Value *rows, DType dtype,
                          Shape shape, int axis, Value *out) {
  ArrayCall *call = sort->call;
  if (rows->kind == VALUE_NULL) {
    TRY(array_new(call, device, dtype, &shape, false, out));
    return array_fill(call, out, &(Value){VALUE_NUMBER});
  }
  int last = shape.rank - 1;
  Shape turned = shape;
  turned.sizes[axis] = shape.sizes[last];
  turned.sizes[last] = layout_of(rows)->shape[1];
  View view;
  Value part;
  TRY(view_reshape(layout_of(rows), &turned, &view));
  view_swap_axes(&view, axis, last);
  view.shape = shape;
  TRY(array_view(call, rows, &view, &part));
  if (sort->position_dtype == DT_NONE) return array_contiguous(call, &part, out);
  return array_convert(call, &part, dtype, out);
}

static Status check(const Layout *layout, int64_t given, const int64_t *k, int *axis) {
  if (is_complex(layout->dtype))
    return fail("complex numbers have no order: take b:real(), b:imag() or b:abs()");
  TRY(axis_resolve(layout, given, axis));
  if (!k || (*k >= 0 && *k <= layout->shape[*axis])) return OK;
  return fail("k must be from 0 to %" PRId64 " for axis %d of %s, got %" PRId64,
              layout->shape[*axis], *axis + 1, layout_text(layout).text, *k);
}

/* `k`, `values` and `indices` may each be null. */
static Status sort_along(ArrayCall *call, SortOptions options, const Value *x, int64_t given,
                         const int64_t *k, Value *values, Value *indices) {
  const Layout *layout = layout_of(x);
  int axis = 0;
  TRY(error_within(check(layout, given, k, &axis), "%s", sort_call_names[options.call]));
  Sort sort = {call, options, indices ? position_dtype(layout->shape[axis]) : DT_NONE};
  Shape shape = layout_shape(layout);
  if (k) shape.sizes[axis] = *k;
  if (shape_count(&shape)) TRY(sort_rows(&sort, x, axis, shape.sizes[axis]));
  Device *device = array_device(x);
  if (values)
    TRY(make_result(&sort, device, &sort.rows.elements, layout->dtype, shape, axis, values));
  if (indices)
    TRY(make_result(&sort, device, &sort.rows.positions, DT_INT64, shape, axis, indices));
  return OK;
}

Status array_sort(ArrayCall *call, const Value *x, int64_t axis, bool descending, Value *out) {
  SortOptions options = {.call = CALL_SORT, .descending = descending};
  return sort_along(call, options, x, axis, NULL, out, NULL);
}

Status array_argsort(ArrayCall *call, const Value *x, int64_t axis, bool descending, Value *out) {
  SortOptions options = {.call = CALL_ARGSORT, .descending = descending};
  return sort_along(call, options, x, axis, NULL, NULL, out);
}

Status array_topk(ArrayCall *call, const Value *x, int64_t axis, int64_t k, Value *values,
                  Value *indices) {
  SortOptions options = {.call = CALL_TOPK, .descending = true};
  return sort_along(call, options, x, axis, &k, values, indices);
}
