/* The pass that keeps conditionals clear of faults in CUDA (seen with driver 580). It adds edges
   and empty kernels, which change no result. docs/architecture.md has the evidence for each rule,
   and the CPU's test mode refuses an executable that breaks one.

   1. The conditionals inside a body take turns. Side by side, what joins them may never start. So
   do the launches that decide them, since cuda_device_runtime_api.h leaves concurrent calls of
   cudaGraphSetConditional undefined. A loop's last test waits for its whole body anyway.
   2. Each conditional outside any body leads to a launch, or a replay queued next can fault.
   3. A loop's test comes two launches or more after each first kernel of its body. The test has
   CUDA set those kernels up for the next pass, which faults if one is still active (Xid 13). On a
   GPU that processes share, a direct edge does not rule that out.
   4. No body is empty on a driver without SWITCH nodes, where that can hang.

   Where rule 3 already holds before a loop's last group of maps, that group runs the test
   itself. */
#include "core/plan/group.h"

/* No storage has this id. Rules 1 and 2 are constraints on it. */
#define CONDITIONALS UINT64_MAX

static Status add_idle(Block *body) {
  Item idle = item_of(body->conditional, ROLE_IDLE);
  idle.after_all = true;
  return VECTOR_PUSH(body->items, idle);
}

/* Rules 1 and 2. In a body, conditionals and their deciders write the made-up storage, and so take
   turns. In a stage, conditionals only read it, and one empty kernel at the end writes it. */
static Status order_conditionals(Lowering *lowering, Block *block) {
  Node *last = NULL;
  for (size_t i = 0; i < block->items.count; i++) {
    Item *item = &block->items.at[i];
    bool decides = item->slot.role == ROLE_ENTER_LOOP || item->slot.role == ROLE_CHOOSE;
    if (item->slot.role != ROLE_CONDITIONAL && !(decides && block->conditional)) continue;
    TRY(item_constrain(lowering, item, (Range){CONDITIONALS, 0, 1, block->conditional != NULL}));
    last = item->slot.node;
  }
  if (!last || block->conditional) return OK;
  Item idle = item_of(last, ROLE_IDLE);
  TRY(item_constrain(lowering, &idle, (Range){CONDITIONALS, 0, 1, true}));
  return VECTOR_PUSH(block->items, idle);
}

/* Rule 3 needs a body's edges before the pass that finds them, so it goes through the body with
   hazards of its own. An item is "exposed" while it may be a first kernel, and no launch follows
   it. The test is safe after a body that has a launch, and nothing exposed. */
typedef struct Seen {
  bool launches, exposed;
} Seen;

typedef struct Exposure {
  Hazards hazards;
  VECTOR(Seen) seen; /* for each item so far */
  size_t exposed;
  bool launches;
} Exposure;

/* A group's kernel is not settled yet, and to compile one now could be a waste. */
static Status find_accesses(Lowering *lowering, Item *item, Task **task) {
  if (item->slot.role != ROLE_GROUP || item->slot.loop != NOWHERE)
    return item_prepare(lowering, item, task);
  *task = task_begin(lowering->plan->graph->context);
  (*task)->work.kind = WORK_LAUNCH;
  return slot_use_group(lowering->plan, &item->slot, *task);
}

static Status add_accesses(Lowering *lowering, Item *item, Hazards *hazards, WorkKind *kind) {
  Task *task;
  TRY(find_accesses(lowering, item, &task));
  *kind = task->work.kind;
  for (size_t i = 0; i < task->accesses.count; i++) {
    if (storage_is_temporary(task->accesses.at[i].storage)) continue;
    Range range = range_of(&task->accesses.at[i]);
    hazards_access(hazards, &range, 0);
  }
  for (uint32_t b = 0; b < item->body_count; b++) {
    Items *items = &lowering->blocks.at[item->first_body + b]->items;
    for (size_t i = 0; i < items->count; i++)
      TRY(add_accesses(lowering, &items->at[i], hazards, &(WorkKind){0}));
  }
  return OK;
}

static Status see_item(Lowering *lowering, Exposure *exposure, Item *item) {
  WorkKind kind;
  TRY(add_accesses(lowering, item, &exposure->hazards, &kind));
  item_add_order(lowering, item, &exposure->hazards);
  const Hazard *edges;
  size_t count;
  TRY(hazards_next(&exposure->hazards, false, &edges, &count));
  /* A conditional comes after its decider, and so counts as a launch for what follows it. */
  Seen seen = {kind == WORK_LAUNCH || item->slot.role == ROLE_CONDITIONAL, true};
  for (size_t i = 0; i < count; i++) {
    Seen *earlier = &exposure->seen.at[edges[i].from];
    if (earlier->launches) seen.exposed = false;
    if (!earlier->exposed || kind != WORK_LAUNCH) continue;
    earlier->exposed = false;
    exposure->exposed--;
  }
  exposure->exposed += seen.exposed;
  exposure->launches |= kind == WORK_LAUNCH;
  return VECTOR_PUSH(exposure->seen, seen);
}

static Status place_loop_test(Lowering *lowering, Block *body, Exposure *exposure) {
  Items *items = &body->items;
  Item test = items->at[--items->count];
  ASSERT(test.slot.role == ROLE_REPEAT_LOOP);
  for (size_t i = 0; i < items->count; i++) {
    Item *item = &items->at[i];
    if (i + 1 == items->count && item->slot.role == ROLE_GROUP && exposure->launches &&
        !exposure->exposed) {
      TRY(group_take_loop_test(lowering, &item->slot, &test.slot));
      if ((item->after_all = item->slot.loop != NOWHERE)) return OK;
    }
    TRY(see_item(lowering, exposure, item));
  }
  /* In a body with no launch, the first empty kernel is itself exposed. */
  int idles = !exposure->launches ? 2 : exposure->exposed ? 1 : 0;
  while (idles-- > 0) TRY(add_idle(body));
  return VECTOR_PUSH(*items, test);
}

static Status guard_loop(Lowering *lowering, Block *body) {
  Exposure exposure = {0};
  Status status = place_loop_test(lowering, body, &exposure);
  hazards_free(&exposure.hazards);
  mem_free(exposure.seen.at);
  return status;
}

/* Inner bodies come first, so that the body around them sees them as they will be. */
Status pass_avoid_cuda_races(Lowering *lowering) {
  for (size_t i = lowering->blocks.count; i-- > 0;) {
    Block *block = lowering->blocks.at[i];
    if (!block->device) continue;
    TRY(order_conditionals(lowering, block));
    if (block_is_loop(block)) TRY(guard_loop(lowering, block));
    else if (block->conditional && block->items.count == 0 && !block->device->properties.switches)
      TRY(add_idle(block));
  }
  return OK;
}
