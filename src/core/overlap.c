#include "core/overlap.h"

#include "core/builtin.h"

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

Status slot_keep_order(const Slot *slot, Device *device, Step *step) {
  if (!slot->early) return OK;
  if (step->disabled) {
    Kernel *idle;
    TRY(builtin_kernel(device, "kernels/control.cu", "gg_idle", &idle));
    Task *task = task_begin(device->context);
    TRY(builtin_launch(task, idle, device, 1, 1, NULL));
    *step = (Step){task->work, .decides = NO_STEP};
  }
  return can_start_early(&step->work) ? OK : fail("the kernel cannot start early");
}
