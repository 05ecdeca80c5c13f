/* OpenBLAS, with its LAPACK, which is loaded on first use. */
#ifndef GG_BACKEND_CPU_LIBRARIES_OPENBLAS_H
#define GG_BACKEND_CPU_LIBRARIES_OPENBLAS_H

#include "backend/problem.h"

/* `user` starts the message if it is not installed. */
Status openblas_load(const char *user);

/* Of float32 or float64, with sizes that fit an int. */
void openblas_gemm(const Gemm *p, int threads);

#endif
