#include "core/task/op.h"

#include <stdio.h>

#include "core/device/pool.h"
#include "core/task/access_list.h"

static ValueText called(const Op *op, size_t i) {
  const char *name = op_value_name(op, i);
  ValueText out = {"a buffer"};
  if (name) snprintf(out.text, sizeof out.text, "'%s'", name);
  return out;
}

bool op_mentions_temporary(const Op *op) {
  for (size_t i = 0; i < op->count; i++)
    if (value_is_temporary(&op->values[i])) return true;
  return false;
}

bool op_needs_host(const Op *op, const Device *device) {
  if (op->type->spans_devices) return op_is_host_step(op);
  if (op_meets_ranks(op)) return true;
  for (size_t i = 0; i < op->count; i++)
    if (op->values[i].kind == VALUE_BUFFER && buffer_device(&op->values[i].buffer) != device)
      return true;
  return op->device != device;
}

Status op_fault_origin(const Op *op, const char *doing, const char *what, const char **out) {
  char text[512];
  const Origin *origin = op->origin;
  if (!origin) snprintf(text, sizeof text, "%s%s%s", op_name(op), doing, what);
  else
    snprintf(text, sizeof text, "node '%s' from %s%s%s", origin->name ? origin->name : op_name(op),
             origin->source, doing, what);
  return context_intern(op->device->context, text, out);
}

Status op_place(Op *op) {
  const Value *first = NULL;
  for (size_t i = 0; i < op->count; i++) {
    const Value *value = &op->values[i];
    if (value->kind != VALUE_BUFFER) continue;
    if (storage_is_temporary(value->buffer.storage) && !op->recorded)
      return storage_refuse_temporary(value->buffer.storage,
                                      "exists only in the body that made it");
    Device *device = buffer_device(&value->buffer);
    if (!first) {
      first = value;
      op->device = device;
    } else if (device != op->device && !op->type->spans_devices) {
      if (op->type->place) return op->type->place(op);
      return fail("%s mixes devices: %s is on %s and %s is on %s", op_name(op),
                  called(op, (size_t)(first - op->values)).text, op->device->name,
                  called(op, i).text, device->name);
    }
  }
  return OK;
}

/* The pool does the sharing: it hands a stream back the block that it last used. Kept out of line,
   so that a plain launch does not fetch its instructions. */
__attribute__((noinline)) static Status issue_with_workspace(Stream *stream, Task *task) {
  Storage *workspace;
  TRY(pool_alloc(stream->device, task->workspace_bytes, false, stream, &workspace));
  Status status = task_use_workspace(task, workspace);
  if (status == OK)
    status = work_issue(stream, &task->work, task->accesses.at, task->accesses.count, task->label);
  storage_release(workspace);
  return status;
}

Status op_issue(const Op *op, Stream *current) {
  ASSERT(op->device && !op->recorded);
  Task *task;
  TRY(op_prepare(op, op->device->context, &task));
  if (task->idle || task->work.kind == WORK_NONE) return device_usable(op->device);
  if (task->workspace_bytes) return issue_with_workspace(stream_on(op->device, current), task);
  if (op->device->properties.checks) TRY(task_add_access_list(task, op->device, op));
  return work_issue(stream_on(op->device, current), &task->work, task->accesses.at,
                    task->accesses.count, task->label);
}

Status op_copy(const Op *op, Value *room, Op *out) {
  Op copy = *op;
  copy.owns_room = !room;
  if (!(copy.values = room ? room : mem_array(op->count, sizeof(Value)))) return FAILED;
  if (op->type->retain) op->type->retain(op->data);
  for (size_t i = 0; i < op->count; i++) {
    if (value_copy(&op->values[i], &copy.values[i]) == OK) continue;
    op_clear(&copy);
    return FAILED;
  }
  *out = copy;
  return OK;
}

void op_clear(Op *op) {
  for (size_t i = 0; i < op->count; i++) value_clear(&op->values[i]);
  if (op->owns_room) mem_free(op->values);
  if (op->type && op->type->release) op->type->release(op->data);
  *op = (Op){0};
}

Status op_use_declared(const Op *op, size_t first, size_t reads, Task *task) {
  for (size_t i = first; i < op->count; i++)
    if (op->values[i].kind == VALUE_BUFFER)
      TRY(task_use_view(task, &op->values[i].buffer, i - first >= reads, (int)i));
  return OK;
}

Status op_use_in_order(const Op *op, size_t reads, Task *task, void **addresses) {
  for (size_t i = 0; i < op->count; i++) {
    const Value *value = &op->values[i];
    addresses[i] = value->kind == VALUE_BUFFER ? buffer_address(&value->buffer) : NULL;
    if (value->kind == VALUE_BUFFER) TRY(task_use(task, &value->buffer, i >= reads, (int)i));
  }
  return OK;
}
