// CUDA's keywords in C++. They are defined only after preprocessing, so that the scanner sees them.
#ifdef __clang__
#define __global__ __attribute__((always_inline)) // into the loop over a block's threads
#define __GG_KEEP __attribute__((used))
#else
#define __global__
#define __GG_KEEP __attribute__((used, externally_visible))
#endif
#define __device__
#define __host__
#define __constant__
#define __managed__
// A worker runs one block at a time.
#ifdef __GG_CHECK
#define __shared__ __attribute__((used)) thread_local // or reads of one never written would vanish
#else
#define __shared__ thread_local
#endif

#define __GG_EXPORT extern "C" __GG_KEEP __attribute__((visibility("default")))
#define __GG_CARRY(name, carrier) __attribute__((used)) static char *const __keep##name = carrier;
#define __GG_KERNEL(name, carrier, ...)                                                            \
  __GG_CARRY(name, carrier)                                                                        \
  __GG_EXPORT const GgKernel name = {{}, __gg::__entry<__VA_ARGS__>::__run};
#define __GG_VARIABLE(name, carrier, ...)                                                          \
  __GG_CARRY(name, carrier) __GG_EXPORT const volatile void *const name = __VA_ARGS__;
