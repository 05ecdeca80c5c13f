// What CUDA C has without any #include, for a C++ compiler. It reads no system header.
#define __CUDACC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH__ 900
#define __CUDA_ARCH_LIST__ 900
#define __GPUGRAPH_CPU__ 1

#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define __grid_constant__
#define __maxnreg__(n)
#define __builtin_assume(condition) ((void)0)

// src/backend/cpu/compile/diagnostics.c words the error.
#define __GG_GPU_ONLY(what) __attribute__((unavailable("gpu only: " what)))
#define __cluster_dims__(...) _Pragma("GCC error \"gpu only: a thread block cluster\"")

#include "abi.h"
#include "vectors.h"

typedef decltype(sizeof 0) size_t;
typedef long ptrdiff_t;
typedef long clock_t;
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
#define NULL __null
#define offsetof(type, member) __builtin_offsetof(type, member)

#include "../reflect.h"

// A C++ compiler would move accesses through such pointers across barriers.
#define __restrict__
#define __restrict

#include "runtime.h"
#include "threads.h"
#include "warps.h"
#include "atomics.h"
#include "functions.h"
#include "intrinsics.h"
#include "heap.h"
#include "textures.h"

extern "C" {
void *memcpy(void *, const void *, size_t) noexcept;
void *memset(void *, int, size_t) noexcept;
}

void __gg_inline_ptx() __attribute__((error("gpu only: this inline PTX")));
size_t __cvta_generic_to_shared(const void *) __attribute__((error("gpu only: a shared address")));

#include <math.h>
#include "../nvrtc/nvcc.h"
namespace cuda {
namespace std = ::std;
}

#define __GG_PRELUDE_ENDS
