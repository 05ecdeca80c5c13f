/* Fourier transforms along any axes, with NumPy's sizes, dtypes and scaling. */
#ifndef GG_CORE_ARRAY_FFT_H
#define GG_CORE_ARRAY_FFT_H

#include "core/array/call.h"

/* Which direction is divided by the number of points; ortho divides both by its root. */
typedef enum FftNorm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD } FftNorm;

typedef struct FftOptions {
  FftKind kind;
  const Shape *axes;    /* as the user gave them; the last is the one that reals halve */
  const Shape *lengths; /* of the signal along each, which is cropped or padded to that; or null */
  FftNorm norm;
  const Value *out; /* or null */
} FftOptions;

Status array_fft(ArrayCall *call, const Value *x, const FftOptions *options, Value *result);

#endif
