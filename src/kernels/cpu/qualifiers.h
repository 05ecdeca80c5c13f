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
// nvcc takes alignas anywhere among a declaration's specifiers, as in `__shared__ alignas(16)`.
template <class _T> constexpr unsigned long __gg_align() { return alignof(_T); }
template <unsigned long __bytes> constexpr unsigned long __gg_align() { return __bytes; }
#define alignas(...) __attribute__((aligned(__gg_align<__VA_ARGS__>())))
// A worker runs one block at a time.
#ifdef __GG_CHECK
#define __shared__ __attribute__((used)) thread_local // or reads of one never written would vanish
#else
#define __shared__ thread_local
#endif

// Every `extern __shared__` array is linked to __gg_dynamic. Where the worker guards that memory, it
// is only a name, which __tls_get_addr knows by its offset. That must not be 0, by which compilers
// ask for all the other variables. Check mode has its own, exact bounds.
#if defined __x86_64__ && !defined __GG_CHECK
#define __GG_GUARDS_DYNAMIC true
#define __GG_DYNAMIC_MEMORY(size)                                                                  \
  __asm__(".pushsection .tbss.__gg_dynamic, \"awT\", @nobits\n"                                    \
          ".globl __gg_dynamic\n.hidden __gg_dynamic\n"                                            \
          ".zero 1\n__gg_dynamic: .zero 1\n.popsection")
#else
#define __GG_GUARDS_DYNAMIC false
#define __GG_DYNAMIC_MEMORY(size) alignas(1024) __GG_KEEP __thread char __gg_dynamic[size]
#endif

#define __GG_EXPORT extern "C" __GG_KEEP __attribute__((visibility("default")))
#define __GG_CARRY(name, carrier) __attribute__((used)) static char *const __keep##name = carrier;
#define __GG_KERNEL(name, carrier, ...)                                                            \
  __GG_CARRY(name, carrier)                                                                        \
  __GG_EXPORT const GgKernel name = {{}, __gg::__entry<__VA_ARGS__>::__run};
#define __GG_VARIABLE(name, carrier, ...)                                                          \
  __GG_CARRY(name, carrier) __GG_EXPORT const volatile void *const name = __VA_ARGS__;
