/* Many replays in a row, as one resident loop. */
#ifndef GG_CORE_PLAN_REPEAT_H
#define GG_CORE_PLAN_REPEAT_H

#include "core/plan/merged.h"

/* Gives the loop that does what a replay of the plan does, or null if there can be none. The plan
   must be up to date. */
Status plan_repeater(Plan *plan, Merge **out);

#endif
