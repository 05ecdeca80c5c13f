/* PTX to cubin, with nothing but NVRTC. */
#ifndef GG_BACKEND_CUDA_NVRTC_ASSEMBLE_H
#define GG_BACKEND_CUDA_NVRTC_ASSEMBLE_H

#include "backend/cuda/nvrtc/library.h"

/* `options` are NVRTC's, and name the architecture. The PTX's own .version and .target are not
   read. Fills a zeroed `cubin`, which stays empty if the assembler refuses the code. */
Status assemble(const Nvrtc *nvrtc, const char *ptx, const Strings *options, Text *cubin);

#endif
