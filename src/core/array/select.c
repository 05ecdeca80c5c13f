/* The running sums of the mask give each kept element its place, and the last is their count. */
#include "core/array/select.h"

#include "core/array/assign.h"
#include "core/array/cumsum.h"
#include "core/ops/select.h"
#include "core/ops/sort.h"

static Status check(const Value *x, const Value *mask) {
  Shape shape = layout_shape(layout_of(x));
  if (!layout_broadcasts_to(layout_of(mask), &shape))
    return fail("select: cannot broadcast the mask, %s, to %s", layout_text(layout_of(mask)).text,
                layout_text(layout_of(x)).text);
  if (array_device(x) == array_device(mask)) return OK;
  return fail("select mixes devices: the buffer is on %s and the mask is on %s",
              array_device(x)->name, array_device(mask)->name);
}

static Status rank(ArrayCall *call, const Layout *layout, const Value *mask, Value *ranks) {
  Shape shape = layout_shape(layout), flat = {1, {(int64_t)layout->count}};
  View view;
  Value spread, packed, flags;
  TRY(view_broadcast(layout_of(mask), &shape, &view));
  TRY(array_view(call, mask, &view, &spread));
  TRY(view.dtype == DT_BOOL ? array_contiguous(call, &spread, &packed)
                            : array_convert(call, &spread, DT_BOOL, &packed));
  TRY(array_reshape(call, &packed, &flat, &flags));
  TRY(array_new(call, array_device(mask), position_dtype(flat.sizes[0]), &flat, false, ranks));
  return array_cumsum_into(call, &flags, 0, ranks);
}

Status array_select(ArrayCall *call, const Value *x, const Value *mask, Value *kept, Value *count) {
  const Layout *layout = layout_of(x);
  int64_t length = (int64_t)layout->count;
  Value from, ranks, last;
  TRY(check(x, mask));
  TRY(array_new(call, array_device(x), layout->dtype, &(Shape){1, {length}}, false, kept));
  if (length == 0) {
    TRY(array_fill(call, kept, &(Value){VALUE_NUMBER}));
    TRY(array_new(call, array_device(x), DT_INT64, &(Shape){1, {1}}, false, count));
    return array_fill(call, count, &(Value){VALUE_NUMBER});
  }
  TRY(array_contiguous(call, x, &from));
  TRY(rank(call, layout, mask, &ranks));
  DType dtype = layout_of(&ranks)->dtype;
  TRY(array_view(call, &ranks, &(View){dtype, {1, {1}}, {1}, (length - 1) * dtypes[dtype].size},
                 &last));
  TRY(array_convert(call, &last, DT_INT64, count));
  return array_submit(call, &(Op){&select_op, (Value[]){from, ranks, *kept}, SELECT_VALUES});
}
