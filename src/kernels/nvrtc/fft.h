// What <cufft.h> brings that a kernel can use.
#ifndef __GG_FFT_H
#define __GG_FFT_H

#include <gg_host.h>

// NVRTC may be installed without the toolkit's headers.
#if __has_include(<cuComplex.h>)
extern "C++" {
#include <cuComplex.h>
}
#endif

#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;

#endif
