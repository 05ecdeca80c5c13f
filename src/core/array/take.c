#include "core/array/take.h"

Status array_take(ArrayCall *call, const Value *from, const Value *indices, int64_t given,
                  Value *out) {
  const Layout *table = layout_of(from), *index = layout_of(indices);
  int axis;
  TRY(error_within(axis_resolve(table, given, &axis), "take"));
  if (dtypes[index->dtype].kind != 'i' && dtypes[index->dtype].kind != 'u')
    return fail("take: the indices must be integers, got %s", layout_text(index).text);
  /* With axes of one element on both sides, the indices broadcast over the result. */
  View view;
  view_of(index, &view);
  for (int i = 0; i < table->rank - 1; i++)
    TRY(view_add_axis(&view, i < axis ? 0 : view.shape.rank, 1, 0));
  Value spread;
  TRY(array_view(call, indices, &view, &spread));
  for (int i = 0; i < table->rank; i++)
    if (i != axis) view.shape.sizes[i < axis ? i : i - 1 + index->rank] = table->shape[i];
  TRY(array_new(call, array_device(from), table->dtype, &view.shape, false, out));
  return array_map(call, "take", "z = x[y]", table->dtype, (Operands){out, from, &spread},
                   (uint32_t)axis + 1);
}
