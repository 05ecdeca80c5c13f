#include <curand_kernel.h>

// Each row of `out` has eight draws from one generator.
template <class State> __device__ void draw(double *out, unsigned long long sequence) {
  State state;
  curand_init(0x123456789ABCull, sequence, 1000000007 * sequence, &state);
  out[0] = curand(&state);
  out[1] = curand_uniform(&state);
  out[2] = curand_uniform_double(&state);
  for (int i = 3; i < 6; i++) out[i] = curand_normal(&state);
  out[6] = curand_normal_double(&state);
  skipahead(5, &state);
  out[7] = curand(&state) + (double)sizeof state;
}

__global__ void draws(double *out) {
  draw<curandState>(out, 0);
  draw<curandState>(out + 8, 123457);
  draw<curandStatePhilox4_32_10_t>(out + 16, 123457);
}
