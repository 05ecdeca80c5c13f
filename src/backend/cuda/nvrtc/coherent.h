/* Turns a function's non-coherent loads into ordinary ones, where that leaves it as fast. */
#ifndef GG_BACKEND_CUDA_NVRTC_COHERENT_H
#define GG_BACKEND_CUDA_NVRTC_COHERENT_H

#include "backend/cuda/nvrtc/ptx_function.h"

/* Appends the function's body: rewritten, or else as it is. */
Status coherent_rewrite(const PtxFunction *function, Text *out);

#endif
