// <math.h>. NVRTC has the functions built in.
#ifndef __GG_MATH_H
#define __GG_MATH_H

#include <stddef.h>

#pragma nv_diag_suppress 47 // the toolkit's headers may spell the same macros differently

#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#ifdef __CUDACC_RTC__
// As in C++, integers count as doubles, and so does a float beside a double. NVRTC alone finds such
// calls ambiguous.
template <class _T, class = decltype(_T() % 1)> using __gg_for_integer = double;
#define __GG_ONE(name)                                                                             \
  template <class _T> __gg_for_integer<_T> name(_T __x) { return name((double)__x); }
#define __GG_TWO(name)                                                                             \
  template <class _T, class _U, class = __gg_for_integer<_U>>                                      \
  __gg_for_integer<_T> name(_T __x, _U __y) { return name((double)__x, (double)__y); }             \
  __GG_MIXED(name)
#define __GG_MIXED(name)                                                                           \
  template <class _T, class _U> typename __gg_mixed<_T, _U>::type name(_T __x, _U __y) {           \
    return name((double)__x, (double)__y);                                                         \
  }
template <class, class> struct __gg_mixed {};
template <> struct __gg_mixed<float, double> { typedef double type; };
template <> struct __gg_mixed<double, float> { typedef double type; };
// clang-format off
__GG_ONE(sqrt) __GG_ONE(cbrt) __GG_ONE(exp) __GG_ONE(exp2) __GG_ONE(log) __GG_ONE(log2)
__GG_ONE(log10) __GG_ONE(log1p) __GG_ONE(sin) __GG_ONE(cos) __GG_ONE(tan) __GG_ONE(asin)
__GG_ONE(acos) __GG_ONE(atan) __GG_ONE(sinh) __GG_ONE(cosh) __GG_ONE(tanh) __GG_ONE(erf)
__GG_ONE(lgamma) __GG_ONE(tgamma) __GG_ONE(fabs) __GG_ONE(floor) __GG_ONE(ceil) __GG_ONE(round)
__GG_ONE(trunc) __GG_ONE(rint)
__GG_TWO(atan2) __GG_TWO(fmax) __GG_TWO(fmin) __GG_TWO(fmod) __GG_TWO(hypot) __GG_MIXED(pow)
#undef __GG_ONE
#undef __GG_TWO
#undef __GG_MIXED
// clang-format on
template <class _T, class _U> __gg_for_integer<_T> pow(_T __x, _U __y) {
  return pow((double)__x, (double)__y);
}
#endif

namespace std {
#define __GG_BOTH(name)                                                                            \
  using ::name;                                                                                    \
  using ::name##f;
// clang-format off
__GG_BOTH(sqrt) __GG_BOTH(cbrt) __GG_BOTH(exp) __GG_BOTH(exp2)
__GG_BOTH(expm1) __GG_BOTH(log) __GG_BOTH(log2) __GG_BOTH(log10)
__GG_BOTH(log1p) __GG_BOTH(pow) __GG_BOTH(sin) __GG_BOTH(cos)
__GG_BOTH(tan) __GG_BOTH(asin) __GG_BOTH(acos) __GG_BOTH(atan)
__GG_BOTH(atan2) __GG_BOTH(sinh) __GG_BOTH(cosh) __GG_BOTH(tanh)
__GG_BOTH(asinh) __GG_BOTH(acosh) __GG_BOTH(atanh) __GG_BOTH(erf)
__GG_BOTH(erfc) __GG_BOTH(lgamma) __GG_BOTH(tgamma) __GG_BOTH(hypot)
__GG_BOTH(fabs) __GG_BOTH(fmin) __GG_BOTH(fmax) __GG_BOTH(fdim)
__GG_BOTH(fmod) __GG_BOTH(fma) __GG_BOTH(floor) __GG_BOTH(ceil)
__GG_BOTH(trunc) __GG_BOTH(round) __GG_BOTH(lround) __GG_BOTH(llround)
__GG_BOTH(rint) __GG_BOTH(lrint) __GG_BOTH(nearbyint) __GG_BOTH(remainder)
__GG_BOTH(copysign) __GG_BOTH(nextafter) __GG_BOTH(ldexp) __GG_BOTH(frexp)
__GG_BOTH(modf) __GG_BOTH(scalbn) __GG_BOTH(ilogb) __GG_BOTH(logb)
__GG_BOTH(llrint)
#undef __GG_BOTH
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;
using ::labs; using ::llabs;
// clang-format on
} // namespace std

#endif
