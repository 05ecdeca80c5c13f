// malloc and new. The C library aborts the process at a bad free, so each block is marked.
extern "C" {
void *malloc(size_t) noexcept, *__real_malloc(size_t);
void free(void *) noexcept, __real_free(void *);

__GG_KEEP int __gg_charge(size_t bytes, int takes) {
  return __gg_block->charge(__gg_block, bytes, takes);
}

// The linker sends the module's calls here, or in check mode to those of hooks.cc.
// Two words before a block keep it aligned: its size, and the mark.
__GG_KEEP __attribute__((weak)) void *__wrap_malloc(size_t size) {
  if (!__gg_charge(size, true)) return nullptr;
  size_t *words = (size_t *)__real_malloc(size + 2 * sizeof size);
  if (!words) return __gg_charge(size, false), nullptr;
  words[0] = size;
  words[1] = ~(size_t)words;
  return words + 2;
}

__GG_KEEP __attribute__((weak)) void __wrap_free(void *block) {
  if (!block) return;
  size_t *words = (size_t *)block - 2;
  if (!__sync_bool_compare_and_swap(&words[1], ~(size_t)words, 0))
    __gg::__fault("it freed memory that is not from malloc or is already free");
  __gg_charge(words[0], false);
  __real_free(words);
}
}

#pragma GCC diagnostic ignored "-Winline-new-delete"
inline void *operator new(size_t size) { return malloc(size); }
inline void *operator new[](size_t size) { return malloc(size); }
inline void operator delete(void *block) noexcept { free(block); }
inline void operator delete[](void *block) noexcept { free(block); }
inline void operator delete(void *block, size_t) noexcept { free(block); }
inline void operator delete[](void *block, size_t) noexcept { free(block); }

// Placement new. These are templates so that they yield to those of the real <new>.
template <class = void> void *operator new(size_t, void *place) noexcept { return place; }
template <class = void> void *operator new[](size_t, void *place) noexcept { return place; }
