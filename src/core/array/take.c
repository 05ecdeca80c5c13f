#include "core/array/take.h"

#include "core/ops/put.h"

Status array_take(ArrayCall *call, const Value *from, const Value *indices, int64_t given,
                  Value *out) {
  const Layout *table = layout_of(from), *index = layout_of(indices);
  int axis;
  Shape shape;
  TRY(error_within(axis_resolve(table, given, &axis), "take"));
  TRY(error_within(indexed_shape(table, axis, index, &shape), "take"));
  /* With axes of one element on both sides, the indices broadcast over the result. */
  View view;
  view_of(index, &view);
  for (int i = 0; i < table->rank - 1; i++)
    TRY(view_add_axis(&view, i < axis ? 0 : view.shape.rank, 1, 0));
  Value spread;
  TRY(array_view(call, indices, &view, &spread));
  TRY(array_new(call, array_device(from), table->dtype, &shape, false, out));
  return array_map(call, "take", "z = x[y]", table->dtype, (Operands){out, from, &spread},
                   (uint32_t)axis + 1);
}
