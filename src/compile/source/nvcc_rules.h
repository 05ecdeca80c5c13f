/* What can be left out of a source that is read as nvcc would read it: see compile/build.c. */
#ifndef GG_COMPILE_SOURCE_NVCC_RULES_H
#define GG_COMPILE_SOURCE_NVCC_RULES_H

#include "compile/source/pieces.h"

/* Notes whether such a reading could give a kernel that the usual one does not. */
void nvcc_rules_weigh(const Pruner *pruner, Failures *failures);

/* For pieces that have their conditions, and have not yet been marked. */
Status nvcc_rules_apply(Pruner *pruner);

#endif
