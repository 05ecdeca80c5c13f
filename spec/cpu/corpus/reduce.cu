// Parallel reductions, from the slowest to the fastest.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <float.h>

#include <iostream>
#include <numeric>
#include <vector>

#include "common.cuh"

namespace cg = cooperative_groups;

__global__ void reduceInterleaved(const int *g_idata, int *g_odata, unsigned int n) {
  extern __shared__ int sdata[];
  unsigned int tid = threadIdx.x;
  unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;
  sdata[tid] = (i < n) ? g_idata[i] : 0;
  __syncthreads();
  for (unsigned int s = 1; s < blockDim.x; s *= 2) {
    if (tid % (2 * s) == 0) sdata[tid] += sdata[tid + s];
    __syncthreads();
  }
  if (tid == 0) g_odata[blockIdx.x] = sdata[0];
}

template <class T>
struct SharedMemory {
  __device__ inline operator T *() {
    extern __shared__ __align__(8) unsigned char raw[];
    return reinterpret_cast<T *>(raw);
  }
};

template <class T, unsigned int blockSize>
__global__ void reduceUnrolled(const T *g_idata, T *g_odata, unsigned int n) {
  T *sdata = SharedMemory<T>();
  const unsigned int tid = threadIdx.x;
  T sum = 0;
  for (unsigned int i = blockIdx.x * blockSize + tid; i < n; i += blockSize * gridDim.x)
    sum += g_idata[i];
  sdata[tid] = sum;
  __syncthreads();
#pragma unroll
  for (unsigned int s = blockSize / 2; s > 32; s >>= 1) {
    if (tid < s) sdata[tid] = sum = sum + sdata[tid + s];
    __syncthreads();
  }
  if (tid < 32) {
    for (int s = 32; s > 0; s >>= 1) {
      sum += sdata[tid + s];
      __syncwarp();
      sdata[tid] = sum;
      __syncwarp();
    }
  }
  if (tid == 0) g_odata[blockIdx.x] = sum;
}

__global__ void reduceAtomic(const float *__restrict__ in, float *__restrict__ out, int n) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum += in[i];
  sum = blockReduceSum(sum);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

__device__ unsigned int retirementCount = 0;

// The last block to finish adds up what the others left.
__global__ void reduceSinglePass(const int *in, volatile int *partial, int *out, int n) {
  __shared__ bool amLast;
  int sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum += in[i];
  sum = blockReduceSum(sum);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    amLast = atomicInc(&retirementCount, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (amLast) {
    sum = blockReduceSum(threadIdx.x < gridDim.x ? (int)partial[threadIdx.x] : 0);
    if (threadIdx.x == 0) *out = sum;
  }
}

struct Best {
  float value;
  int index;
};

__device__ Best better(Best a, Best b) {
  return (b.value > a.value || (b.value == a.value && b.index < a.index)) ? b : a;
}

__global__ void rowArgmax(const float *matrix, int *result, int cols) {
  __shared__ Best best[64];
  Best mine = {-FLT_MAX, cols};
  for (int c = threadIdx.x; c < cols; c += 64)
    mine = better(mine, {matrix[blockIdx.x * cols + c], c});
  best[threadIdx.x] = mine;
  for (int s = 32; s > 0; s /= 2) {
    __syncthreads();
    if (threadIdx.x < s) best[threadIdx.x] = better(best[threadIdx.x], best[threadIdx.x + s]);
  }
  if (threadIdx.x == 0) result[blockIdx.x] = best[0].index;
}

__global__ void dotProduct(const double *a, const double *b, double *result, size_t n) {
  cg::thread_block cta = cg::this_thread_block();
  cg::thread_block_tile<32> tile = cg::tiled_partition<32>(cta);
  double sum = 0;
  for (size_t i = blockIdx.x * cta.size() + cta.thread_rank(); i < n; i += gridDim.x * cta.size())
    sum += a[i] * b[i];
  sum = cg::reduce(tile, sum, cg::plus<double>());
  if (tile.thread_rank() == 0) atomicAdd(result, sum);
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? atoi(argv[1]) : 1 << 20, threads = 256, blocks = divUp(n, threads);
  std::vector<int> h_in(n, 1), h_out(blocks);
  int *d_in, *d_out;
  CUDA_CHECK(cudaMalloc(&d_in, n * sizeof(int)));
  CUDA_CHECK(cudaMalloc(&d_out, blocks * sizeof(int)));
  CUDA_CHECK(cudaMemcpy(d_in, h_in.data(), n * sizeof(int), cudaMemcpyHostToDevice));
  reduceUnrolled<int, threads><<<blocks, threads, threads * sizeof(int)>>>(d_in, d_out, n);
  CUDA_CHECK(cudaMemcpy(h_out.data(), d_out, blocks * sizeof(int), cudaMemcpyDeviceToHost));
  std::cout << "sum = " << std::accumulate(h_out.begin(), h_out.end(), 0) << std::endl;
  return 0;
}
