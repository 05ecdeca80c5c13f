/* Programmatic dependent launch (PDL), which the manual also calls an early start. */
#ifndef GG_CORE_PLAN_PDL_H
#define GG_CORE_PLAN_PDL_H

#include "core/plan/plan.h"

bool work_may_be_pdl_source(const Work *work);

/* Whether the slot's edges are still safe once it is patched to do `work`. */
bool slot_keeps_order(const Slot *slot, const Work *work);

#endif
