// In check mode a module is compiled for ThreadSanitizer and two of UBSan's checks, and linked with
// this in place of their libraries. It passes each access on to the back end.
#include "abi.h"

typedef decltype(sizeof 0) size_t;

#define EXPORT __attribute__((visibility("default")))
// The observer is still null while the module's constructors run.
#define EMIT(event, address, size)                                                                 \
  if (__gg_observer) __gg_observer(event, (size_t)address, size, __builtin_frame_address(0))

extern "C" {
EXPORT GgObserver *__gg_observer;

extern __thread char __gg_dynamic[GG_MAX_SHARED];
static __thread char __gg_red_zone[GG_RED_ZONE]; // before the first shared variable

EXPORT char *__gg_find_dynamic() {
  __asm__ volatile("" : : "r"(__gg_red_zone));
  return __gg_dynamic;
}

void __tsan_init() {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void *at) { EMIT(GG_READ, at, sizeof at); }
void __tsan_vptr_update(void *at, void *) { EMIT(GG_WRITE, at, sizeof at); }
void __tsan_read_range(void *at, size_t size) { EMIT(GG_READ, at, size); }
void __tsan_write_range(void *at, size_t size) { EMIT(GG_WRITE, at, size); }

#define PLAIN(kind, size)                                                                          \
  void __tsan_##kind##read##size(void *at) { EMIT(GG_READ, at, size); }                            \
  void __tsan_##kind##write##size(void *at) { EMIT(GG_WRITE, at, size); }
PLAIN(, 1) PLAIN(, 2) PLAIN(, 4) PLAIN(, 8) PLAIN(, 16)
PLAIN(unaligned_, 2) PLAIN(unaligned_, 4) PLAIN(unaligned_, 8) PLAIN(unaligned_, 16)

#define UPDATE(bits, T, name, builtin, event)                                                      \
  T __tsan_atomic##bits##_##name(T *at, T value, int) {                                            \
    EMIT(event, at, sizeof(T));                                                                    \
    return builtin(at, value, __ATOMIC_SEQ_CST);                                                   \
  }
#define SWAP_IF(bits, T, name)                                                                     \
  int __tsan_atomic##bits##_compare_exchange_##name(T *at, T *expected, T value, int, int) {       \
    EMIT(GG_ATOMIC, at, sizeof(T));                                                                \
    return __atomic_compare_exchange_n(at, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);\
  }
#define ATOMICS(bits, T)                                                                           \
  T __tsan_atomic##bits##_load(T *at, int) {                                                       \
    EMIT(GG_ATOMIC_LOAD, at, sizeof(T));                                                           \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                  \
  }                                                                                                \
  T __tsan_atomic##bits##_compare_exchange_val(T *at, T expected, T value, int, int) {             \
    EMIT(GG_ATOMIC, at, sizeof(T));                                                                \
    return __sync_val_compare_and_swap(at, expected, value);                                       \
  }                                                                                                \
  SWAP_IF(bits, T, weak)                                                                           \
  SWAP_IF(bits, T, strong)                                                                         \
  UPDATE(bits, T, exchange, __atomic_exchange_n, GG_EXCHANGE)                                      \
  UPDATE(bits, T, fetch_add, __atomic_fetch_add, GG_ATOMIC)                                        \
  UPDATE(bits, T, fetch_sub, __atomic_fetch_sub, GG_ATOMIC)                                        \
  UPDATE(bits, T, fetch_and, __atomic_fetch_and, GG_ATOMIC)                                        \
  UPDATE(bits, T, fetch_or, __atomic_fetch_or, GG_ATOMIC)                                          \
  UPDATE(bits, T, fetch_xor, __atomic_fetch_xor, GG_ATOMIC)
ATOMICS(16, unsigned short)
ATOMICS(32, unsigned)
ATOMICS(64, unsigned long long)

void __tsan_atomic_signal_fence(int) { EMIT(GG_FENCE, 0, 0); }
void __tsan_atomic_thread_fence(int) {
  EMIT(GG_FENCE, 0, 0);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

// The linker sends the module's calls of these to their __wrap_ forms.
void *__real_memmove(void *, const void *, size_t), *__real_memset(void *, int, size_t);
void *__real_malloc(size_t), __real_free(void *);

#define COPY(name)                                                                                 \
  void *name(void *to, const void *from, size_t size) {                                            \
    EMIT(GG_READ, from, size);                                                                     \
    EMIT(GG_WRITE, to, size);                                                                      \
    return __real_memmove(to, from, size);                                                         \
  }
#define SET(name)                                                                                  \
  void *name(void *to, int byte, size_t size) {                                                    \
    EMIT(GG_WRITE, to, size);                                                                      \
    return __real_memset(to, byte, size);                                                          \
  }
COPY(__wrap_memcpy) COPY(__wrap_memmove) SET(__wrap_memset)
COPY(__tsan_memcpy) COPY(__tsan_memmove) SET(__tsan_memset)

// As in heap.h, a block's size lies two words before it. The observer finds a bad free.
int __gg_charge(size_t bytes, int takes);
void *__wrap_malloc(size_t size) {
  if (!__gg_charge(size, true)) return nullptr;
  size_t *words = (size_t *)__real_malloc(size + 2 * sizeof size);
  if (!words) return __gg_charge(size, false), nullptr;
  words[0] = size;
  EMIT(GG_MALLOC, &words[2], size);
  return words + 2;
}
void __wrap_free(void *block) {
  if (!block) return;
  EMIT(GG_FREE, block, 0);
  size_t *words = (size_t *)block - 2;
  __gg_charge(words[0], false);
  __real_free(words);
}

// What UBSan says of the place that failed a check.
struct Type {
  unsigned short kind, bits;
  char name[1];
};
struct Site {
  const char *file;
  unsigned line, column;
  const Type *type;
};
struct PointerSite : Site {
  unsigned char log_alignment;
};
struct IndexSite : Site {
  const Type *index;
};

void __ubsan_handle_type_mismatch_v1(const PointerSite *site, size_t pointer) {
  EMIT(GG_MISALIGNED, pointer, (size_t)1 << site->log_alignment);
}
void __ubsan_handle_out_of_bounds(const IndexSite *site, size_t index) {
  bool is_signed = site->index->bits & 1;
  int spare = 64 - (1 << (site->index->bits >> 1));
  if (is_signed && spare > 0) index = (long)(index << spare) >> spare;
  EMIT(GG_BAD_INDEX, site->type->name, index);
}
}
