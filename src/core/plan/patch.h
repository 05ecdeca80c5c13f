/* Bringing a plan's executables up to date with edited nodes, without building them again. */
#ifndef GG_CORE_PLAN_PATCH_H
#define GG_CORE_PLAN_PATCH_H

#include "core/plan/plan.h"

/* Answers UNPATCHABLE if the graph must be lowered again. After that, or a failure, the plan is
   only good for freeing. `step` is the Lua step that has just run, or null. */
Status plan_patch(Plan *plan, const Node *step);

/* Whether the plan skips a restore that is now needed, between that many Lua steps and the next. */
bool plan_lacks_restore(const Plan *plan, size_t steps_passed);

void patcher_free(struct Patcher *patcher);

#endif
