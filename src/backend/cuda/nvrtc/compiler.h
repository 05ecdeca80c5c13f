/* CUDA C to cubin. It needs the toolkit, but no GPU and no driver. */
#ifndef GG_BACKEND_CUDA_NVRTC_COMPILER_H
#define GG_BACKEND_CUDA_NVRTC_COMPILER_H

#include "compile/program/program.h"

/* Its targets are "sm_90", or "sm_90/13" to use no NVRTC newer than a CUDA 13 driver. The image is
   a cubin, or NUL-terminated PTX where the GPU is newer than NVRTC. */
extern const Compiler nvrtc_compiler;

/* Appends a "label: value" line on the NVRTC in use, or on why there is none. */
void nvrtc_describe(Text *text);

#endif
