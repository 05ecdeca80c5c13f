#include "core/graph/restore.h"

#include "core/device/pool.h"
#include "core/graph/host_step.h"
#include "core/ops/copy_fill.h"

/* The values of a restore point. The pattern and its width are those of a Fill; a width of 0 means
   that only a snapshot will do. */
enum { RESTORE_SNAPSHOT, RESTORE_STORAGE_ID, RESTORE_PATTERN, RESTORE_WIDTH, RESTORE_VALUES };
enum { RESTORE_NEEDED = 1 }; /* in Op.options */

/* Whether there is any work depends on the other nodes, so lowering calls restore_prepare. */
static Status prepare_nothing(const Op *op, Task *task) { return OK; }

static const OpType restore_op = {"restore", prepare_nothing, .form = FORM_RESTORE,
                                  .spans_devices = true, .hidden = true};

Status record_restore_point_as(const Scope *scope, Storage *storage, const RestorePoint *point) {
  storage->watched = true;
  Value values[RESTORE_VALUES] = {
      point->snapshot, value_number(number_integer((int64_t)storage->id)),
      value_number(number_integer(point->pattern)), value_number(number_integer(point->width))};
  Op op = {&restore_op, values, RESTORE_VALUES, .options = point->needed ? RESTORE_NEEDED : 0};
  Node *node;
  return submit(scope, &op, &node);
}

Status record_restore_point(const Scope *scope, const Buffer *buffer, const void *element) {
  if (!scope->recording || buffer->layout->bytes == 0) return OK;
  Fill fill = {0};
  if (element) fill_pattern(element, dtypes[buffer->layout->dtype].size, 0, &fill);
  return record_restore_point_as(scope, buffer->storage,
                                 &(RestorePoint){.pattern = fill.pattern, .width = fill.width});
}

RestorePoint restore_point_of(const Op *op) {
  return (RestorePoint){op->values[RESTORE_SNAPSHOT],
                        (uint32_t)op->values[RESTORE_PATTERN].number.integer,
                        (uint8_t)op->values[RESTORE_WIDTH].number.integer, restore_is_needed(op)};
}

uint64_t restore_storage_id(const Op *op) {
  ASSERT(op_is_restore_point(op));
  return (uint64_t)op->values[RESTORE_STORAGE_ID].number.integer;
}

bool restore_is_needed(const Op *op) { return op->options & RESTORE_NEEDED; }

Status graph_index_restore_points(Graph *graph) {
  ASSERT(!graph->owner);
  if (graph->restore_points_known || !graph->has_restore_points) return OK;
  FOR_NODES(node, graph) {
    if (!op_is_restore_point(&node->op)) continue;
    uint64_t id = restore_storage_id(&node->op);
    if (!map_get(&graph->restore_points, id)) TRY(map_set(&graph->restore_points, id, node));
  }
  graph->restore_points_known = true;
  return OK;
}

static bool lacks_snapshot(const Op *op) {
  return !op->values[RESTORE_WIDTH].number.integer &&
         op->values[RESTORE_SNAPSHOT].kind == VALUE_NULL;
}

static Status snapshot_new(const Storage *of, bool urgent, Buffer *out) {
  int64_t size = (int64_t)of->bytes;
  Status status = buffer_new((Placement){of->device}, DT_UINT8, 1, &size, out);
  if (status != EXHAUSTED || !urgent) return status;
  *out = (Buffer){0};
  TRY(layout_new(DT_UINT8, 1, &size, &out->layout));
  status = pool_alloc_uncounted(of->device, of->bytes, true, &out->storage);
  if (status != OK) layout_release(out->layout);
  return status;
}

/* It leaves the context's task alone, which may hold the very write that calls for it. */
Status restore_take_snapshot(Op *op, Storage *storage, bool urgent, const Value **out) {
  if (out) *out = &op->values[RESTORE_SNAPSHOT];
  if (!lacks_snapshot(op)) return OK;
  Buffer copy;
  TRY(snapshot_new(storage, urgent, &copy));
  Work work = {WORK_COPY, .copy = {buffer_address(&copy), storage->address, storage->bytes}};
  Access accesses[] = {{storage}, {copy.storage, .write = true}};
  Status status = work_issue(storage->device->stream, &work, accesses, 2, NULL);
  if (status == OK) op->values[RESTORE_SNAPSHOT] = value_buffer(copy);
  else buffer_clear(&copy);
  return status;
}

/* `points` and `observed_writes` are scratch maps, by storage id. */
static Status find_written(Node *first, Map *points, Map *observed_writes, Map *written) {
  for (Node *node = first; node; node = node_walk(node, NULL)) {
    if (op_is_restore_point(&node->op)) TRY(map_set(points, restore_storage_id(&node->op), node));
    if (points->count == 0) continue;
    FOR_OBSERVED_WRITES(observed, &node->op) {
      TRY(map_set(observed_writes, observed->storage->id, (void *)observed));
    }
    Task *task;
    TRY(node_error(op_prepare(&node->op, node->graph->context, &task), node));
    for (size_t i = 0; i < task->accesses.count; i++) {
      const Access *access = &task->accesses.at[i];
      const Node *point = access->lo < access->hi ? map_get(points, access->storage->id) : NULL;
      if (point && (access->write || restore_is_needed(&point->op)))
        TRY(map_set(written, access->storage->id, access->storage));
    }
  }
  for (Node *node = first; node && written->count; node = node_walk(node, NULL)) {
    Storage *storage =
        op_is_restore_point(&node->op) ? map_get(written, restore_storage_id(&node->op)) : NULL;
    if (!storage) continue;
    const ObservedWrite *observed = map_get(observed_writes, storage->id);
    if (observed && lacks_snapshot(&node->op))
      TRY(value_copy(&observed->snapshot, &node->op.values[RESTORE_SNAPSHOT]));
    TRY(restore_take_snapshot(&node->op, storage, false, NULL));
    node->op.options |= RESTORE_NEEDED;
  }
  return OK;
}

Status restore_find_written(Node *first, Map *written) {
  Map points = {0}, observed_writes = {0};
  Status status = find_written(first, &points, &observed_writes, written);
  map_free(&points);
  map_free(&observed_writes);
  return status;
}

Status restore_prepare(const Op *op, Storage *storage, Task *task) {
  ASSERT(!lacks_snapshot(op));
  TRY(task_use_storage(task, storage, true));
  if (op->values[RESTORE_SNAPSHOT].kind == VALUE_BUFFER) {
    const Buffer *snapshot = &op->values[RESTORE_SNAPSHOT].buffer;
    task->work.kind = WORK_COPY;
    task->work.copy = (Copy){storage->address, buffer_address(snapshot), storage->bytes};
    return task_use(task, snapshot, false, RESTORE_SNAPSHOT);
  }
  uint8_t width = (uint8_t)op->values[RESTORE_WIDTH].number.integer;
  task->work.kind = WORK_FILL;
  task->work.fill = (Fill){storage->address, storage->bytes / width,
                           (uint32_t)op->values[RESTORE_PATTERN].number.integer, width};
  return OK;
}
