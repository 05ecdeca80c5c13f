// What nvcc has without any #include, and NVRTC lacks.
#include <gg_nvcc.h>
#include <math.h>

#define register // C++17 has dropped it, but nvcc only warns
#define __extension__ // it only silences GCC

extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);
