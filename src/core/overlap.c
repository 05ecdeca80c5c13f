#include "core/overlap.h"

static bool overlaps(const Work *work) {
  return work->kind == WORK_LAUNCH && !work->launch.cooperative;
}

/* A disabled launch runs no wait, and CUDA does not promise to keep order through it. Once seen
   off, a node keeps plain edges, so that switching it costs one rebuild at most. */
static bool can_start_early(const Slot *slot, const Work *work) {
  slot->node->was_off |= slot->disabled;
  return overlaps(work) && work->launch.waits && !slot->node->was_off;
}

static bool is_plain(const Graph *graph) {
  while (!graph->plain && graph->owner) graph = graph->owner->graph;
  return graph->plain;
}

void plan_mark_overlaps(Plan *plan) {
  for (size_t i = 0; i < plan->slots.count; i++) {
    Slot *slot = &plan->slots.at[i];
    Step *step = &plan->draft.steps.at[i];
    const Step *steps = plan->draft.steps.at + plan->stages.at[slot->stage]->first_slot;
    bool early =
        can_start_early(slot, &step->work) && step->after_count && !is_plain(slot->node->graph);
    for (uint32_t e = 0; early && e < step->after_count; e++)
      early = overlaps(&steps[step->after[e]].work);
    slot->early = step->early = early;
  }
}

bool slot_keeps_order(const Slot *slot, const Work *work) {
  return can_start_early(slot, work) || !slot->early;
}
