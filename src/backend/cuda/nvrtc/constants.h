/* nvcc lets one `const float` be computed from another. NVRTC keeps to the letter of C++, where
   that takes `constexpr`, and calls it a dynamic initialization. */
#ifndef GG_BACKEND_CUDA_NVRTC_CONSTANTS_H
#define GG_BACKEND_CUDA_NVRTC_CONSTANTS_H

#include "compile/source/unit.h"

/* Makes the plain scalar constants outside functions and classes constexpr. No line moves. */
Status constants_promote(Unit *unit);

#endif
