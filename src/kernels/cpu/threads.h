// A thread's place, the loop over a block's threads, and the calls into the back end.

// Static, and with their addresses never taken, these live in registers in a simple kernel.
static __thread uint3 threadIdx __asm__("__gg_thread"), blockIdx __asm__("__gg_index");
static __thread dim3 blockDim __asm__("__gg_size"), gridDim __asm__("__gg_grid");
static __thread GgBlock *__gg_block;
static __thread bool __gg_waited;
constexpr int warpSize = GG_WARP;

extern "C" {
__GG_KEEP __attribute__((visibility("default"))) unsigned __gg_key;
__GG_DYNAMIC_MEMORY(GG_MAX_SHARED);
extern const size_t __gg_alignment; // the most that the source asks for; defined after it

#ifdef __x86_64__
// Thread-local variables, and so shared memory, go to the worker's guarded space, not the heap.
void *pthread_getspecific(unsigned) noexcept;
__GG_KEEP __attribute__((visibility("hidden"), no_sanitize("thread"))) void *
__tls_get_addr(const size_t *index) {
  GgShared *shared = (GgShared *)pthread_getspecific(__gg_key);
  size_t dynamic;
  __asm__("movq $__gg_dynamic@dtpoff, %0" : "=r"(dynamic));
  if (__GG_GUARDS_DYNAMIC && index[1] == dynamic)
    return (void *)((size_t)shared->dynamic & -__gg_alignment);
  return shared->variables + index[1];
}
#endif

__attribute__((no_sanitize("thread"))) inline void
cudaGraphSetConditional(unsigned long long handle, unsigned value) {
  *(volatile unsigned *)handle = value;
}

// Under another name, so that it never means the C library's.
int printf(const char *format, ...) __asm__("__gg_printf");
int clock_gettime(int, long (*)[2]) noexcept;
}
typedef unsigned long long cudaGraphConditionalHandle;

extern "C" inline int printf(const char *format, ...) {
  __builtin_va_list values;
  __builtin_va_start(values, format);
  __gg_block->print(__gg_block, format, values);
  __builtin_va_end(values);
  int count = 0; // CUDA returns how many values there were
  for (; *format; format++)
    if (*format == '%' && format[1]) count += *++format != '%';
  return count;
}

namespace __gg {

template <class _T> constexpr bool __compound = __is_class(_T) || __is_union(_T);
template <class _T> constexpr bool __is_reference_type = false;
template <class _T> constexpr bool __is_reference_type<_T &> = true;
template <class _T> constexpr bool __is_reference_type<_T &&> = true;

// Any type from its bytes, whatever its constructors.
template <class _T> inline _T __load(const void *from) {
  union __raw {
    __raw() {}
    ~__raw() {}
    _T value;
  } raw;
  __builtin_memcpy((void *)&raw.value, from, sizeof(_T));
  return raw.value;
}

template <class _To, class _From> inline _To __bits(_From from) {
  static_assert(sizeof(_To) == sizeof(_From));
  return __load<_To>(&from);
}

template <class _T> inline _T __take(const void *arguments, size_t &offset) {
  offset = (offset + alignof(_T) - 1) / alignof(_T) * alignof(_T) + sizeof(_T);
  return __load<_T>((const char *)arguments + offset - sizeof(_T));
}

template <auto __kernel, class = decltype(__kernel)> struct __entry;
template <auto __kernel, bool __quiet, class... _A>
struct __entry<__kernel, void (*)(_A...) noexcept(__quiet)> {
  // A constructor, because braces unpack the arguments from left to right.
  __attribute__((always_inline)) __entry(GgBlock *block, _A... arguments) {
    const GgIndex size = block->size;
    unsigned rank = block->rank, x = 0, y = 0, z = 0;
    if (rank) x = rank % size.x, y = rank / size.x % size.y, z = rank / size.x / size.y;
    __gg_block = block;
    __gg_waited = false;
    blockIdx = {block->index.x, block->index.y, block->index.z};
    blockDim = {size.x, size.y, size.z};
    gridDim = {block->grid.x, block->grid.y, block->grid.z};
    const GgIndex end = block->alone ? GgIndex{x + 1, y + 1, z + 1} : size;
    for (; z < end.z; z++, y = 0)
      for (; y < end.y; y++, x = 0)
        for (; x < end.x; x++) {
          block->rank = rank++;
          threadIdx = {x, y, z};
          __kernel(arguments...);
          if (__gg_waited) return;
        }
  }

  static void __run(GgBlock *block) {
    size_t offset = 0;
    if constexpr (!(__is_reference_type<_A> || ...)) // those are refused once they are reflected
      __entry{block, __take<_A>(block->arguments, offset)...};
  }
};

// Other threads run during a wait; this puts back what they change.
struct __wait {
  GgBlock *const block = __gg_block;
  const unsigned x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
  __attribute__((always_inline)) ~__wait() {
    threadIdx = {x, y, z};
    __gg_waited = true;
  }
};

inline GgBlock *__barrier(int vote) {
  __wait wait;
  wait.block->barrier(wait.block, vote);
  return wait.block;
}

// The back end reads __launch_bounds__ from the size of the array that a kernel refers to.
template <class... _A> constexpr long __first(long threads, _A...) { return threads; }
template <long __threads> char __gg_bound[__threads];
template <long __threads> __attribute__((always_inline)) inline void __bound() {
  if constexpr (__threads > 0) __asm__ volatile("" : : "r"(__gg_bound<__threads>));
}

// And likewise which of the GG_USES_ bits it has.
template <unsigned __bit> char __gg_uses[__bit];
template <unsigned __bit> __attribute__((always_inline)) inline void __uses() {
  __asm__ volatile("" : : "r"(__gg_uses<__bit>));
}

inline void __grid_sync() {
  __uses<GG_USES_GRID_SYNC>();
  __wait wait;
  wait.block->grid_sync(wait.block);
}

// src/backend/cpu/compile/rewrite.c puts this first in each function that calls itself.
__attribute__((always_inline)) constexpr void __recurse() {
  if (!__builtin_is_constant_evaluated())
    __gg_block->recurse(__gg_block, __builtin_frame_address(0));
}

[[noreturn]] inline void __fault(const char *what) {
  __gg_block->fault(__gg_block, what);
  __builtin_unreachable();
}

} // namespace __gg

inline void __syncthreads() { __gg::__barrier(0); }
inline int __syncthreads_count(int vote) { return __gg::__barrier(vote)->votes; }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }

inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }

[[noreturn]] inline void __trap() { __gg::__fault("it called __trap"); }
[[noreturn]] inline void __brkpt() { __gg::__fault("it called __brkpt"); }

// Nanoseconds, as from a GPU that runs at 1 GHz.
inline long long clock64() {
  long now[2];
  clock_gettime(1, &now);
  return now[0] * 1000000000ll + now[1];
}
inline clock_t clock() noexcept __asm__("__gg_clock");
inline clock_t clock() noexcept { return clock64(); }

#define __GG_STRING(x) #x
#define __GG_LINE(x) __GG_STRING(x)
#define __GG_ASSERT(text, ...)                                                                     \
  ((__VA_ARGS__)                                                                                   \
       ? (void)0                                                                                   \
       : __gg::__fault("the assertion '" text "' failed at " __FILE__ ":" __GG_LINE(__LINE__)))
