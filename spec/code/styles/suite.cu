// A benchmark that was C first: globals, timers, and the C library without its headers.
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/time.h>

#ifdef __NVCC__
#define __kernel extern "C" __global__ // it is OpenCL too
#define __global
#else
#error this needs nvcc
#endif
#define MIN(a, b) ((a) < (b) ? (a) : (b))

int rows, cols, *costs;
struct timeval started;

double seconds(void) {
  gettimeofday(&started, NULL);
  return started.tv_sec + omp_get_wtime();
}

__kernel void cheapest(const int32_t *costs, u_int cols, int *best) {
  register int least = INT_MAX;
  for (u_int i = 0; i < cols; i++) least = MIN(least, costs[i]);
  _Bool found = cols > 0;
  if (found) *best = least;
}

__kernel void mixed(__global double *out, float x) {
  *out = fmax(x, 1.0) + round(pow(x, 2.0)) + round(hypot(3, 4)) + (int)((__int128)1 << 70 >> 69);
}

int main(int argc, char **argv) {
  cols = atoi(argv[1]);
  cudaMalloc((void **)&costs, cols * sizeof(int));
  cheapest<<<1, 1>>>(costs, cols, costs);
  printf("%f\n", seconds());
}
