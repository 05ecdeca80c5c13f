// The rarer math functions take integers for doubles too. Only a source that is read by nvcc's rules
// gets these, since each overload slows a compilation.
#ifndef __GG_PROMOTIONS_H
#define __GG_PROMOTIONS_H

#define __GG_FIRST(name)                                                                           \
  template <class _T, class... _A, class = decltype(_T() % 1)> auto name(_T __x, _A... __rest) {   \
    return name((double)__x, __rest...);                                                           \
  }                                                                                                \
  namespace std {                                                                                  \
  using ::name;                                                                                    \
  }
#define __GG_MIXED_OR_INTEGER(name)                                                                \
  template <class _T, class _U, class = decltype(_T() + _U() + 0.5)>                               \
  double name(_T __x, _U __y) { return name((double)__x, (double)__y); }                           \
  namespace std {                                                                                  \
  using ::name;                                                                                    \
  }
// clang-format off
__GG_FIRST(ldexp) __GG_FIRST(lround) __GG_FIRST(llround) __GG_FIRST(isnan) __GG_FIRST(isinf)
__GG_FIRST(frexp) __GG_FIRST(isfinite) __GG_FIRST(signbit)
#ifdef __CUDACC_RTC__ // the CPU has these already
__GG_FIRST(expm1) __GG_FIRST(erfc) __GG_FIRST(asinh) __GG_FIRST(acosh) __GG_FIRST(atanh)
__GG_FIRST(nearbyint) __GG_MIXED_OR_INTEGER(copysign) __GG_MIXED_OR_INTEGER(fdim)
__GG_MIXED_OR_INTEGER(remainder) __GG_MIXED_OR_INTEGER(nextafter)
template <class _T, class = decltype(_T() % 1)> double pow(double __x, _T __n) { return pow(__x, (double)__n); }
template <class _T, class = decltype(_T() % 1)> double pow(float __x, _T __n) { return pow((double)__x, (double)__n); }
namespace std {
using ::pow;
}
#endif
// clang-format on
#undef __GG_FIRST
#undef __GG_MIXED_OR_INTEGER

#endif
