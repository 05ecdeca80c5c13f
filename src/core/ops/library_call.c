#include "core/ops/library_call.h"

#include "core/device/library.h"

static const char *called(const Op *op, int i) {
  const char *name = op_value_name(op, (size_t)i);
  return name ? name : "an operand";
}

static Status refuse(const Op *op, int i, const char *wanted) {
  return fail("%s: '%s' must be %s, got %s", op_name(op), called(op, i), wanted,
              value_text(&op->values[i]).text);
}

Status library_use(const Op *op, int i, bool write, Task *task) {
  const Buffer *buffer = &op->values[i].buffer;
  if (op->values[i].kind != VALUE_BUFFER || !is_library_dtype(buffer->layout->dtype))
    return refuse(op, i, "a buffer of float32, float64, complex64 or complex128");
  for (int j = 0; write && j < i; j++)
    if (op->values[j].kind == VALUE_BUFFER && buffers_overlap(buffer, &op->values[j].buffer))
      return fail("%s: '%s' overlaps '%s', which is still needed while that is written",
                  op_name(op), called(op, i), called(op, j));
  return error_within(task_use(task, buffer, write, i), "%s: '%s'", op_name(op), called(op, i));
}

Status library_expect(const Op *op, int i, DType dtype, const Shape *shape) {
  const Layout *layout = op->values[i].buffer.layout;
  if (op->values[i].kind == VALUE_BUFFER && layout->dtype == dtype &&
      layout_has_shape(layout, shape->rank, shape->sizes))
    return OK;
  return refuse(op, i, shape_text(dtypes[dtype].name, shape->rank, shape->sizes).text);
}

Status library_keep_shapes(const Op *op, const Op *edited) {
  for (int i = 0; i < (int)op->count; i++) {
    const Layout *layout = op->values[i].buffer.layout;
    Shape shape = layout_shape(layout);
    TRY(library_expect(edited, i, layout->dtype, &shape));
  }
  return OK;
}

uint64_t library_variant(const Op *op) {
  uint64_t variant = 0;
  for (const Value *value = op->values; value < op->values + op->count; value++) {
    if (value->kind != VALUE_BUFFER) continue;
    const Layout *layout = value->buffer.layout;
    variant =
        key_mix(key_mix(variant, layout->dtype), alignment_class(buffer_address(&value->buffer)));
    for (int i = 0; i < layout->rank; i++) variant = key_mix(variant, (uint64_t)layout->shape[i]);
  }
  return variant;
}

/* cuSOLVER does not promise that two calls can share a handle at once, so each counts as writing
   it. */
Status library_call(const Op *op, Problem *problem, uint64_t variant, Task *task) {
  ASSERT(op->type->calls_library);
  Storage *handle;
  Call *call = &task->work.call;
  TRY(library_find(op->device, problem, &handle, call));
  TRY(DEVICE_CALL(op->device, library_workspace, call->data, problem, &problem->workspace_bytes));
  call->variant = variant;
  task->work.kind = WORK_CALL;
  task->work.arguments_size = sizeof *problem;
  memcpy(task->arguments, problem, sizeof *problem);
  task->workspace_bytes = problem->workspace_bytes;
  task->label = op_name(op);
  return task_use_storage(task, handle, problem->library == LIBRARY_SOLVER);
}
