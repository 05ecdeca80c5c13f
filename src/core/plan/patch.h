/* Bringing a plan's executables up to date with edited nodes, without building them again. */
#ifndef GG_CORE_PLAN_PATCH_H
#define GG_CORE_PLAN_PATCH_H

#include "core/plan/plan.h"

/* After a failure the plan is only good for freeing, and the graph must be lowered again. */
Status plan_patch(Plan *plan);

void patcher_free(struct Patcher *patcher);

#endif
