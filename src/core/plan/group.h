/* The slots that hold maps and reduces. core/map/fusion.h says which of those can share a
   kernel. */
#ifndef GG_CORE_PLAN_GROUP_H
#define GG_CORE_PLAN_GROUP_H

#include "core/merge/step.h"
#include "core/plan/lower.h"

/* Whether a pass may move or drop the item: no edge was placed on it, and it is to be optimised. */
bool item_may_move(const Item *item);

/* Whether two items that are neighbours may share a kernel, if their formulas allow. */
bool group_may_follow(const Item *item, const Item *next);

/* Makes the last group of a loop's body take over the item that tests it, if it can, and sets the
   group's `loop` to say so. */
Status group_take_loop_test(Lowering *lowering, Slot *slot, const Slot *test);

/* Adds its members' accesses, also of temporaries that stay in registers. Compiles nothing. */
Status slot_use_group(Plan *plan, const Slot *slot, Task *task);

Status slot_prepare_group(Plan *plan, Slot *slot, Task *task);
Status slot_describe_group(Plan *plan, const Slot *slot, Step *step); /* after that */

#endif
