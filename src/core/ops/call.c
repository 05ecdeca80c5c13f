#include "core/ops/call.h"

#include <string.h>

typedef struct Routine {
  Call call;
  void (*release)(void *data);
  char name[];
} Routine;

static void routine_free(void *owner) {
  Routine *routine = owner;
  if (routine->release) routine->release(routine->call.data);
  mem_free(routine);
}

Status routine_new(Device *device, const char *name, Call call, void (*release)(void *),
                   Storage **out) {
  size_t size = strlen(name) + 1;
  Routine *routine = mem_alloc(sizeof *routine + size);
  if (!routine) return FAILED;
  routine->call = call;
  routine->release = release;
  memcpy(routine->name, name, size);
  Status status = storage_borrow(device, NULL, 0, routine_free, routine, out);
  if (status == OK) (*out)->is_code = true;
  else mem_free(routine);
  return status;
}

static const Routine *routine_of(const Op *op) { return ((Storage *)op->data)->owner; }

static Status call_prepare(const Op *op, Task *task) {
  if (op->count > ARGUMENTS_LIMIT / sizeof(Argument)) return fail("a call has too many buffers");
  for (size_t i = 0; i < op->count; i++) {
    const Value *value = &op->values[i];
    Argument argument = {0};
    if (value->kind == VALUE_BUFFER) {
      TRY(error_within(buffer_check_contiguous(&value->buffer), "%s: argument %zu",
                       routine_of(op)->name, i + 1));
      argument.address = buffer_address(&value->buffer);
    }
    if (value->kind == VALUE_NUMBER) argument.number = number_real(value->number);
    memcpy(task->arguments + i * sizeof argument, &argument, sizeof argument);
  }
  task->work.kind = WORK_CALL;
  task->work.call = routine_of(op)->call;
  task->work.arguments_size = (uint32_t)(op->count * sizeof(Argument));
  task->label = routine_of(op)->name;
  TRY(op_use_declared(op, 0, op->reads, task));
  return task_use_storage(task, op->data, false);
}

static const char *call_name(const Op *op) { return routine_of(op)->name; }
static void call_retain(void *data) { storage_retain(data); }
static void call_release(void *data) { storage_release(data); }

const OpType call_op = {"call", call_prepare, .name = call_name, .retain = call_retain,
                        .release = call_release};
