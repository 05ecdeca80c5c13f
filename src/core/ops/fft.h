/* One call into the library of Fourier transforms: see Fft in backend/problem.h. */
#ifndef GG_CORE_OPS_FFT_H
#define GG_CORE_OPS_FFT_H

#include "core/task/op.h"

/* values: as below. options: from fft_options. It transforms the last `rank` axes. */
extern const OpType fft_op;

enum { FFT_X, FFT_OUT, FFT_VALUES };

static inline uint32_t fft_options(FftKind kind, int rank) { return (uint32_t)rank << 2 | kind; }

extern const char *const fft_names[4]; /* by FftKind */

#endif
