// Takes the place of every host-only header. A struct that kernels use may have members of these
// types, so they have their usual size and nothing else.
#ifndef __GG_HOST_H
#define __GG_HOST_H

// The real headers bring these with them, and sources come to rely on that.
#include <limits.h>
#include <stdint.h>

#ifndef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif
#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif

namespace std {
#ifndef _GLIBCXX_VECTOR
template <class, class = void> class vector { void *__opaque[3]; };
#endif
#ifndef _STRINGFWD_H
class string {
  void *__opaque[4];
};
#endif
} // namespace std
namespace thrust {}

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct cublasContext *cublasHandle_t;

#endif
