/* The slots that hold maps and reduces. core/map/fusion.h says which of those can share a kernel.
 */
#ifndef GG_CORE_PLAN_GROUP_H
#define GG_CORE_PLAN_GROUP_H

#include "core/plan/lower.h"

/* The node after this one in its group, if the group goes on: restore points do not count. */
Node *group_next_node(Node *node);

/* Whether two items that are neighbours may share a kernel, if their formulas allow. */
bool group_may_follow(const Item *item, const Item *next);

/* Makes the last group of a loop's body test that loop as well, if it can, and sets its
   `tests_loop` to say so. */
Status group_take_loop_test(Lowering *lowering, Slot *slot, const Node *loop);

Status slot_prepare_group(const Slot *slot, Task *task);

#endif
