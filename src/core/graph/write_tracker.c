#include "core/graph/write_tracker.h"

#include "core/graph/host_step.h"
#include "core/graph/restore.h"

Status write_tracker_new(WriteTracker **out) {
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  atomic_init(&(*out)->refs, 1);
  return OK;
}

void write_tracker_release(WriteTracker *tracker) {
  if (!tracker || !refs_drop(&tracker->refs)) return;
  for (ObservedWrite *observed = tracker->observed_writes, *next; observed; observed = next) {
    next = observed->next;
    storage_release(observed->storage);
    value_clear(&observed->snapshot);
    mem_free(observed);
  }
  map_free(&tracker->seen);
  mem_free(tracker);
}

const ObservedWrite *op_observed_writes(const Op *op) {
  const WriteTracker *tracker = op_write_tracker(op);
  return tracker ? tracker->observed_writes : NULL;
}

static Status note_write(const Node *step, Storage *storage) {
  WriteTracker *tracker = op_write_tracker(&step->op);
  if (map_get(&tracker->seen, storage->id)) return OK;
  Graph *root = graph_root(step->graph);
  TRY(graph_index_restore_points(root));
  Node *point = map_get(&root->restore_points, storage->id);
  if (!point || point->id > step->id) return OK;
  const Value *snapshot;
  TRY(restore_take_snapshot(&point->op, storage, true, &snapshot));
  ObservedWrite *observed = mem_alloc(sizeof *observed);
  if (!observed || map_set(&tracker->seen, storage->id, observed) != OK) {
    mem_free(observed);
    return FAILED;
  }
  *observed = (ObservedWrite){storage, .epoch = ++root->context->epoch, tracker->observed_writes};
  storage_retain(storage);
  tracker->observed_writes = observed;
  return value_copy(snapshot, &observed->snapshot);
}

static Status before_write(Storage *storage) {
  for (const ActiveStep *active = storage->device->context->active_steps; active;
       active = active->next)
    if (active->running(active)) TRY(note_write(active->step, storage));
  return OK;
}

void active_step_begin(ActiveStep *active, const Node *step) {
  ASSERT(!active->step);
  if (!op_write_tracker(&step->op)) return;
  Context *context = step->graph->context;
  context->before_write = before_write;
  active->step = step;
  active->next = context->active_steps;
  context->active_steps = active;
}

void active_step_end(ActiveStep *active) {
  if (!active->step) return;
  ActiveStep **link = &active->step->graph->context->active_steps;
  while (*link != active) link = &(*link)->next;
  *link = active->next;
  active->step = NULL;
}
