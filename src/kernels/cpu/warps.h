// Warp functions. Lanes sync and exchange values, and each computes its own result from them all.
namespace __gg {

inline unsigned __lane() { return __gg_block->rank % GG_WARP; }

struct __warp_sync {
  const GgWarp *warp;
  unsigned lane, lanes;

  template <class _T> __warp_sync(unsigned mask, _T value) {
    static_assert(sizeof(_T) <= 8, "warp functions take at most 8 bytes");
    unsigned long long word = 0;
    __builtin_memcpy(&word, (const void *)&value, sizeof value);
    __wait wait;
    lane = __lane();
    warp = wait.block->warp_sync(wait.block, mask, word);
    lanes = warp->peers[lane];
  }

  template <class _T> _T of(unsigned other) const { return __load<_T>(&warp->values[other]); }

  // The lanes that passed `word`.
  unsigned matching(unsigned long long word) const {
    unsigned found = 0;
    for (unsigned other = 0; other < GG_WARP; other++)
      found |= unsigned(warp->values[other] == word) << other;
    return found & lanes;
  }
};

// A lane that reads from outside its segment, or from one that is absent, keeps its own value.
template <class _T> inline _T __shuffle(unsigned mask, _T value, unsigned source, bool valid) {
  __warp_sync sync(mask, value);
  return valid && sync.lanes >> source & 1 ? sync.of<_T>(source) : value;
}

template <class _T, class _F> inline _T __reduce(unsigned mask, _T value, _F combine) {
  __warp_sync sync(mask, value);
  for (unsigned left = sync.lanes & ~(1u << sync.lane); left; left &= left - 1)
    value = combine(value, sync.of<_T>(__builtin_ctz(left)));
  return value;
}

// Lets the block's other threads run, so that a thread may spin for one of them.
inline void __yield() { __warp_sync(1u << __lane(), 0); }

// CUDA's overloads take small integers and bools as int.
template <class _T, bool = __compound<_T>> struct __promote { typedef decltype(+*(_T *)0) type; };
template <class _T> struct __promote<_T, true> { typedef _T type; };
template <class _T> using __promoted = typename __promote<_T>::type;

} // namespace __gg

inline void __syncwarp(unsigned mask = ~0u) { __gg::__warp_sync(mask, 0); }

// The lanes that reach this line together.
inline unsigned __activemask(int line = __builtin_LINE()) {
  return __gg::__warp_sync(0, line).lanes;
}

template <class _T, class _R = __gg::__promoted<_T>>
inline _R __shfl_sync(unsigned mask, _T value, int source, int width = warpSize) {
  return __gg::__shuffle<_R>(mask, value, (__gg::__lane() & -width) | (source & (width - 1)), true);
}
template <class _T, class _R = __gg::__promoted<_T>>
inline _R __shfl_up_sync(unsigned mask, _T value, unsigned delta, int width = warpSize) {
  unsigned lane = __gg::__lane(), step = delta % GG_WARP;
  return __gg::__shuffle<_R>(mask, value, lane - step, (lane & (width - 1)) >= step);
}
template <class _T, class _R = __gg::__promoted<_T>>
inline _R __shfl_down_sync(unsigned mask, _T value, unsigned delta, int width = warpSize) {
  unsigned lane = __gg::__lane(), source = lane + delta % GG_WARP;
  return __gg::__shuffle<_R>(mask, value, source, source <= (lane | (width - 1)));
}
template <class _T, class _R = __gg::__promoted<_T>>
inline _R __shfl_xor_sync(unsigned mask, _T value, int flip, int width = warpSize) {
  unsigned lane = __gg::__lane(), source = (lane ^ flip) % GG_WARP;
  return __gg::__shuffle<_R>(mask, value, source, source <= (lane | (width - 1)));
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return __gg::__warp_sync(mask, vote != 0).matching(1);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class _T> inline unsigned __match_any_sync(unsigned mask, _T value) {
  __gg::__warp_sync sync(mask, value);
  return sync.matching(sync.warp->values[sync.lane]);
}
template <class _T> inline unsigned __match_all_sync(unsigned mask, _T value, int *same) {
  __gg::__warp_sync sync(mask, value);
  *same = sync.matching(sync.warp->values[sync.lane]) == sync.lanes;
  return *same ? sync.lanes : 0;
}
inline int __uni_sync(unsigned mask, int vote) {
  int same;
  __match_all_sync(mask, vote != 0, &same);
  return same;
}

#define __GG_REDUCE(name, result)                                                                  \
  template <class _T, class _R = __gg::__promoted<_T>> inline _R name(unsigned mask, _T value) {   \
    return __gg::__reduce<_R>(mask, value, [](_R a, _R b) { return result; });                     \
  }
__GG_REDUCE(__reduce_add_sync, a + b)
__GG_REDUCE(__reduce_min_sync, a < b ? a : b)
__GG_REDUCE(__reduce_max_sync, a > b ? a : b)
__GG_REDUCE(__reduce_and_sync, a & b)
__GG_REDUCE(__reduce_or_sync, a | b)
__GG_REDUCE(__reduce_xor_sync, a ^ b)

inline void __nanosleep(unsigned nanoseconds) {
  for (long long end = clock64() + (nanoseconds < 1000000 ? nanoseconds : 1000000);;) {
    __gg::__yield();
    if (clock64() >= end) break;
  }
}
