// Prefix sums, and what they are used for.
#include "common.cuh"

__global__ void scan_hillis_steele(int *out, const int *in, int n) {
  extern __shared__ int temp[];  // two halves of n
  int t = threadIdx.x, pout = 0, pin = 1;
  temp[t] = in[t];
  __syncthreads();
  for (int offset = 1; offset < n; offset *= 2) {
    pout = 1 - pout;
    pin = 1 - pout;
    temp[pout * n + t] = temp[pin * n + t] + (t >= offset ? temp[pin * n + t - offset] : 0);
    __syncthreads();
  }
  out[t] = temp[pout * n + t];
}

#define LOG_BANKS 5
#define PAD(i) ((i) + ((i) >> LOG_BANKS))
#define SECTION 256

// Exclusive, and work-efficient. Half as many threads as elements.
__global__ void scan_blelloch(int *out, const int *in) {
  __shared__ int tree[PAD(SECTION)];
  const int t = threadIdx.x;
  tree[PAD(2 * t)] = in[2 * t];
  tree[PAD(2 * t + 1)] = in[2 * t + 1];
  int stride = 1;
  for (int active = SECTION / 2; active > 0; active >>= 1, stride <<= 1) {
    __syncthreads();
    if (t < active) tree[PAD(stride * (2 * t + 2) - 1)] += tree[PAD(stride * (2 * t + 1) - 1)];
  }
  if (t == 0) tree[PAD(SECTION - 1)] = 0;
  for (int active = 1; active < SECTION; active <<= 1) {
    stride >>= 1;
    __syncthreads();
    if (t < active) {
      int left = PAD(stride * (2 * t + 1) - 1), right = PAD(stride * (2 * t + 2) - 1);
      int carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
  }
  __syncthreads();
  out[2 * t] = tree[PAD(2 * t)];
  out[2 * t + 1] = tree[PAD(2 * t + 1)];
}

__device__ inline long long warp_scan(long long x) {
  for (int d = 1; d < 32; d <<= 1) {
    long long y = __shfl_up_sync(FULL_MASK, x, d);
    if ((threadIdx.x & 31) >= d) x += y;
  }
  return x;
}

__global__ void scan_blocks(long long *data, long long *totals, int n) {
  __shared__ long long warp_sums[32];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  long long x = warp_scan(i < n ? data[i] : 0);
  if (lane == 31) warp_sums[warp] = x;
  __syncthreads();
  if (warp == 0) warp_sums[lane] = warp_scan(lane < blockDim.x / 32 ? warp_sums[lane] : 0);
  __syncthreads();
  if (warp > 0) x += warp_sums[warp - 1];
  if (i < n) data[i] = x;
  if (totals != nullptr && threadIdx.x == blockDim.x - 1) totals[blockIdx.x] = x;
}

__global__ void add_block_offsets(long long *data, const long long *totals, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockIdx.x > 0 && i < n) data[i] += totals[blockIdx.x - 1];
}

// Keeps the positive elements, in order. One block.
__global__ void compact_positive(const int *in, int *out, int *count, int n) {
  __shared__ int kept[32];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int base = 0;
  for (int start = 0; start < n; start += blockDim.x) {
    const int i = start + threadIdx.x;
    const bool keep = i < n && in[i] > 0;
    const unsigned votes = __ballot_sync(FULL_MASK, keep);
    if (lane == 0) kept[warp] = __popc(votes);
    __syncthreads();
    int place = base + __popc(votes & ((1u << lane) - 1));
    for (unsigned w = 0; w < warp; ++w) place += kept[w];
    if (keep) out[place] = in[i];
    base += __syncthreads_count(keep);
  }
  if (threadIdx.x == 0) *count = base;
}
