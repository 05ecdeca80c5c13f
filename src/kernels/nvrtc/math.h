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
// As in C++, an integer counts as a double. NVRTC alone finds such a call ambiguous.
template <class _T, class = decltype(_T() % 1)> using __gg_for_integer = double;
#define __GG_INTEGERS(name)                                                                        \
  template <class _T> __gg_for_integer<_T> name(_T __x) { return name((double)__x); }
// clang-format off
__GG_INTEGERS(sqrt) __GG_INTEGERS(cbrt) __GG_INTEGERS(exp) __GG_INTEGERS(exp2)
__GG_INTEGERS(log) __GG_INTEGERS(log2) __GG_INTEGERS(log10) __GG_INTEGERS(sin)
__GG_INTEGERS(cos) __GG_INTEGERS(fabs) __GG_INTEGERS(floor) __GG_INTEGERS(ceil)
#undef __GG_INTEGERS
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
__GG_BOTH(modf) __GG_BOTH(scalbn)
#undef __GG_BOTH
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;
// clang-format on
} // namespace std

#endif
