/* What can be left out of a source that is read as nvcc would read it: see compile/build.c. */
#ifndef GG_COMPILE_SOURCE_NVCC_RULES_H
#define GG_COMPILE_SOURCE_NVCC_RULES_H

#include "compile/source/pieces.h"

/* Whether that reading could give a kernel that the usual one does not. */
bool nvcc_rules_matter(const Pruner *pruner);

/* For pieces that have their conditions, and have not yet been marked. */
Status nvcc_rules_apply(Pruner *pruner);

#endif
