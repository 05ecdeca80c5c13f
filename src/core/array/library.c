#include "core/array/library.h"

#include "core/array/assign.h"
#include "core/array/promote.h"

DType library_dtype(DType dtype) {
  return !is_inexact(dtype) ? DT_FLOAT64 : dtypes[dtype].size == 2 ? DT_FLOAT32 : dtype;
}

Status library_operand(ArrayCall *call, const Value *from, DType dtype, Value *out) {
  Value given = *from; /* which may be `out` */
  if (layout_of(&given)->dtype == dtype) return array_contiguous(call, &given, out);
  return array_convert(call, &given, dtype, out);
}

Status result_check(const Result *result) {
  const Value *out = result->out;
  const Shape *shape = &result->shape;
  if (!out) return OK;
  if (layout_of(out)->dtype != result->dtype ||
      !layout_has_shape(layout_of(out), shape->rank, shape->sizes))
    return fail("%s: 'out' must be %s, got %s", result->name,
                shape_text(dtypes[result->dtype].name, shape->rank, shape->sizes).text,
                layout_text(layout_of(out)).text);
  if (array_device(out) != result->device)
    return fail("%s: 'out' must be on %s, got one on %s", result->name, result->device->name,
                array_device(out)->name);
  return error_within(buffer_check_writable(&out->buffer), "%s: 'out'", result->name);
}

Status result_place(ArrayCall *call, const Result *result, const Value *inputs, size_t count,
                    Value *place) {
  bool direct = result->out && layout_of(result->out)->contiguous;
  for (size_t i = 0; direct && i < count; i++) {
    Value out, input;
    TRY(scope_resolve(call->scope, result->out, &out));
    TRY(scope_resolve(call->scope, &inputs[i], &input));
    direct = !buffers_overlap(&out.buffer, &input.buffer);
  }
  if (!direct) return array_new(call, result->device, result->dtype, &result->shape, false, place);
  *place = *result->out;
  return OK;
}

Status result_deliver(ArrayCall *call, const Result *result, const Value *place) {
  if (!result->out || place->buffer.storage == result->out->buffer.storage) return OK;
  return array_copy(call, result->out, place);
}
