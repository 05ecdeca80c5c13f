__device__ __noinline__ void store(float *x, int i) {
  x[i] = 1;
}
