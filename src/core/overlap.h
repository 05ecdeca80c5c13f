/* Which launches start while their predecessors are still ending: see Step.early. */
#ifndef GG_CORE_OVERLAP_H
#define GG_CORE_OVERLAP_H

#include "core/plan.h"

/* Marks the slots and steps of a finished draft. */
void plan_mark_overlaps(Plan *plan);

/* Makes a patch safe for the slot's edges, or fails. A disabled launch would run no wait, and CUDA
   does not promise order through it, so it becomes a kernel that only waits. */
Status slot_keep_order(const Slot *slot, Device *device, Step *step);

#endif
