/* Which launches start while their predecessors are still ending: see ExecNode.pdl. */
#ifndef GG_CORE_PLAN_PDL_H
#define GG_CORE_PLAN_PDL_H

#include "core/plan/plan.h"

/* Marks the slots and steps of a finished draft. */
void plan_mark_overlaps(Plan *plan);

/* Whether the slot's edges are still safe once it is patched to do `work`. */
bool slot_keeps_order(const Slot *slot, const Work *work);

#endif
