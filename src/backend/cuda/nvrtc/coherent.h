/* Turns a routine's non-coherent loads into ordinary ones, where that leaves it as fast. */
#ifndef GG_BACKEND_CUDA_NVRTC_COHERENT_H
#define GG_BACKEND_CUDA_NVRTC_COHERENT_H

#include "backend/cuda/nvrtc/routine.h"

/* Appends the routine from its `body` to its `end`: rewritten, or else as it is. */
Status coherent_rewrite(const Routine *routine, Text *out);

#endif
