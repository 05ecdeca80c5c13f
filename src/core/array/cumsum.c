/* A few long lines would leave most of a device idle, so they are cut into chunks. One launch sums
   each chunk. The running sums of those totals, which are a smaller cumsum, say where each chunk
   starts from, and a last launch goes through the chunks again. That reads the input twice. But no
   block waits for another, and the order of the additions depends on the shape alone. */
#include "core/array/cumsum.h"

#include "core/array/assign.h"
#include "core/array/promote.h"
#include "core/ops/cumsum.h"

static Status submit_step(ArrayCall *call, CumsumStep step, Value from, Value carries, Value to) {
  return array_submit(
      call, &(Op){&cumsum_op, (Value[]){from, carries, to}, CUMSUM_VALUES, .options = step});
}

static Status sum_lines(ArrayCall *call, Value from, Value to) {
  DType dtype = layout_of(&to)->dtype;
  Shape shape = layout_shape(layout_of(&from));
  Value carries = {VALUE_NULL};
  if ((shape.sizes[1] = cumsum_chunks(layout_of(&from))) > 1) {
    TRY(array_new(call, array_device(&from), cumsum_partial_dtype(dtype), &shape, false, &carries));
    TRY(submit_step(call, CUMSUM_TOTALS, from, (Value){VALUE_NULL}, carries));
    TRY(sum_lines(call, carries, carries));
  }
  return submit_step(call, CUMSUM_RUNNING, from, carries, to);
}

/* Views a buffer as the axes before one, that one, and those after it. The two parts of a complex
   number lie in lines of their own. */
static Status view_lines(ArrayCall *call, const Value *x, int axis, Value *out) {
  const Layout *layout = layout_of(x);
  int64_t outer = 1, length = layout->shape[axis], inner = is_complex(layout->dtype) ? 2 : 1;
  for (int i = 0; i < axis; i++) outer *= layout->shape[i];
  for (int i = axis + 1; i < layout->rank; i++) inner *= layout->shape[i];
  View view = {real_dtype(layout->dtype), {3, {outer, length, inner}}, {length * inner, inner, 1}};
  return array_view(call, x, &view, out);
}

Status array_cumsum_into(ArrayCall *call, const Value *from, int axis, const Value *to) {
  Value from_lines, to_lines;
  TRY(view_lines(call, from, axis, &from_lines));
  TRY(view_lines(call, to, axis, &to_lines));
  return sum_lines(call, from_lines, to_lines);
}

Status array_cumsum(ArrayCall *call, const Value *x, int64_t given, DType dtype, Value *out) {
  const Layout *layout = layout_of(x);
  DType own = layout->dtype;
  DType usual = is_inexact(own) ? own : dtypes[own].kind == 'u' ? DT_UINT64 : DT_INT64;
  int axis;
  TRY(error_within(axis_resolve(layout, given, &axis), "cumsum"));
  if (dtype == DT_NONE) dtype = usual;
  if (is_complex(own) && !is_complex(dtype))
    return fail("cumsum: %s cannot hold complex numbers", dtypes[dtype].name);
  if (layout->count == 0) return array_convert(call, x, dtype, out);
  /* As in NumPy, each element is converted before it is added. */
  Value from;
  TRY(dtype == usual || dtype == own ? array_contiguous(call, x, &from)
                                     : array_convert(call, x, dtype, &from));
  Shape shape = layout_shape(layout);
  TRY(array_new(call, array_device(x), dtype, &shape, false, out));
  return array_cumsum_into(call, &from, axis, out);
}
