// What <algorithm> has on least and greatest, beyond min and max of two.
#ifndef __GG_EXTREMES_H
#define __GG_EXTREMES_H

namespace std {
template <class _I> constexpr _I min_element(_I __first, _I __last) {
  _I __best = __first;
  for (; __first != __last; ++__first)
    if (*__first < *__best) __best = __first;
  return __best;
}
template <class _I> constexpr _I max_element(_I __first, _I __last) {
  _I __best = __first;
  for (; __first != __last; ++__first)
    if (*__best < *__first) __best = __first;
  return __best;
}
template <class _T> constexpr _T min(initializer_list<_T> __all) {
  return *std::min_element(__all.begin(), __all.end());
}
template <class _T> constexpr _T max(initializer_list<_T> __all) {
  return *std::max_element(__all.begin(), __all.end());
}
} // namespace std

#endif
