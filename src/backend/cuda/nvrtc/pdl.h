/* Prepares kernels for programmatic dependent launch (PDL): see Signature.pdl_safe. */
#ifndef GG_BACKEND_CUDA_NVRTC_PDL_H
#define GG_BACKEND_CUDA_NVRTC_PDL_H

#include "compile/source/scan.h"

/* Puts the macro of kernels/nvrtc/wait.h first in each kernel that the scan found in `text`. Lines
   keep their numbers, but columns move. */
Status pdl_insert(const Scan *scan, Text *text);

/* Sets Signature.pdl_safe wherever the program's PTX proves it, whether or not the wait was
   inserted. */
void pdl_prove(Program *program);

#endif
