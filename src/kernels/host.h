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

// A C header may be included inside extern "C", where no template can be.
extern "C++" {
namespace std {
#ifndef _GLIBCXX_VECTOR
template <class, class = void> class vector { void *__opaque[3]; };
#endif
#ifndef _STRINGFWD_H
class string {
  void *__opaque[4];
};
#endif
#ifndef _UNIQUE_PTR_H
template <class> class unique_ptr { void *__opaque[1]; };
#endif
#ifndef _SHARED_PTR_H
template <class> class shared_ptr { void *__opaque[2]; };
template <class> class weak_ptr { void *__opaque[2]; };
#endif
#ifndef _UNORDERED_MAP_H
template <class, class> class unordered_map { void *__opaque[7]; };
#endif
} // namespace std
}
namespace thrust {}

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;
typedef struct curandGenerator_st *curandGenerator_t;
typedef struct cublasContext *cublasHandle_t;

#endif
