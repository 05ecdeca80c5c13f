// The parts of <algorithm> that kernels use.
#ifndef __GG_ALGORITHM_H
#define __GG_ALGORITHM_H

namespace std {
template <class _T> constexpr const _T &min(const _T &__a, const _T &__b) {
  return __b < __a ? __b : __a;
}
template <class _T> constexpr const _T &max(const _T &__a, const _T &__b) {
  return __a < __b ? __b : __a;
}
template <class _T> constexpr const _T &clamp(const _T &__x, const _T &__low, const _T &__high) {
  return __x < __low ? __low : __high < __x ? __high : __x;
}
template <class _T> void swap(_T &__a, _T &__b) {
  _T __old = __a;
  __a = __b;
  __b = __old;
}
#ifdef __GG_AS_NVCC
template <class _T, class _Less> constexpr const _T &min(const _T &__a, const _T &__b, _Less __less) {
  return __less(__b, __a) ? __b : __a;
}
template <class _T, class _Less> constexpr const _T &max(const _T &__a, const _T &__b, _Less __less) {
  return __less(__a, __b) ? __b : __a;
}
#endif
} // namespace std

#if defined __GG_AS_NVCC && defined __CUDACC_RTC__
#include <gg_extremes.h>
#endif

#endif
