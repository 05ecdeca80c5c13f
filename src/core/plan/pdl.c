#include "core/plan/pdl.h"

static bool overlaps(const Work *work) {
  return work->kind == WORK_LAUNCH && !work->launch.cooperative;
}

static bool can_start_early(const Work *work) { return overlaps(work) && work->launch.pdl_safe; }

void plan_mark_overlaps(Plan *plan) {
  for (size_t i = 0; i < plan->slots.count; i++) {
    Slot *slot = &plan->slots.at[i];
    ExecNode *step = &plan->draft.steps.at[i];
    const ExecNode *steps = plan->draft.steps.at + plan->stages.at[slot->stage]->first_slot;
    bool pdl = can_start_early(&step->work) && !slot->disabled && step->after_count &&
               !graph_is_unoptimized(slot->node->graph);
    for (uint32_t e = 0; pdl && e < step->after_count; e++)
      pdl = overlaps(&steps[step->after[e]].work);
    slot->pdl = step->pdl = pdl;
  }
}

bool slot_keeps_order(const Slot *slot, const Work *work) {
  return !slot->pdl || can_start_early(work);
}
