// A GEMM with no terms: out = beta * out, for a batch of m x n matrices with `count` elements.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define GG_SCALE(name, T, Real)                                                                    \
  __global__ void name(T *out, long long count, long long m, long long n, long long leading,       \
                       long long stride, double beta) {                                            \
    long long i = 1ll * blockIdx.x * blockDim.x + threadIdx.x, row = i / n;                        \
    if (i >= count) return;                                                                        \
    T *element = out + row / m * stride + row % m * leading + i % n;                               \
    *element = T(beta == 0 ? Real(0) : Real(beta) * Real(*element));                               \
  }

GG_SCALE(gg_scale_float16, __half, float)
GG_SCALE(gg_scale_bfloat16, __nv_bfloat16, float)
GG_SCALE(gg_scale_float32, float, float)
GG_SCALE(gg_scale_float64, double, double)
