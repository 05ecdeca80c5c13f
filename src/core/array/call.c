#include "core/array/call.h"

#include "core/device/pool.h"
#include "core/graph/temporary.h"
#include "core/map/group_launch.h"
#include "core/task/access_list.h"

Status array_begin(ArrayCall *call, const Scope *scope) {
  call->scope = scope;
  call->owned_count = call->deferred_count = 0;
  call->owned.at = NULL;
  call->owned.count = call->owned.capacity = 0;
  call->defers = false;
  return scope->recording ? recording_mark(scope->recording, &call->mark) : OK;
}

Node *array_first_node(const ArrayCall *call) {
  const Recording *recording = call->scope->recording;
  return !recording ? NULL : call->mark.last ? call->mark.last->next : recording->body->first;
}

/* --- Values --- */

/* Takes over the value, even if it fails. */
static Status own(ArrayCall *call, Value value, Value *out) {
  *out = value;
  if (call->owned_count++ == 0) call->first_owned = value;
  else if (VECTOR_PUSH(call->owned, value) != OK) return value_clear(&value), FAILED;
  return OK;
}

Status array_new(ArrayCall *call, Device *device, DType dtype, const Shape *shape, bool ordinary,
                 Value *out) {
  Buffer buffer;
  const Scope *scope = call->scope;
  if (scope->recording && !ordinary) TRY(temporary_new(scope, device, dtype, shape, &buffer));
  else
    TRY(buffer_new((Placement){device, scope->stream}, dtype, shape->rank, shape->sizes, &buffer));
  return own(call, value_buffer(buffer), out);
}

Status array_intermediate(ArrayCall *call, Device *device, DType dtype, const Shape *shape,
                          Value *out) {
  Buffer buffer;
  TRY(temporary_new(call->scope, device, dtype, shape, &buffer));
  call->defers = !call->scope->recording;
  return own(call, value_buffer(buffer), out);
}

Status array_view(ArrayCall *call, const Value *of, const View *view, Value *out) {
  Value made;
  TRY(value_view(of, view, &made));
  return own(call, made, out);
}

Status array_reshape(ArrayCall *call, const Value *of, const Shape *shape, Value *out) {
  View view;
  TRY(view_reshape(layout_of(of), shape, &view));
  return array_view(call, of, &view, out);
}

/* --- Ops --- */

static Status defer(ArrayCall *call, const Op *op) {
  ASSERT(op->type->form == FORM_MAP && op->count <= OWN_OPERANDS &&
         call->deferred_count < DEFERRED_LIMIT);
  Op *kept = &call->deferred[call->deferred_count];
  *kept = *op;
  kept->values = call->deferred_values[call->deferred_count++];
  for (size_t i = 0; i < op->count; i++) {
    TRY(scope_resolve(call->scope, &op->values[i], &kept->values[i]));
    if (value_is_temporary(&op->values[i]) && op->values[i].buffer.storage->made_in != IN_NO_BODY)
      return storage_refuse_temporary(op->values[i].buffer.storage,
                                      "exists only in the body that made it");
  }
  kept->recorded = true; /* which lets it have temporaries */
  TRY(op_place(kept));
  kept->recorded = false;
  return elementwise_use(kept, task_begin(call->scope->context));
}

Status array_submit(ArrayCall *call, Op *op) {
  Node *node;
  return call->defers ? defer(call, op) : submit(call->scope, op, &node);
}

/* op_place would name the formula's operands, which the user has never seen. This starts from the
   last, since the first may be a result that the user has not seen either. */
static Status check_one_device(const char *name, const Op *op) {
  const Value *later = NULL;
  for (size_t i = op->count; i-- > 0;) {
    const Value *value = &op->values[i];
    if (value->kind != VALUE_BUFFER) continue;
    if (later && array_device(value) != array_device(later))
      return fail("%s mixes devices: %s is on %s and %s is on %s; move one with b:to(device)", name,
                  layout_text(layout_of(value)).text, array_device(value)->name,
                  layout_text(layout_of(later)).text, array_device(later)->name);
    later = value;
  }
  return OK;
}

Status array_fold(ArrayCall *call, const char *name, Reduction reduction, const char *text,
                  DType dtype, Operands operands, uint32_t axes) {
  const Formula *formula;
  TRY(formula_own(call->scope->context, name, text, reduction, dtype, &formula));
  Value values[OWN_OPERANDS];
  Op op = {reduction == NO_REDUCTION ? &map_op : &reduce_op, values, formula->count,
           (void *)formula, axes};
  for (size_t i = 0; i < formula->count; i++) {
    char letter = formula->names[i][0];
    values[i] = *(letter == 'z'   ? operands.z
                  : letter == 'x' ? operands.x
                  : letter == 'y' ? operands.y
                                  : operands.w);
  }
  if (reduction != NO_REDUCTION) values[op.count++] = *operands.z;
  TRY(check_one_device(name, &op));
  return array_submit(call, &op);
}

Status array_map(ArrayCall *call, const char *name, const char *text, DType dtype,
                 Operands operands, uint32_t options) {
  return array_fold(call, name, NO_REDUCTION, text, dtype, operands, options);
}

/* --- The end --- */

static Status issue_group(const ArrayCall *call, const Group *group) {
  Device *device = call->deferred[0].device;
  Task *task = task_begin(device->context);
  for (size_t i = 0; i < call->deferred_count; i++) TRY(elementwise_use(&call->deferred[i], task));
  TRY(group_launch(group, NULL, task));
  if (device->properties.checks) TRY(task_add_access_list(task, device, NULL));
  return work_issue(stream_on(device, call->scope->stream), &task->work, task->accesses.at,
                    task->accesses.count, task->label);
}

/* Gives an intermediate memory, in each op that waits. */
static Status store(ArrayCall *call, const Value *intermediate) {
  const Storage *stand_in = intermediate->buffer.storage;
  Value memory;
  TRY(array_new(call, stand_in->device, DT_UINT8, &(Shape){1, {(int64_t)stand_in->bytes}}, true,
                &memory));
  for (const Op *op = call->deferred; op < call->deferred + call->deferred_count; op++)
    for (Value *value = op->values; value < op->values + op->count; value++)
      if (value->kind == VALUE_BUFFER && value->buffer.storage == stand_in)
        value->buffer.storage = memory.buffer.storage;
  return OK;
}

static Status issue_deferred(ArrayCall *call) {
  Op *first = call->deferred, *end = first + call->deferred_count, *op = first;
  Group group;
  group_begin(&group);
  while (op < end && group_add(&group, op, true)) op++;
  if (op == end) return issue_group(call, &group);
  for (op = first; op < end; op++)
    for (size_t i = 0; i < op->count; i++)
      if (value_is_temporary(&op->values[i])) TRY(store(call, &op->values[i]));
  for (op = first; op < end; op++) TRY(op_issue(op, call->scope->stream));
  return OK;
}

Status array_end(ArrayCall *call, Status status, const Value *result, Value *out) {
  Recording *recording = call->scope->recording;
  if (status == OK && call->deferred_count) status = issue_deferred(call);
  if (status == OK && result->kind == VALUE_BUFFER) value_copy(result, out);
  if (status != OK && recording && recording->graph) recording_roll_back(recording, &call->mark);
  if (call->owned_count) value_clear(&call->first_owned);
  for (size_t i = 0; i < call->owned.count; i++) value_clear(&call->owned.at[i]);
  mem_free(call->owned.at);
  return status;
}
