/* Prepares kernels for programmatic dependent launch (PDL): see Signature.pdl_safe. */
#ifndef GG_BACKEND_CUDA_NVRTC_PDL_H
#define GG_BACKEND_CUDA_NVRTC_PDL_H

#include "compile/source/scan.h"

/* Puts the macro of kernels/nvrtc/wait.h first in each kernel that the scan found in `text`. Lines
   keep their numbers, but columns move. */
Status pdl_insert(const Scan *scan, Text *text);

/* Fills a zeroed text with PTX in which more kernels are safe, since they load coherently. It stays
   empty if no kernel would gain. */
Status pdl_rewrite(const char *ptx, Text *better);

/* Sets Signature.pdl_safe wherever the program's PTX proves it, whether or not the wait was
   inserted. */
Status pdl_prove(Program *program);

#endif
