#pragma once
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define FULL_MASK 0xffffffffu

#define CUDA_CHECK(call)                                                           \
  do {                                                                             \
    cudaError_t err = (call);                                                      \
    if (err != cudaSuccess) {                                                      \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(err)); \
      exit(EXIT_FAILURE);                                                          \
    }                                                                              \
  } while (0)

__host__ __device__ inline int divUp(int a, int b) { return (a + b - 1) / b; }

template <typename T>
__device__ __forceinline__ T warpReduceSum(T val) {
#pragma unroll
  for (int offset = warpSize / 2; offset > 0; offset >>= 1)
    val += __shfl_xor_sync(FULL_MASK, val, offset);
  return val;
}

// Every thread gets the sum. blockDim.x must be a multiple of 32.
template <typename T>
__device__ T blockReduceSum(T val) {
  static __shared__ T partial[32];
  const int lane = threadIdx.x % warpSize, wid = threadIdx.x / warpSize;
  val = warpReduceSum(val);
  __syncthreads();  // an earlier call may still be reading
  if (lane == 0) partial[wid] = val;
  __syncthreads();
  return warpReduceSum(lane < blockDim.x / warpSize ? partial[lane] : T(0));
}
