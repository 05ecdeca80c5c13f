#include "core/plan/replay.h"

#include "core/device/pool.h"
#include "core/graph/dependencies.h"
#include "core/graph/restore.h"
#include "core/ops/conditional.h"
#include "core/plan/plan.h"

static Status update_plan(Graph *graph) {
  if (graph->plan && plan_patch(graph->plan, graph) != OK) graph_forget_plan(graph);
  return graph->plan ? OK : graph_lower(graph, &graph->plan);
}

Status replay_prepare(Graph *graph) {
  if (graph->recording) return fail("the graph is still being recorded, and cannot be replayed");
  TRY(update_plan(graph));
  if (graph->plan->instantiated) return OK;
  Status status = plan_instantiate(graph->plan);
  if (status == OK) graph->instantiations++;
  else graph_forget_plan(graph);
  return status;
}

static Status launch(const Graph *graph, const Stage *stage, Stream *stream, Timepoint *last) {
  const Plan *plan = graph->plan;
  Device *device = stage->device;
  const MapSlot *first = stage->storages.slots, *end = first + stage->storages.capacity;
  if (!device_lost(device) && device_stopping(device)) TRY(device_allow_loops(device));
  TRY(stream_admit(stream));
  if (plan->has_after) TRY(stream_follow(stream, *last));
  TRY(storage_order(stage->storage, stream, true));
  for (const MapSlot *slot = first; slot < end; slot++) {
    const StorageUses *used = slot->value;
    if (used) TRY(storage_order(used->storage, stream, used->writes > 0));
  }
  TRY(DEVICE_CALL(device, exec_launch, stage->exec, stream->handle, graph->name));
  *last = stream_advance(stream, stage->label[0] ? stage->label : NULL);
  storage_track(stage->storage, *last, true);
  for (const MapSlot *slot = first; slot < end; slot++) {
    const StorageUses *used = slot->value;
    if (used) storage_track(used->storage, *last, used->writes > 0);
  }
  if (device->pool.has_deferred_frees) pool_retire_some(device);
  return OK;
}

Status replay_advance(Graph *graph, Stream *current, Replay *replay, Node **step) {
  TRY(replay_prepare(graph));
  const Plan *plan = graph->plan;
  if (replay->plan != plan->id) {
    /* A new plan has the same Lua steps, though maybe other stages between them. */
    replay->plan = plan->id;
    replay->stage = 0;
    for (size_t passed = 0; passed < replay->steps_passed && replay->stage < plan->stages.count;)
      passed += plan->stages.at[replay->stage++]->step != NULL;
  }
  while (replay->stage < plan->stages.count) {
    const Stage *stage = plan->stages.at[replay->stage];
    if (stage->exec) TRY(launch(graph, stage, stream_on(stage->device, current), &replay->last));
    replay->stage++;
    replay->steps_passed += stage->step != NULL;
    if (!(*step = stage->step) || !node_runs(*step)) continue;
    return plan->has_after ? context_sync(graph->context) : host_wait(&(*step)->op, graph->context);
  }
  *step = NULL;
  graph->replays++;
  return OK;
}

static Status count_bytes(Graph *graph, Map *seen, Stats *stats) {
  FOR_NODES(node, graph) {
    stats->nodes += node->op.type != &restore_op;
    for (size_t i = 0; i < node->op.count; i++) {
      const Value *value = &node->op.values[i];
      if (value->kind != VALUE_BUFFER || map_get(seen, value->buffer.storage->id)) continue;
      TRY(map_set(seen, value->buffer.storage->id, node));
      stats->bytes += value->buffer.storage->bytes;
    }
  }
  return OK;
}

Status graph_stats(Graph *graph, Stats *stats) {
  *stats = (Stats){0};
  TRY(update_plan(graph));
  for (size_t i = 0; i < graph->plan->slots.count; i++) {
    const Slot *slot = &graph->plan->slots.at[i];
    stats->launched_nodes += slot->kind != WORK_NONE && !slot->disabled;
  }
  TRY(graph_find_edges(graph));
  stats->edges = graph->edges.count;
  Map seen = {0};
  Status status = count_bytes(graph, &seen, stats);
  map_free(&seen);
  return status;
}
