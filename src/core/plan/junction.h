/* Loops and branches that the host drives. */
#ifndef GG_CORE_PLAN_JUNCTION_H
#define GG_CORE_PLAN_JUNCTION_H

#include "core/plan/plan.h"
#include "core/plan/replay.h"

/* Decides at the junction that ends the replay's stage, and moves the replay to the stage whose
   junction it goes on from. After a failure the replay has not moved. */
Status junction_cross(Plan *plan, Stream *current, Replay *replay);

#endif
