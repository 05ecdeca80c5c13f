// A GEMM whose inner dimension is 0: out = beta * out.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define GG_SCALE(name, T, Real)                                                                    \
  __global__ void name(T *out, unsigned long long count, double beta) {                            \
    unsigned long long i = 1ull * blockIdx.x * blockDim.x + threadIdx.x;                           \
    if (i < count) out[i] = T(Real(beta) * Real(out[i]));                                          \
  }

GG_SCALE(gg_scale_float16, __half, float)
GG_SCALE(gg_scale_bfloat16, __nv_bfloat16, float)
GG_SCALE(gg_scale_float32, float, float)
GG_SCALE(gg_scale_float64, double, double)
