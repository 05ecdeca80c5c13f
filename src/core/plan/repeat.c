#include "core/plan/repeat.h"

static bool may_repeat(const Plan *plan) {
  const Stage *stage = plan->stages.count == 1 ? plan->stages.at[0] : NULL;
  if (!stage || stage->host_step || !stage->exec || stage->slot_count > LOOP_STEP_LIMIT ||
      !device_merges(stage->device) || !stage->device->properties.loop_processors)
    return false;
  for (const Slot *slot = plan->slots.at; slot < plan->slots.at + plan->slots.count; slot++)
    if (slot_refusal(slot) || slot->role > ROLE_GROUP || slot->kind == WORK_NONE) return false;
  return true;
}

static Status read_steps(Plan *plan, Merge *merge) {
  for (size_t i = 0; i < plan->slots.count; i++) {
    if (i == merge->steps.count) TRY(VECTOR_PUSH(merge->steps, (Step){0}));
    TRY(slot_read_step(plan, &plan->slots.at[i], NULL, &merge->steps.at[i]));
  }
  return OK;
}

static Status build(Plan *plan, Merge *merge) {
  merge->is_loop = true;
  TRY(read_steps(plan, merge));
  TRY(merge_build(merge));
  return merge->refusal ? OK : stage_hold(plan->stages.at[0], merge);
}

/* It is built once, if at all. After an edit it is read again, whole, since it is short. */
Status plan_repeater(Plan *plan, Merge **out) {
  *out = NULL;
  if (!plan->repeater && !plan->cannot_repeat && may_repeat(plan)) {
    Merge *merge;
    TRY(merge_new(plan->stages.at[0]->device, &merge));
    Status status = build(plan, merge);
    if (status == OK && !merge->refusal) plan->repeater = merge;
    else merge_free(merge);
    TRY(status);
  } else if (plan->repeater && plan->repeater_edits != plan->graph->edits) {
    TRY(read_steps(plan, plan->repeater));
    TRY(merge_update(plan->repeater));
  }
  plan->repeater_edits = plan->graph->edits;
  plan->cannot_repeat = !plan->repeater;
  if (plan->repeater && !plan->repeater->refusal) *out = plan->repeater;
  return OK;
}
