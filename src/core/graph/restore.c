#include "core/graph/restore.h"

#include "core/device/pool.h"
#include "core/graph/write_tracker.h"

static Status birth_prepare(const Op *op, Task *task) { return OK; }
static const char *birth_value_name(const Op *op, size_t i) { return NULL; }

const OpType birth_op = {"restore", birth_prepare, birth_value_name, .spans_devices = true};

Op birth_of(const Buffer *buffer, const void *element, Value values[BIRTH_VALUES]) {
  buffer->storage->born = true;
  Fill fill = {0};
  if (element) fill_pattern(element, dtypes[buffer->layout->dtype].size, 0, &fill);
  values[BIRTH_SNAPSHOT] = (Value){VALUE_NULL};
  values[BIRTH_PATTERN] = value_number(number_integer(fill.pattern));
  values[BIRTH_WIDTH] = value_number(number_integer(fill.width));
  return (Op){&birth_op, values, BIRTH_VALUES, .tag = (int64_t)buffer->storage->id};
}

static bool lacks_snapshot(const Op *op) {
  return !op->values[BIRTH_WIDTH].number.integer && op->values[BIRTH_SNAPSHOT].kind == VALUE_NULL;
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
Status birth_take_snapshot(Op *op, Storage *storage, bool urgent) {
  if (!lacks_snapshot(op)) return OK;
  Buffer copy;
  TRY(snapshot_new(storage, urgent, &copy));
  Work work = {WORK_COPY, .copy = {buffer_address(&copy), storage->address, storage->bytes}};
  Access accesses[] = {{storage}, {copy.storage, .write = true}};
  Status status = work_issue(storage->device->stream, &work, accesses, 2, NULL);
  if (status == OK) op->values[BIRTH_SNAPSHOT] = value_buffer(copy);
  else buffer_clear(&copy);
  return status;
}

static Status find_written(Node *first, Map *births, Map *sightings, Map *written) {
  for (Node *node = first; node; node = node_walk(node, NULL)) {
    if (node->op.type == &birth_op) TRY(map_set(births, (uint64_t)node->op.tag, node));
    if (births->count == 0) continue;
    FOR_SIGHTINGS(sighting, &node->op) {
      TRY(map_set(sightings, sighting->storage->id, (void *)sighting));
    }
    Task *task;
    TRY(node_error(op_prepare(&node->op, node->graph->context, &task), node));
    for (size_t i = 0; i < task->accesses.count; i++) {
      const Access *access = &task->accesses.at[i];
      const Node *birth = access->lo < access->hi ? map_get(births, access->storage->id) : NULL;
      if (birth && (access->write || birth_was_written(&birth->op)))
        TRY(map_set(written, access->storage->id, access->storage));
    }
  }
  for (Node *node = first; node && written->count; node = node_walk(node, NULL)) {
    Storage *storage = node->op.type == &birth_op ? map_get(written, (uint64_t)node->op.tag) : NULL;
    if (!storage) continue;
    const Sighting *sighting = map_get(sightings, storage->id);
    if (sighting && lacks_snapshot(&node->op))
      TRY(value_copy(&sighting->snapshot, &node->op.values[BIRTH_SNAPSHOT]));
    TRY(birth_take_snapshot(&node->op, storage, false));
    node->op.reads = true;
  }
  return OK;
}

Status births_find_written(Node *first, Map *written) {
  Map births = {0}, sightings = {0};
  Status status = find_written(first, &births, &sightings, written);
  map_free(&births);
  map_free(&sightings);
  return status;
}

Status birth_restore(const Op *op, Storage *storage, Task *task) {
  TRY(task_use_storage(task, storage, true));
  if (op->values[BIRTH_SNAPSHOT].kind == VALUE_BUFFER) {
    const Buffer *snapshot = &op->values[BIRTH_SNAPSHOT].buffer;
    task->work.kind = WORK_COPY;
    task->work.copy = (Copy){storage->address, buffer_address(snapshot), storage->bytes};
    return task_use(task, snapshot, false, BIRTH_SNAPSHOT);
  }
  uint8_t width = (uint8_t)op->values[BIRTH_WIDTH].number.integer;
  task->work.kind = WORK_FILL;
  task->work.fill = (Fill){storage->address, storage->bytes / width,
                           (uint32_t)op->values[BIRTH_PATTERN].number.integer, width};
  return OK;
}
