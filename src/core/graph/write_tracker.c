#include "core/graph/write_tracker.h"

#include "core/graph/restore.h"
#include "core/ops/conditional.h"
#include "core/plan/plan.h"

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
  return op->type == &host_step_op && op->data ? ((const WriteTracker *)op->data)->observed_writes
                                               : NULL;
}

void active_step_begin(ActiveStep *active, const Node *step) {
  if (!step->op.data) return;
  Context *context = step->graph->context;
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

static Node *first_birth(Graph *graph, const Storage *storage) {
  if (graph->plan) return map_get(&graph->plan->births, storage->id);
  FOR_NODES(node, graph) {
    if (node->op.type == &restore_op && (uint64_t)node->op.tag == storage->id) return node;
  }
  return NULL;
}

static Status note_write(const Node *step, Storage *storage) {
  WriteTracker *tracker = step->op.data;
  if (map_get(&tracker->seen, storage->id)) return OK;
  Node *point = first_birth(graph_root(step->graph), storage);
  if (!point || point->id > step->id) return OK;
  TRY(restore_take_snapshot(&point->op, storage, true));
  ObservedWrite *observed = mem_alloc(sizeof *observed);
  if (!observed || map_set(&tracker->seen, storage->id, observed) != OK) {
    mem_free(observed);
    return FAILED;
  }
  *observed =
      (ObservedWrite){storage, .epoch = ++step->graph->context->epoch, tracker->observed_writes};
  storage_retain(storage);
  tracker->observed_writes = observed;
  return value_copy(&point->op.values[RESTORE_SNAPSHOT], &observed->snapshot);
}

Status witness_write(Storage *storage) {
  for (const ActiveStep *active = storage->device->context->active_steps; active;
       active = active->next)
    if (active->running(active)) TRY(note_write(active->step, storage));
  return OK;
}
