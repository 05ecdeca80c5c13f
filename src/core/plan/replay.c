#include "core/plan/replay.h"

#include "core/device/pool.h"
#include "core/graph/host_step.h"
#include "core/plan/lower.h"
#include "core/plan/patch.h"

Status replay_refuse(const Graph *graph) {
  if (graph->recording) return fail("the graph is still being recorded, and cannot be replayed");
  return fail("the graph is already being replayed, and is in a Lua step");
}

Status replay_enter(Graph *graph) {
  TRY(replay_check_idle(graph));
  graph->replaying = true;
  return OK;
}

void replay_leave(Graph *graph) {
  ASSERT(graph->replaying);
  graph->replaying = false;
}

Status graph_update_plan(Graph *graph) {
  if (graph->plan && plan_patch(graph->plan) != OK) graph_forget_plan(graph);
  if (graph->plan) return OK;
  graph->free_plan = plan_free;
  return graph_lower(graph, &graph->plan);
}

Status replay_prepare(Graph *graph) {
  if (graph->recording) return replay_refuse(graph);
  TRY(graph_update_plan(graph));
  if (graph->plan->instantiated) return OK;
  Status status = plan_instantiate(graph->plan);
  if (status == OK) graph->instantiations++;
  else graph_forget_plan(graph);
  return status;
}

/* To the stream, a stage is one piece of work that uses every storage of its slots. It also writes
   its own, so that launches of one executable never overlap. */
static Status launch(const Graph *graph, const Stage *stage, Stream *stream, Timepoint *last) {
  const Plan *plan = graph->plan;
  ASSERT(plan->instantiated && !graph->dirty);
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
      passed += plan->stages.at[replay->stage++]->host_step != NULL;
  }
  while (replay->stage < plan->stages.count) {
    const Stage *stage = plan->stages.at[replay->stage];
    if (stage->exec) TRY(launch(graph, stage, stream_on(stage->device, current), &replay->last));
    replay->stage++;
    replay->steps_passed += stage->host_step != NULL;
    if (!(*step = stage->host_step) || !node_runs(*step)) continue;
    return plan->has_after ? context_sync(graph->context)
                           : host_step_wait(&(*step)->op, graph->context);
  }
  *step = NULL;
  graph->replays++;
  return OK;
}
