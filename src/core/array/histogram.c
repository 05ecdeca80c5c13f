/* As in NumPy, the edges are worked out first, and an element's bin is settled by comparing it with
   those. So one that lies on an edge is never counted in the bin below, whatever the rounding. */
#include "core/array/histogram.h"

#include "core/array/assign.h"
#include "core/array/promote.h"
#include "core/ops/histogram.h"

/* The outer edges, from x and y. A range with no width gets a width of 1, and x is above y only if
   there was no element to find them from. */
#define LOW "(x > y ? 0.0 : x - (x == y) * 0.5)"
#define HIGH "(x > y ? 1.0 : y + (x == y) * 0.5)"

static DType edge_dtype(DType dtype) {
  return dtypes[dtype].kind == 'f' && dtype != DT_FLOAT64 ? DT_FLOAT32 : DT_FLOAT64;
}

static Status find_range(ArrayCall *call, const Value *x, Value ends[2]) {
  static const char *const texts[] = {"isfinite((@)x) ? (@)x : (@)INFINITY",
                                      "isfinite((@)x) ? (@)x : -(@)INFINITY"};
  for (int i = 0; i < 2; i++) {
    if (layout_of(x)->count == 0) {
      ends[i] = value_number(number_integer(i));
      continue;
    }
    TRY(array_new(call, array_device(x), DT_FLOAT64, &(Shape){0}, false, &ends[i]));
    TRY(array_fold(call, "histogram", i ? REDUCE_MAX : REDUCE_MIN, texts[i],
                   edge_dtype(layout_of(x)->dtype), (Operands){&ends[i], x}, 0));
  }
  return OK;
}

static Status space_edges(ArrayCall *call, const Value *x, const Value *bins, const Value *range,
                          Value *edges) {
  int64_t count;
  if (bins->expr) return fail("histogram: 'bins' settles a shape, and so cannot be a param");
  if (bins->kind != VALUE_NUMBER || bins->number.kind == NUMBER_BOOLEAN ||
      !number_whole(bins->number, &count) || count < 1 || count > BINS_LIMIT)
    return fail("histogram: 'bins' must be a whole number from 1 to 2^30, or a buffer of edges, "
                "got %s",
                value_text(bins).text);
  Value found[2], steps = value_number(number_integer(count));
  TRY(range ? histogram_check_range(&range[0], &range[1]) : find_range(call, x, found));
  if (!range) range = found;
  TRY(array_new(call, array_device(x), edge_dtype(layout_of(x)->dtype), &(Shape){1, {count + 1}},
                false, edges));
  return array_map(call, "histogram",
                   "z = i == w ? " HIGH " : i * ((" HIGH " - " LOW ") / w) + " LOW, DT_FLOAT64,
                   (Operands){edges, &range[0], &range[1], &steps}, 0);
}

static Status take_edges(ArrayCall *call, const Value *x, const Value *given, Value *edges) {
  const Layout *layout = layout_of(given);
  if (layout->rank != 1 || layout->count < 2 || layout->count - 1 > BINS_LIMIT ||
      is_complex(layout->dtype))
    return fail("histogram: the edges must be 2 to 2^30 + 1 real numbers along one axis, got %s",
                layout_text(layout).text);
  if (array_device(given) != array_device(x))
    return fail("histogram mixes devices: the buffer is on %s and the edges are on %s",
                array_device(x)->name, array_device(given)->name);
  DType dtype = edge_dtype(promote(layout->dtype, layout_of(x)->dtype));
  return dtype == layout->dtype ? array_contiguous(call, given, edges)
                                : array_convert(call, given, dtype, edges);
}

Status array_histogram(ArrayCall *call, const Value *x, const Value *bins, const Value *range,
                       Value *out) {
  Value values[HISTOGRAM_VALUES] = {0}, *edges = &values[HISTOGRAM_EDGES];
  if (is_complex(layout_of(x)->dtype))
    return fail("histogram needs real numbers, got %s", layout_text(layout_of(x)).text);
  if (range && bins->kind == VALUE_BUFFER)
    return fail("histogram: 'range' cannot go with a buffer of edges, whose ends are the range");
  TRY(bins->kind == VALUE_BUFFER ? take_edges(call, x, bins, edges)
                                 : space_edges(call, x, bins, range, edges));
  TRY(array_contiguous(call, x, &values[HISTOGRAM_FROM]));
  TRY(array_new(call, array_device(x), DT_INT64, &(Shape){1, {layout_of(edges)->shape[0] - 1}},
                false, out));
  TRY(array_fill(call, out, &(Value){VALUE_NUMBER}));
  if (range) values[HISTOGRAM_LOW] = range[0], values[HISTOGRAM_HIGH] = range[1];
  values[HISTOGRAM_COUNTS] = *out;
  return array_submit(call, &(Op){&histogram_op, values, HISTOGRAM_VALUES});
}
