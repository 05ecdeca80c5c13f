// Kernels with faults. A comment names each line that a report should point to.
#include "planted.cuh"

__global__ void shift(const float *x, float *y, int by) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i + by]; // shift reads
  y[i] = value;            // shift writes
}

__global__ void copy_bytes(char *to, const char *from, int size) {
  memcpy(to, from, size); // copy_bytes
}

__global__ void count(int *bins, int bin) {
  atomicAdd(&bins[bin], 1); // count
}

__global__ void through_helper(float *x, int i) { store(x, i); }

__global__ void widen(const float *x, float *y, int first) {
  y[0] = ((const float4 *)(x + first))->w; // widen
}

__global__ void copy_vector(const float *x, float4 *y, int first) {
  *y = *(const float4 *)(x + first); // copy_vector
}

__global__ void count_unaligned(char *bytes) {
  atomicAdd((int *)(bytes + 2), 1); // count_unaligned
}

__global__ void cast_away(const int *x, int how) {
  if (how == 1) ((int *)x)[1] = 5;           // cast_away stores
  if (how == 2) ((int *)x)[1] += 5;          // cast_away adds
  if (how == 3) atomicMax((int *)x + 1, 5);  // cast_away updates
}

__global__ void indirect(const unsigned long long *table, float *out, bool write) {
  float *target = (float *)table[0];
  if (write) *target = 1; // indirect writes
  else *out = *target;    // indirect reads
}

__constant__ int settings[4];
__device__ int totals[4];

__global__ void globals(int how, int i) {
  int *volatile pointer = how == 1 ? settings : totals;
  pointer[i] = 1; // globals
}

__global__ void local_array(int *out, int i) {
  int squares[4] = {0, 1, 4, 9};
  squares[i] = 7; // local_array
  *out = squares[*out];
}

__global__ void rotate(int *out, bool before, bool after) {
  __shared__ int tile[64];
  int t = threadIdx.y * blockDim.x + threadIdx.x;
  tile[t] = 0;
  __syncthreads();
  tile[t] = t + 1; // rotate fills
  if (before) __syncthreads();
  int next = tile[(t + 1) % 64]; // rotate reads
  if (after) __syncthreads();
  tile[t] = next; // rotate refills
  __syncthreads();
  out[t] = tile[t];
}

__global__ void swap_lanes(int *out, unsigned mask, int partner) {
  __shared__ int values[64];
  values[threadIdx.x] = 0;
  __syncthreads();
  values[threadIdx.x] = threadIdx.x;
  __syncwarp(mask << (threadIdx.x & 16));
  out[threadIdx.x] = values[threadIdx.x ^ partner]; // swap_lanes
}

__global__ void last_writer(int *out, int divisor) {
  __shared__ int winner;
  winner = threadIdx.x / divisor; // last_writer
  __syncthreads();
  *out = winner;
}

__global__ void tally(int *out, bool zeroed, bool before, bool after) {
  __shared__ int total;
  if (zeroed && threadIdx.x == 0) total = 0; // tally zeroes
  if (before) __syncthreads();
  atomicAdd(&total, 1); // tally adds
  if (after) __syncthreads();
  if (threadIdx.x == blockDim.x - 1) *out = total; // tally reads
}

__global__ void forgetful(float *out, int writing_blocks) {
  __shared__ float cache[32], never[32];
  if (blockIdx.x < writing_blocks) cache[threadIdx.x] = 1;
  __syncthreads();
  if (writing_blocks < 0) *out = never[threadIdx.x]; // forgetful never
  else *out = cache[threadIdx.x];                    // forgetful reads
}

__global__ void spill(float *out, int how, int i) {
  extern __shared__ float dynamic[];
  __shared__ float fixed[8], square[4][4];
  float *volatile pointer = how == 1 ? dynamic : fixed;
  if (how == 3) square[1][i] = 1; // spill indexes
  else pointer[i] = 1;            // spill
  *out = square[0][0];
}

__global__ void on_heap(int *out, int i, bool freed) {
  int *volatile block = (int *)malloc(16);
  if (freed) free(block);
  block[i] = 7; // on_heap
  *out = block[i];
  free(block);
}

__global__ void clear_flag(int *flag, const int *x, int i) { *flag = x[i]; }

// These have none.

__global__ void locked_sum(int *out) {
  __shared__ int lock, sum, largest;
  if (threadIdx.x == 0) lock = sum = largest = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1)) continue;
  __threadfence_block();
  sum += threadIdx.x;
  __threadfence_block();
  atomicExch(&lock, 0);
  int seen = largest, assumed;
  do seen = atomicCAS(&largest, assumed = seen, max(seen, (int)threadIdx.x));
  while (seen != assumed);
  __syncthreads();
  out[0] = sum, out[1] = largest;
}

struct Padded {
  char tag;
  double value;
};

__global__ void own_memory(double *out, int i) {
  static const int primes[] = {2, 3, 5, 7};
  __shared__ Padded padded;
  padded.tag = "abcd"[i], padded.value = primes[i];
  __syncthreads();
  Padded copy = padded;
  *out = copy.tag + copy.value;
}
