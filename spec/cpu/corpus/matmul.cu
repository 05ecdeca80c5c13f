// C (M x N) = A (M x K) * B (K x N), row-major.
#include <cuda_fp16.h>

#include "common.cuh"

__global__ void sgemm_naive(int M, int N, int K, const float *A, const float *B, float *C) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < M && col < N) {
    float acc = 0.0;
    for (int k = 0; k < K; ++k) acc += A[row * K + k] * B[k * N + col];
    C[row * N + col] = acc;
  }
}

template <int TILE>
__global__ void sgemm_tiled(int M, int N, int K, const float *A, const float *B, float *C) {
  __shared__ float As[TILE][TILE], Bs[TILE][TILE];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float acc = 0;
  for (int t = 0; t < divUp(K, TILE); ++t) {
    As[ty][tx] = row < M && t * TILE + tx < K ? A[row * K + t * TILE + tx] : 0.0f;
    Bs[ty][tx] = col < N && t * TILE + ty < K ? B[(t * TILE + ty) * N + col] : 0.0f;
    __syncthreads();
    for (int k = 0; k < TILE; ++k) acc = fmaf(As[ty][k], Bs[k][tx], acc);
    __syncthreads();
  }
  if (row < M && col < N) C[row * N + col] = acc;
}

#define FLOAT4(value) (reinterpret_cast<float4 *>(&(value))[0])
#define CONST_FLOAT4(value) (reinterpret_cast<const float4 *>(&(value))[0])

// 64 threads make a 32 x 32 tile, 4 x 4 each. The sizes must be whole tiles.
__global__ void __launch_bounds__(64)
    sgemm_registers(int M, int N, int K, const float *__restrict__ A, const float *__restrict__ B,
                    float *__restrict__ C) {
  constexpr int BM = 32, BN = 32, BK = 8, TM = 4, TN = 4;
  __shared__ __align__(16) float As[BM * BK];
  __shared__ __align__(16) float Bs[BK * BN];
  const int tid = threadIdx.x, tRow = tid / (BN / TN), tCol = tid % (BN / TN);
  A += blockIdx.y * BM * K;
  B += blockIdx.x * BN;
  C += blockIdx.y * BM * N + blockIdx.x * BN;
  float acc[TM][TN] = {};
  for (int k0 = 0; k0 < K; k0 += BK) {
    FLOAT4(As[tid * 4]) = CONST_FLOAT4(A[tid / 2 * K + k0 + tid % 2 * 4]);
    FLOAT4(Bs[tid * 4]) = CONST_FLOAT4(B[(k0 + tid / 8) * N + tid % 8 * 4]);
    __syncthreads();
    for (int k = 0; k < BK; ++k)
      for (int i = 0; i < TM; ++i)
        for (int j = 0; j < TN; ++j) acc[i][j] += As[(tRow * TM + i) * BK + k] * Bs[k * BN + tCol * TN + j];
    __syncthreads();
  }
  for (int i = 0; i < TM; ++i)
    FLOAT4(C[(tRow * TM + i) * N + tCol * TN]) = make_float4(acc[i][0], acc[i][1], acc[i][2], acc[i][3]);
}

// A warp for each row.
__global__ void sgemv(int M, int K, const float *A, const float *x, float *y) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= M) return;
  float sum = 0;
  for (int k = threadIdx.x; k < K; k += warpSize) sum += A[row * K + k] * x[k];
  sum = warpReduceSum(sum);
  if (threadIdx.x == 0) y[row] = sum;
}

__global__ void hgemm(int M, int N, int K, const half *A, const half *B, half *C) {
  const int col = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= M || col >= N) return;
  float2 acc = make_float2(0.f, 0.f);
  for (int k = 0; k < K; ++k) {
    const float a = __half2float(A[row * K + k]);
    const float2 b = __half22float2(*reinterpret_cast<const half2 *>(B + k * N + col));
    acc.x += a * b.x;
    acc.y += a * b.y;
  }
  *reinterpret_cast<half2 *>(C + row * N + col) = __float22half2_rn(acc);
}

__global__ void igemv(int M, int K, const signed char *A, const signed char *x, int *y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= M) return;
  const int *a4 = (const int *)(A + row * K), *x4 = (const int *)x;
  int acc = 0;
  for (int k = 0; k < K / 4; ++k) acc = __dp4a(a4[k], x4[k], acc);
  y[row] = acc;
}
