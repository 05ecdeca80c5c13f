// What nvcc has without any #include, and NVRTC lacks.
#include <gg_nvcc.h>
#include <math.h>

#define register // C++17 has dropped it, but nvcc only warns

extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);
