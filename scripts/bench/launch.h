/* How the C programs launch saxpy: one packed block, which the driver takes fastest. */
#ifndef BENCH_LAUNCH_H
#define BENCH_LAUNCH_H

#include <cuda.h>

enum { BLOCK = 256 };

typedef struct Saxpy {
  int n;
  float a;
  CUdeviceptr x, y;
} Saxpy;

/* The `extra` of a launch. It points to its arguments, and lasts until the end of the block. */
#define PACKED(arguments)                                                                          \
  (void *[]) {                                                                                     \
    CU_LAUNCH_PARAM_BUFFER_POINTER, &(arguments), CU_LAUNCH_PARAM_BUFFER_SIZE,                     \
        &(size_t){sizeof(arguments)}, CU_LAUNCH_PARAM_END                                          \
  }

static inline unsigned blocks_for(int threads) { return (unsigned)(threads + BLOCK - 1) / BLOCK; }

#endif
