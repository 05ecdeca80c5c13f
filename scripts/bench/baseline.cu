// The C baseline's code: the user's kernels, a loop's, and conjugate gradient fused by hand.
#include "kernels.cu"

#define EACH_CELL(i) for (int i = INDEX; i < n * n; i += gridDim.x * blockDim.x)

// Each sum is cleared by a kernel that does not read it.
struct Scalars {
  double next_rr, limit, rr, pq, iterations;
};

struct Problem {
  double *x, *r, *p, *q;
  Scalars *scalars;
  cudaGraphConditionalHandle loop;
  int n;
};

__device__ double warp_sum(double value) {
  for (int lanes = 16; lanes; lanes /= 2) value += __shfl_down_sync(~0u, value, lanes);
  return value;
}

__device__ void add_block(double value, double *total) {
  __shared__ double sums[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  value = warp_sum(threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

extern "C" __global__ void cg_apply(Problem cg) {
  int n = cg.n;
  double pq = 0;
  EACH_CELL(i) {
    double p = cg.p[i], q = stencil(n, cg.p, i);
    cg.q[i] = q;
    pq += p * q;
  }
  add_block(pq, &cg.scalars->pq);
  if (INDEX == 0) cg.scalars->rr = cg.scalars->next_rr, cg.scalars->next_rr = 0;
}

extern "C" __global__ void cg_advance(Problem cg) {
  int n = cg.n;
  double alpha = cg.scalars->rr / cg.scalars->pq, rr = 0;
  EACH_CELL(i) {
    double x = cg.x[i] + alpha * cg.p[i], r = cg.r[i] - alpha * cg.q[i];
    cg.x[i] = x, cg.r[i] = r;
    rr += r * r;
  }
  add_block(rr, &cg.scalars->next_rr);
}

extern "C" __global__ void cg_turn(Problem cg) {
  int n = cg.n;
  Scalars *s = cg.scalars;
  double rr = s->next_rr, beta = rr / s->rr;
  if (INDEX == 0) {
    s->pq = 0;
    cudaGraphSetConditional(cg.loop, ++s->iterations < 10 * n && rr > s->limit);
  }
  EACH_CELL(i) cg.p[i] = cg.r[i] + beta * cg.p[i];
}

struct Countdown {
  int *left;
  cudaGraphConditionalHandle loop;
};

// These are two kernels because a test that directly follows a body's first kernel can fault the
// device: see "Races in CUDA" in docs/architecture.md.
extern "C" __global__ void count_down(Countdown c) { --*c.left; }
extern "C" __global__ void test_count(Countdown c) { cudaGraphSetConditional(c.loop, *c.left > 0); }

#include "resident.cu"
