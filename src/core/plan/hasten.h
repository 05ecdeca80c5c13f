/* Kernels that start on their work before those ahead of them have ended. */
#ifndef GG_CORE_PLAN_HASTEN_H
#define GG_CORE_PLAN_HASTEN_H

#include "core/map/fusion.h"
#include "core/plan/plan.h"

/* Tells the group of a slot that hastens what it may do early. The task has its members' uses. */
void slot_hasten(const Plan *plan, Slot *slot, const Task *task, Group *group);

/* For a use that a patch may have put after a write to its storage. True if its slot must then be
   prepared again. */
bool use_unsettle(Plan *plan, const StorageUses *used, int32_t use);

#endif
