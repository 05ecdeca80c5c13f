#include "core/graph/host_step.h"

static Status listed_prepare(const Op *op, Task *task) {
  return op_use_declared(op, 0, op->reads, task);
}

/* values: `reads` buffers that are read, then those that are written. */
static const OpType listed_step_op = {"host", listed_prepare, .form = FORM_HOST_STEP,
                                      .spans_devices = true};

static Status barrier_prepare(const Op *op, Task *task) {
  FOR_OBSERVED_WRITES(observed, op) TRY(task_use_storage(task, observed->storage, true));
  return OK;
}

static void retain(void *tracker) { refs_add(&((WriteTracker *)tracker)->refs); }
static void release(void *tracker) { write_tracker_release(tracker); }

/* data: a WriteTracker. */
static const OpType barrier_step_op = {"host",
                                       barrier_prepare,
                                       .retain = retain,
                                       .release = release,
                                       .form = FORM_HOST_STEP,
                                       .spans_devices = true,
                                       .barrier = true};

WriteTracker *op_write_tracker(const Op *op) {
  return op->type == &barrier_step_op ? op->data : NULL;
}

Status host_step_wait(const Op *op, Context *context) {
  if (op->type->barrier) return context_sync(context);
  for (size_t i = 0; i < op->count; i++)
    TRY(storage_wait(op->values[i].buffer.storage, i >= op->reads));
  return OK;
}

static Status record_barrier(const Scope *scope, Node **node) {
  WriteTracker *tracker;
  TRY(write_tracker_new(&tracker));
  Status status = submit(scope, &(Op){&barrier_step_op, .data = tracker}, node);
  write_tracker_release(tracker);
  return status;
}

Status host_step_submit(const Scope *scope, const StepLists *lists, Node **node) {
  *node = NULL;
  if (!lists) return scope->recording ? record_barrier(scope, node) : context_sync(scope->context);
  Op op = {&listed_step_op, lists->buffers, lists->count, .reads = (uint32_t)lists->reads};
  if (scope->recording) return submit(scope, &op, node);
  for (size_t i = 0; i < op.count; i++) TRY(scope_resolve(scope, &op.values[i], &op.values[i]));
  return host_step_wait(&op, scope->context);
}
