/* Rewrites the syntax of GNU C++, which nvcc takes from the host's compiler, for NVRTC. */
#ifndef GG_BACKEND_CUDA_NVRTC_GNU_H
#define GG_BACKEND_CUDA_NVRTC_GNU_H

#include "compile/source/unit.h"

/* Every line stays where it was. Appends to `first` what must be declared before the unit. */
Status gnu_rewrite(Unit *unit, Failures *failures, Text *first);

#endif
