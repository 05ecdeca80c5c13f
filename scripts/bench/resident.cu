// Conjugate gradient as one cooperative kernel, which shows the floor for that workload.
//
// A block owns a run of cells for the whole solve: r and q stay in registers, and x and p in shared
// memory, where p has a row of halo on each side. Blocks meet twice in an iteration, once for each
// dot product, where each adds all the partial sums itself and in the same order. No third meeting
// is needed for p, since a block updates its halo from the r that its neighbours sent.
#include "resident.h"

// A double on its way between blocks. Each half shares a word with the number of its iteration, so
// a reader sees that it has arrived with no fence. A letter is written again only after a later
// meeting, which its readers cannot have reached before they read it.
struct alignas(16) Letter {
  unsigned long long low, high;
};

struct Resident {
  double *x;
  const double *r, *p;
  Scalars *scalars;
  Letter *mail; // zeros at the start: two for each block's sums, then one for each cell
  int n;
};

__device__ inline void send(Letter *to, double value, unsigned iteration) {
  unsigned long long bits = __double_as_longlong(value), stamp = iteration;
  asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(to), "l"(bits << 32 | stamp),
               "l"(bits >> 32 << 32 | stamp)
               : "memory");
}

__device__ inline Letter peek(const Letter *at) {
  Letter letter;
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(letter.low), "=l"(letter.high)
               : "l"(at)
               : "memory");
  return letter;
}

// Waits for a letter, of which `seen` is an earlier look.
__device__ inline double receive(const Letter *at, Letter seen, unsigned iteration) {
  while (unsigned(seen.low) != iteration || unsigned(seen.high) != iteration) seen = peek(at);
  return __hiloint2double(seen.high >> 32, seen.low >> 32);
}

__device__ inline void send_sum(Letter *sums, double value, unsigned iteration) {
  __shared__ double warps[RESIDENT_THREADS / 32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = warp_sum(threadIdx.x < RESIDENT_THREADS / 32 ? warps[threadIdx.x] : 0);
  if (threadIdx.x == 0) send(sums + blockIdx.x, value, iteration);
}

__device__ inline double receive_sum(const Letter *sums, unsigned iteration) {
  __shared__ double warps[RESIDENT_THREADS / 32];
  unsigned busy = (gridDim.x + 31) / 32;
  if (threadIdx.x / 32 < busy) {
    const Letter *at = sums + threadIdx.x;
    double value = warp_sum(threadIdx.x < gridDim.x ? receive(at, peek(at), iteration) : 0);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  }
  __syncthreads();
  double total = warps[0];
#pragma unroll 1
  for (unsigned warp = 1; warp < busy; warp++) total += warps[warp];
  return total;
}

// `k` counts a thread's cells, and `at` is the cell's place among the block's.
#define EACH_OWN(k, at) \
  _Pragma("unroll") for (int k = 0, at = threadIdx.x; k < CELLS; k++, at += RESIDENT_THREADS)

// Likewise for the cells of the halo that are on the grid, whose places are outside the block's.
#define EACH_HALO(k, at) \
  _Pragma("unroll") \
  for (int k = 0, h = threadIdx.x; k < RESIDENT_HALO; k++, h += RESIDENT_THREADS) \
    if (int at = h < n ? h - n : h - n + OWNED; h < 2 * n && first + at >= 0 && first + at < n * n)

template <int CELLS> __device__ inline void solve(Resident cg) {
  constexpr int OWNED = CELLS * RESIDENT_THREADS;
  extern __shared__ double window[];
  const int n = cg.n, first = blockIdx.x * OWNED;
  double *x = window, *p = x + OWNED + n, r[CELLS], q[CELLS];
  Letter *pq_sums = cg.mail, *rr_sums = pq_sums + gridDim.x, *edges = rr_sums + gridDim.x + first;

  unsigned inside = 0, has_left = 0, has_right = 0; // a bit for each cell
  EACH_OWN(k, at) {
    int i = first + at;
    inside |= unsigned(i < n * n) << k;
    has_left |= unsigned(i % n > 0) << k;
    has_right |= unsigned(i % n < n - 1) << k;
    x[at] = i < n * n ? cg.x[i] : 0;
    r[k] = i < n * n ? cg.r[i] : 0;
  }
  for (int at = int(threadIdx.x) - n; at < OWNED + n; at += RESIDENT_THREADS)
    p[at] = first + at >= 0 && first + at < n * n ? cg.p[first + at] : 0;

  double rr = cg.scalars->next_rr, limit = cg.scalars->limit;
  unsigned iteration = 0;
  while (iteration < 10 * n && rr > limit) {
    iteration++;
    __syncthreads();
    double sum = 0;
    EACH_OWN(k, at) {
      double value = 4 * p[at] - (has_left >> k & 1 ? p[at - 1] : 0) -
                     (has_right >> k & 1 ? p[at + 1] : 0) - p[at - n] - p[at + n];
      q[k] = inside >> k & 1 ? value : 0;
      sum += p[at] * q[k];
    }
    send_sum(pq_sums, sum, iteration);
    double alpha = rr / receive_sum(pq_sums, iteration);

    sum = 0;
    EACH_OWN(k, at) {
      r[k] -= alpha * q[k];
      sum += r[k] * r[k];
      if (inside >> k & 1 && (at < n || at >= OWNED - n)) send(edges + at, r[k], iteration);
    }
    send_sum(rr_sums, sum, iteration);
    Letter halo[RESIDENT_HALO] = {};
    EACH_HALO(k, at) halo[k] = peek(edges + at);
    double next_rr = receive_sum(rr_sums, iteration), beta = next_rr / rr;
    rr = next_rr;

    // A cell and its copies in halos must round alike.
    EACH_OWN(k, at) {
      x[at] += alpha * p[at];
      p[at] = fma(beta, p[at], r[k]);
    }
    EACH_HALO(k, at) p[at] = fma(beta, p[at], receive(edges + at, halo[k], iteration));
  }
  EACH_OWN(k, at) if (inside >> k & 1) cg.x[first + at] = x[at];
  if (INDEX == 0) cg.scalars->iterations = iteration;
}

#define RESIDENT(cells) \
  extern "C" __global__ void __launch_bounds__(RESIDENT_THREADS, 1) \
  resident_##cells(Resident cg) { solve<cells>(cg); }
RESIDENT(1) RESIDENT(2) RESIDENT(4) RESIDENT(8) RESIDENT(16)
