#include "core/plan/pdl.h"

static bool overlaps(const Work *work) {
  return work->kind == WORK_LAUNCH && !work->launch.cooperative;
}

static bool can_start_early(const Work *work) { return overlaps(work) && work->launch.waits; }

void plan_mark_overlaps(Plan *plan) {
  for (size_t i = 0; i < plan->slots.count; i++) {
    Slot *slot = &plan->slots.at[i];
    Step *step = &plan->draft.steps.at[i];
    const Step *steps = plan->draft.steps.at + plan->stages.at[slot->stage]->first_slot;
    bool early = can_start_early(&step->work) && !slot->disabled && step->after_count &&
                 !graph_is_plain(slot->node->graph);
    for (uint32_t e = 0; early && e < step->after_count; e++)
      early = overlaps(&steps[step->after[e]].work);
    slot->early = step->early = early;
  }
}

bool slot_keeps_order(const Slot *slot, const Work *work) {
  return !slot->early || can_start_early(work);
}
