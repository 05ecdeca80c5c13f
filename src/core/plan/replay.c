#include "core/plan/replay.h"

#include "core/device/pool.h"
#include "core/graph/host_step.h"
#include "core/map/fusion.h"
#include "core/plan/junction.h"
#include "core/plan/lower.h"
#include "core/plan/patch.h"
#include "core/plan/repeat.h"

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

/* A patch that fails has spoilt the plan, so the call after that error rebuilds. */
static Status patch(Graph *graph, const Node *step) {
  graph->context->spares_compiler = graph->plan->spares_compiler;
  Status status = plan_patch(graph->plan, step);
  graph->context->spares_compiler = false;
  if (status == OK) return OK;
  graph_forget_plan(graph, error_message());
  return status == UNPATCHABLE ? OK : status;
}

/* The Lua step that the replay has stopped at, if that was in this plan. */
static const Node *last_step(const Plan *plan, const Replay *replay) {
  if (!replay || replay->plan != plan->id || replay->stage == 0) return NULL;
  return plan->stages.at[replay->stage - 1]->host_step;
}

/* UNPATCHABLE if that takes a kernel that the graph was not saved with. */
static Status lower_as_saved(Graph *graph, Generality generality) {
  graph->generality = (uint8_t)generality;
  graph->context->spares_compiler = true;
  Status status = graph_lower(graph, &graph->plan);
  graph->context->spares_compiler = false;
  if (status == OK) graph->plan->spares_compiler = true;
  else graph->generality = KERNELS_EXACT;
  return status;
}

/* A loaded graph looks for a compiler only after some edits, or if its generated code is that of
   another version. */
__attribute__((noinline)) static Status lower(Graph *graph) {
  graph->free_plan = plan_free;
  graph->generality = KERNELS_EXACT;
  Status status = graph->precompiled ? lower_as_saved(graph, KERNELS_EXACT) : UNPATCHABLE;
  if (status == UNPATCHABLE && graph->precompiled) status = lower_as_saved(graph, KERNELS_GENERAL);
  return status == UNPATCHABLE ? graph_lower(graph, &graph->plan) : status;
}

/* Makes the plan good for as far as the replay's next Lua step. With no replay, it may still lack
   restores. */
static Status update_plan(Graph *graph, const Replay *replay) {
  if (graph->plan) TRY(patch(graph, last_step(graph->plan, replay)));
  if (graph->plan && replay && plan_lacks_restore(graph->plan, replay->steps_passed))
    graph_forget_plan(graph, "a Lua step with no lists wrote a buffer that the graph made");
  return graph->plan ? OK : lower(graph);
}

Status graph_update_plan(Graph *graph) {
  return update_plan(graph, graph->replaying ? NULL : &(Replay){0});
}

static Status prepare(Graph *graph, const Replay *replay) {
  if (graph->recording) return replay_refuse(graph);
  TRY(update_plan(graph, replay));
  if (graph->plan->instantiated) return OK;
  Status status = plan_instantiate(graph->plan);
  if (status != OK) {
    graph_forget_plan(graph, error_message());
    return status;
  }
  graph->instantiations++;
  graph->last_rebuild = graph->next_rebuild;
  graph->next_rebuild.text[0] = '\0';
  return OK;
}

Status replay_prepare(Graph *graph) { return prepare(graph, &(Replay){0}); }

/* To the stream, a stage is one piece of work that uses every storage of its slots. It also writes
   its own, so that launches of one executable never overlap. `instead` is work that stands for
   the executable, or null. */
static Status launch(const Graph *graph, const Stage *stage, const Work *instead, Stream *stream,
                     Timepoint *last) {
  const Plan *plan = graph->plan;
  ASSERT(plan->instantiated && !graph->dirty);
  Device *device = stage->device;
  const MapSlot *first = stage->storages.slots, *end = first + stage->storages.capacity;
  if (!device_lost(device) && device_stopping(device)) TRY(device_allow_loops(device));
  if (device->collectives) pool_retire_some(device); /* while it may be that none is queued */
  TRY(stream_admit(stream));
  if (plan->has_after) TRY(stream_follow(stream, *last));
  TRY(storage_order(stage->storage, stream, true));
  for (const MapSlot *slot = first; slot < end; slot++) {
    const StorageUses *used = slot->value;
    if (used) TRY(storage_order(used->storage, stream, used->writes > 0));
  }
  TRY(instead ? DEVICE_CALL(device, issue, stream->handle, instead)
              : DEVICE_CALL(device, exec_launch, stage_exec(stage), stream->handle, graph->name));
  *last = stream_advance(stream, stage->label[0] ? stage->label : NULL);
  storage_track(stage->storage, *last, true);
  for (const MapSlot *slot = first; slot < end; slot++) {
    const StorageUses *used = slot->value;
    if (used) storage_track(used->storage, *last, used->writes > 0);
  }
  if (device->pool.has_deferred_frees) pool_retire_some(device);
  return OK;
}

/* Gives the next Lua step even if it is disabled. */
static Status launch_to_step(Graph *graph, Stream *current, Replay *replay, Node **step) {
  TRY(prepare(graph, replay));
  Plan *plan = graph->plan;
  if (replay->plan != plan->id) {
    /* A new plan has the same Lua steps, though maybe other stages between them. */
    replay->plan = plan->id;
    replay->stage = 0;
    replay->launched = false;
    for (size_t passed = 0; passed < replay->steps_passed && replay->stage < plan->stages.count;)
      passed = plan->stages.at[replay->stage++]->steps;
  }
  for (*step = NULL; !*step && replay->stage < plan->stages.count; replay->stage++) {
    const Stage *stage = plan->stages.at[replay->stage];
    if (stage->exec && !replay->launched)
      TRY(launch(graph, stage, NULL, stream_on(stage->device, current), &replay->last));
    replay->launched = true;
    if (stage->junction.conditional.node) TRY(junction_cross(plan, current, replay));
    replay->launched = false;
    if ((*step = stage->host_step)) replay->steps_passed = stage->steps;
  }
  return world_settle(graph->context->world);
}

Status replay_advance(Graph *graph, Stream *current, Replay *replay, Node **step) {
  do TRY(launch_to_step(graph, current, replay, step));
  while (*step && !node_runs(*step));
  if (!*step) {
    graph->replays++;
    return OK;
  }
  return graph->plan->has_after ? context_sync(graph->context)
                                : host_step_wait(&(*step)->op, graph->context);
}

/* Nothing can stop a launch once it is queued. So each makes only so many passes, and no more than
   two are queued at a time. */
Status replay_repeat(Graph *graph, Stream *current, int64_t *times) {
  enum { MOST_PASSES = 1024 };
  Merge *loop;
  TRY(replay_prepare(graph));
  graph->context->spares_compiler = graph->plan->spares_compiler;
  Status status = plan_repeater(graph->plan, &loop);
  graph->context->spares_compiler = false;
  TRY(status);
  for (Timepoint last = {0}; loop && *times > 0;) {
    const Stage *stage = graph->plan->stages.at[0];
    Timepoint before = last;
    int64_t passes = *times < MOST_PASSES ? *times : MOST_PASSES;
    ((TableHead *)loop->table)->passes = passes;
    TRY(launch(graph, stage, &loop->work, stream_on(stage->device, current), &last));
    graph->replays += (uint64_t)passes;
    if ((*times -= passes) == 0) break;
    TRY(timepoint_wait(before));
    TRY(context_check_interrupt(graph->context));
  }
  return OK;
}
