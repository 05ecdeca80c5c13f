#include <cstdint>

namespace sorting {

constexpr int kTile = 256;

template <typename T>
__device__ inline void compareAndSwap(T &a, T &b, bool ascending) {
  if ((a > b) == ascending) {
    T t = a;
    a = b;
    b = t;
  }
}

__global__ void __launch_bounds__(kTile) bitonicShared(int *values) {
  __shared__ int tile[kTile];
  const unsigned tid = threadIdx.x;
  tile[tid] = values[tid];
  __syncthreads();
  for (unsigned k = 2; k <= kTile; k <<= 1) {
    for (unsigned j = k >> 1; j > 0; j >>= 1) {
      const unsigned partner = tid ^ j;
      if (partner > tid) compareAndSwap(tile[tid], tile[partner], (tid & k) == 0);
      __syncthreads();
    }
  }
  values[tid] = tile[tid];
}

__global__ void bitonicStep(int *values, int j, int k) {
  const unsigned i = threadIdx.x + blockDim.x * blockIdx.x, partner = i ^ j;
  if (partner > i) compareAndSwap(values[i], values[partner], (i & k) == 0);
}

__global__ void oddEven(int *values, int n) {
  extern __shared__ int row[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) row[i] = values[i];
  __syncthreads();
  for (int phase = 0; phase < n; ++phase) {
    const int i = 2 * threadIdx.x + (phase & 1);
    if (i + 1 < n) compareAndSwap(row[i], row[i + 1], true);
    __syncthreads();
  }
  for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = row[i];
}

__global__ void rankSort(const int *__restrict__ in, int *__restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int key = __ldg(in + i);
  int rank = 0;
  for (int j = 0; j < n; ++j) rank += in[j] < key || (in[j] == key && j < i);
  out[rank] = key;
}

// Each thread finds its own diagonal of the merge path.
__global__ void mergePath(const int *a, int na, const int *b, int nb, int *out) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x;
  if (k >= na + nb) return;
  int lo = max(0, k - nb), hi = min(k, na);
  while (lo < hi) {
    const int mid = (lo + hi) / 2;
    if (a[mid] <= b[k - 1 - mid]) lo = mid + 1;
    else hi = mid;
  }
  const int j = k - lo;
  out[k] = (j >= nb || (lo < na && a[lo] <= b[j])) ? a[lo] : b[j];
}

// One stable split for each bit.
__global__ void radixBlock(std::uint32_t *keys, int bits) {
  __shared__ std::uint32_t moved[kTile], ones[kTile];
  const int tid = threadIdx.x;
  std::uint32_t key = keys[tid];
  for (int bit = 0; bit < bits; ++bit) {
    const std::uint32_t one = key >> bit & 1;
    ones[tid] = one;
    for (int d = 1; d < kTile; d *= 2) {
      __syncthreads();
      const std::uint32_t before = tid >= d ? ones[tid - d] : 0;
      __syncthreads();
      ones[tid] += before;
    }
    __syncthreads();
    moved[one ? kTile - ones[kTile - 1] + ones[tid] - 1 : tid - ones[tid]] = key;
    __syncthreads();
    key = moved[tid];
  }
  keys[tid] = key;
}

void bitonicSort(int *d_values, int n, cudaStream_t stream) {
  for (int k = 2; k <= n; k <<= 1)
    for (int j = k >> 1; j > 0; j >>= 1)
      bitonicStep<<<n / kTile, kTile, 0, stream>>>(d_values, j, k);
}

}  // namespace sorting
