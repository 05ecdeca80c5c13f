/* Finding the code that a graph needs on a target. */
#ifndef GG_CORE_SAVED_REHEARSE_H
#define GG_CORE_SAVED_REHEARSE_H

#include "core/saved/code.h"
#include "core/saved/inventory.h"

/* Adds to the store all that the described graph can come to need when it is loaded on the target,
   whatever its params are. Adds to `targets` that one, and those of the graph's other devices.
   A `precompiled` graph makes do with the kernels that it was loaded with, as its replays do. */
Status rehearse(Pen description, const Inventory *inventory, Target target, bool precompiled,
                Store *store, Targets *targets);

#endif
