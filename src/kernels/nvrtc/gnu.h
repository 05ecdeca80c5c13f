// The words of GNU C++ that nvcc takes in device code, and NVRTC lacks. Its syntax is rewritten by
// src/backend/cuda/nvrtc/gnu.c.
#ifndef __GG_GNU_H
#define __GG_GNU_H

template <class _T> struct __gg_referent { typedef _T __type; };
template <class _T> struct __gg_referent<_T &> : __gg_referent<_T> {};
template <class _T> struct __gg_referent<_T &&> : __gg_referent<_T> {};
template <class _T> using __gg_typeof = typename __gg_referent<_T>::__type;
#define typeof(...) __gg_typeof<decltype(__VA_ARGS__)>
#define __typeof typeof
#define __typeof__ typeof

#define __asm__ asm
#define __signed__ signed
#define __null 0L

// These may be asked for a constant, where a device's instruction cannot run.
constexpr int __gg_popcount(unsigned long long __x) {
  if (!__builtin_is_constant_evaluated()) return __popcll(__x);
  return __x ? (int)(__x & 1) + __gg_popcount(__x >> 1) : 0;
}
constexpr int __gg_clz(unsigned long long __x) {
  if (!__builtin_is_constant_evaluated()) return __clzll(__x);
  return __x ? __gg_clz(__x >> 1) - 1 : 64;
}
// They are templates so that a source's own versions win.
#define __GG_BIT(name, _T, ...)                                                                    \
  template <class = void> constexpr int name(_T __x) { return __VA_ARGS__; }
#define __GG_BITS(size, _T)                                                                        \
  __GG_BIT(__builtin_popcount##size, _T, __gg_popcount(__x))                                       \
  __GG_BIT(__builtin_parity##size, _T, __gg_popcount(__x) & 1)                                     \
  __GG_BIT(__builtin_clz##size, _T, __gg_clz(__x) - 64 + 8 * (int)sizeof __x)                      \
  __GG_BIT(__builtin_ffs##size, _T, 64 - __gg_clz(__x & (0 - __x)))                                \
  __GG_BIT(__builtin_ctz##size, _T, 63 - __gg_clz(__x & (0 - __x)))
__GG_BITS(, unsigned)
__GG_BITS(l, unsigned long)
__GG_BITS(ll, unsigned long long)
#undef __GG_BITS
#undef __GG_BIT

// Each takes arguments, so that __has_builtin in the toolkit's headers still sees its name.
#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000)
#define __builtin_inf() ((double)__builtin_inff())
#define __builtin_huge_valf() __builtin_bit_cast(float, 0x7f800000)
#define __builtin_huge_val() ((double)__builtin_inff())
#define __builtin_nanf(tag) __builtin_bit_cast(float, 0x7fc00000)
#define __builtin_nan(tag) ((double)__builtin_nanf(tag))
#define __builtin_fabsf(...) ::fabsf(__VA_ARGS__)
#define __builtin_fabs(...) ::fabs(__VA_ARGS__)
#define __builtin_sqrtf(...) ::sqrtf(__VA_ARGS__)
#define __builtin_sqrt(...) ::sqrt(__VA_ARGS__)
#define __builtin_memcpy(...) ::memcpy(__VA_ARGS__)
#define __builtin_memset(...) ::memset(__VA_ARGS__)
#define __builtin_trap(...) ::__trap(__VA_ARGS__)
#define __builtin_offsetof(...) offsetof(__VA_ARGS__)

#define __SCHAR_MAX__ 0x7f
#define __SHRT_MAX__ 0x7fff
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __LONG_LONG_MAX__ 0x7fffffffffffffffLL
#define __FLT_MAX__ 3.4028234663852886e+38F
#define __FLT_MIN__ 1.1754943508222875e-38F
#define __FLT_EPSILON__ 1.1920928955078125e-7F
#define __DBL_MAX__ 1.7976931348623157e+308
#define __DBL_MIN__ 2.2250738585072014e-308
#define __DBL_EPSILON__ 2.220446049250313e-16
#define __SIZE_TYPE__ unsigned long
#define __PTRDIFF_TYPE__ long

#endif
