/* The pass that marks programmatic edges. Over such an edge, a GPU sets a kernel up while the one
   before it is still ending, which shortens a chain of small kernels. It is safe only if the later
   kernel waits before it touches memory, which the compiler has proved if it is `pdl_safe`. CUDA
   allows such edges only between launches, and a node's edges must all be of one kind. */
#include "core/plan/pdl.h"

#include "core/plan/lower.h"

bool work_may_be_pdl_source(const Work *work) {
  return work_launches(work) && !work->launch.cooperative;
}

static bool may_be_target(const Work *work) {
  return work_may_be_pdl_source(work) && work->launch.pdl_safe;
}

Status pass_mark_pdl(Lowering *lowering) {
  Plan *plan = lowering->plan;
  for (size_t i = 0; i < plan->slots.count; i++) {
    Slot *slot = &plan->slots.at[i];
    ExecNode *node = &plan->pending.nodes.at[i];
    const ExecNode *stage = plan->pending.nodes.at + plan->stages.at[slot->stage]->first_slot;
    bool pdl = may_be_target(&node->work) && !slot->disabled && node->after_count &&
               !graph_is_unoptimized(slot->node->graph);
    /* Behind kernels that hasten, a loop's test could start along with the first of its body, which
       rule 3 of cuda_races.c is meant to prevent. */
    if (slot->hastens && slot->decides != NO_EXEC_NODE) pdl = false;
    for (uint32_t e = 0; pdl && e < node->after_count; e++)
      pdl = work_may_be_pdl_source(&stage[node->after[e]].work);
    slot->pdl = node->pdl = pdl;
  }
  return OK;
}

bool slot_keeps_order(const Slot *slot, const Work *work) {
  return !slot->pdl || may_be_target(work);
}
