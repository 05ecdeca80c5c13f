/* Keeps what device code can reach by name, and blanks the rest of a unit. */
#ifndef GG_COMPILE_SOURCE_PRUNE_H
#define GG_COMPILE_SOURCE_PRUNE_H

#include "compile/source/unit.h"

/* Every line and column stays where it was. What caused `failures` goes too: see aside.h. */
Status prune_host_code(const Source *source, Failures *failures, Unit *unit);

#endif
