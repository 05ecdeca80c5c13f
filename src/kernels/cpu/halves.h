// The 16-bit floats, in software. cuda_fp16.h and cuda_bf16.h each include this once, with:
//   __GG_H, __GG_H2      the type and its pair
//   __GG_RAW, __GG_RAW2  the structs of their bits
//   __GG_FRACTION        the bits of its fraction
//   __GG_NAME(a, b)      a name with "half" or "bfloat16" between a and b
//   __GG_PAIR(a, b)      likewise, with "half2" or "bfloat162"
//   __GG_DOUBLED         the function that makes a pair of one value
// Arithmetic is done in double, which is wide enough for rounding twice to be harmless.
#ifndef __GG_HALVES_H
#define __GG_HALVES_H
#include "../convert.h"

namespace __gg {

template <int __fraction> struct __format {
  static constexpr int bias = (1 << (14 - __fraction)) - 1;
  static constexpr unsigned infinity = 0x7FFF >> __fraction << __fraction;

  static double power(int exponent) { return __bits<double>((1023ull + exponent) << 52); }

  static float widen(unsigned bits) {
    if (__fraction == 7) return __bits<float>(bits << 16);
    unsigned size = bits & 0x7FFF, sign = bits >> 15 << 31;
    if (size >= infinity) return __bits<float>(sign | (size > infinity ? 0x7FFFFFFF : 0x7F800000));
    return __bits<float>(sign | size << 13) * 0x1p112f;
  }

  static unsigned short narrow(double x, __rounding mode = __rn) {
    if (x != x) return 0x7FFF;
    unsigned long long word = __bits<unsigned long long>(x);
    unsigned sign = unsigned(word >> 63) << 15;
    if (isinf(x)) return sign | infinity;
    bool outwards = mode == (sign ? __rd : __ru);
    int exponent = min(max(int(word >> 52 & 0x7FF) - 1023, 1 - bias), bias + 1);
    double units = min(fabs(x) * power(__fraction - exponent), 65536.0);
    unsigned whole = unsigned(units);
    double rest = units - whole;
    whole += mode == __rn ? rest > 0.5 || (rest == 0.5 && whole % 2) : outwards && rest > 0;
    unsigned size = ((exponent + bias - 1) << __fraction) + whole;
    return sign | min(size, mode == __rn || outwards ? infinity : infinity - 1);
  }
};

// A double cannot hold every 64-bit integer, and must not round one that will be rounded again.
template <class _T> double __unrounded(_T x) { return double(x); }
inline double __unrounded(long x) { return gg_odd_of_signed(x); }
inline double __unrounded(long long x) { return gg_odd_of_signed(x); }
inline double __unrounded(unsigned long x) { return gg_odd_of_unsigned(x); }
inline double __unrounded(unsigned long long x) { return gg_odd_of_unsigned(x); }

template <class _T, class = decltype(_T(0.5)), bool = __compound<_T>> struct __arithmetic {};
template <class _T> struct __arithmetic<_T, _T, false> { typedef int type; };

} // namespace __gg
#endif

struct __GG_RAW { unsigned short x; };
struct alignas(4) __GG_RAW2 { unsigned short x, y; };

struct __GG_H {
  typedef __gg::__format<__GG_FRACTION> __format;
  unsigned short __x;

  __GG_H() = default;
  constexpr __GG_H(__GG_RAW raw) : __x(raw.x) {}
  template <class _T, typename __gg::__arithmetic<_T>::type = 0>
  __GG_H(_T x, __gg::__rounding mode = __gg::__rn) : __x(__format::narrow(__gg::__unrounded(x), mode)) {}

  // Volatile values are read and written by way of their bits.
  __GG_H &operator=(__GG_RAW raw) { return __x = raw.x, *this; }
  void operator=(__GG_RAW raw) volatile { __x = raw.x; }
  operator __GG_RAW() const { return {__x}; }
  operator __GG_RAW() const volatile { return {__x}; }

  operator float() const { return __format::widen(__x); }
  // Integers saturate, and can only be asked for by a cast.
  template <class _I, typename __gg::__arithmetic<_I>::type = 0, class = decltype(_I() % 1)>
  explicit operator _I() const {
    return __gg::__saturated<_I>(truncf(__format::widen(__x)));
  }
  explicit operator bool() const { return __x & 0x7FFF; }
};

struct alignas(4) __GG_H2 {
  __GG_H x, y;
  __GG_H2() = default;
  constexpr __GG_H2(const __GG_H &x, const __GG_H &y) : x(x), y(y) {}
  constexpr __GG_H2(__GG_RAW2 raw) : x(__GG_RAW{raw.x}), y(__GG_RAW{raw.y}) {}
  operator __GG_RAW2() const { return {x.__x, y.__x}; }
};

#define __GG_EXACT(h) double(float(h))

// --- Conversions ---

inline float __GG_NAME(__, 2float)(__GG_H h) { return h; }
inline __GG_H __GG_NAME(__float2, )(float x) { return x; }
inline __GG_H __GG_NAME(__double2, )(double x) { return x; }
inline short __GG_NAME(__, _as_short)(__GG_H h) { return h.__x; }
inline unsigned short __GG_NAME(__, _as_ushort)(__GG_H h) { return h.__x; }
inline __GG_H __GG_NAME(__short_as_, )(short x) { return __gg::__bits<__GG_H>(x); }
inline __GG_H __GG_NAME(__ushort_as_, )(unsigned short x) { return __gg::__bits<__GG_H>(x); }

#define __GG_FROM(mode, to_whole, T, stem)                                                         \
  inline __GG_H __GG_NAME(__##stem##2, _##mode)(T x) { return {x, __gg::__##mode}; }
#define __GG_TO(mode, to_whole, I, stem)                                                           \
  template <class _I = I> inline I __GG_NAME(__, 2##stem##_##mode)(__GG_H h) {                     \
    return __gg::__saturated<_I>(to_whole(float(h)));                                              \
  }
#define __GG_BOTH_WAYS(I, stem) __GG_MODES(__GG_FROM, I, stem) __GG_MODES(__GG_TO, I, stem)
__GG_MODES(__GG_FROM, float, float)
__GG_BOTH_WAYS(short, short) __GG_BOTH_WAYS(unsigned short, ushort)
__GG_BOTH_WAYS(int, int) __GG_BOTH_WAYS(unsigned, uint)
__GG_BOTH_WAYS(long long, ll) __GG_BOTH_WAYS(unsigned long long, ull)

inline __GG_H2 __GG_PAIR(make_, )(__GG_H x, __GG_H y) { return {x, y}; }
inline __GG_H2 __GG_PAIR(__halves2, )(__GG_H x, __GG_H y) { return {x, y}; }
inline __GG_H2 __GG_PAIR(__floats2, _rn)(float x, float y) { return {x, y}; }
inline __GG_H2 __GG_PAIR(__float22, _rn)(float2 v) { return {v.x, v.y}; }
inline __GG_H2 __GG_PAIR(__float2, _rn)(float x) { return {x, x}; }
inline __GG_H2 __GG_DOUBLED(__GG_H h) { return {h, h}; }
inline float2 __GG_PAIR(__, 2float2)(__GG_H2 v) { return {v.x, v.y}; }
inline float __low2float(__GG_H2 v) { return v.x; }
inline float __high2float(__GG_H2 v) { return v.y; }
inline __GG_H __GG_NAME(__low2, )(__GG_H2 v) { return v.x; }
inline __GG_H __GG_NAME(__high2, )(__GG_H2 v) { return v.y; }
inline __GG_H2 __GG_PAIR(__low2, )(__GG_H2 v) { return {v.x, v.x}; }
inline __GG_H2 __GG_PAIR(__high2, )(__GG_H2 v) { return {v.y, v.y}; }
inline __GG_H2 __GG_PAIR(__lows2, )(__GG_H2 a, __GG_H2 b) { return {a.x, b.x}; }
inline __GG_H2 __GG_PAIR(__highs2, )(__GG_H2 a, __GG_H2 b) { return {a.y, b.y}; }
inline __GG_H2 __lowhigh2highlow(__GG_H2 v) { return {v.y, v.x}; }

// --- Arithmetic: `one` takes single values, and `two` takes pairs ---

#define __GG_OF_1(one, two, result)                                                                \
  inline __GG_H one(__GG_H h) {                                                                    \
    double x = __GG_EXACT(h);                                                                      \
    return result;                                                                                 \
  }                                                                                                \
  inline __GG_H2 two(__GG_H2 v) { return {one(v.x), one(v.y)}; }
#define __GG_OF_2(one, two, result)                                                                \
  inline __GG_H one(__GG_H a, __GG_H b) {                                                          \
    double x = __GG_EXACT(a), y = __GG_EXACT(b);                                                   \
    return result;                                                                                 \
  }                                                                                                \
  inline __GG_H2 two(__GG_H2 a, __GG_H2 b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define __GG_OF_3(one, two, result)                                                                \
  inline __GG_H one(__GG_H a, __GG_H b, __GG_H c) {                                                \
    double x = __GG_EXACT(a) * __GG_EXACT(b) + __GG_EXACT(c);                                      \
    return result;                                                                                 \
  }                                                                                                \
  inline __GG_H2 two(__GG_H2 a, __GG_H2 b, __GG_H2 c) {                                            \
    return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)};                                               \
  }
#define __GG_UNIT(x) min(max(x, 0.0), 1.0)
#define __GG_BASIC(name, op)                                                                       \
  __GG_OF_2(__h##name, __h##name##2, x op y)                                                       \
  __GG_OF_2(__h##name##_rn, __h##name##2_rn, x op y)                                               \
  __GG_OF_2(__h##name##_sat, __h##name##2_sat, __GG_UNIT(x op y))
#define __GG_OPERATOR(op)                                                                          \
  __GG_OF_2(operator op, operator op, x op y)                                                      \
  inline __GG_H &operator op##=(__GG_H &a, __GG_H b) { return a = a op b; }                        \
  inline __GG_H2 &operator op##=(__GG_H2 &a, __GG_H2 b) { return a = a op b; }
#define __GG_FUNCTION(name) __GG_OF_1(h##name, h2##name, name(x))

__GG_BASIC(add, +) __GG_BASIC(sub, -) __GG_BASIC(mul, *)
__GG_OF_2(__hdiv, __h2div, x / y)
__GG_OF_2(__hmin, __hmin2, min(x, y))
__GG_OF_2(__hmax, __hmax2, max(x, y))
__GG_OF_2(__hmin_nan, __hmin2_nan, x != x || y != y ? x + y : min(x, y))
__GG_OF_2(__hmax_nan, __hmax2_nan, x != x || y != y ? x + y : max(x, y))
__GG_OF_3(__hfma, __hfma2, x)
__GG_OF_3(__hfma_sat, __hfma2_sat, __GG_UNIT(x))
__GG_OF_3(__hfma_relu, __hfma2_relu, x < 0 ? 0 : x)
__GG_OF_1(__hneg, __hneg2, -x)
__GG_OF_1(__habs, __habs2, fabs(x))
__GG_OF_1(hrcp, h2rcp, 1 / x)
__GG_OF_1(operator-, operator-, -x)
__GG_OF_1(operator+, operator+, x)
__GG_OPERATOR(+) __GG_OPERATOR(-) __GG_OPERATOR(*) __GG_OPERATOR(/)
__GG_FUNCTION(sqrt) __GG_FUNCTION(rsqrt) __GG_FUNCTION(sin) __GG_FUNCTION(cos) __GG_FUNCTION(tanh)
__GG_FUNCTION(exp) __GG_FUNCTION(exp2) __GG_FUNCTION(exp10)
__GG_FUNCTION(log) __GG_FUNCTION(log2) __GG_FUNCTION(log10)
__GG_FUNCTION(ceil) __GG_FUNCTION(floor) __GG_FUNCTION(trunc) __GG_FUNCTION(rint)

inline __GG_H &operator++(__GG_H &h) { return h += 1; }
inline __GG_H &operator--(__GG_H &h) { return h -= 1; }
inline __GG_H operator++(__GG_H &h, int) { __GG_H old = h; return ++h, old; }
inline __GG_H operator--(__GG_H &h, int) { __GG_H old = h; return --h, old; }

// --- Comparisons: a name that ends in u is also true of NaN ---

inline bool __hisnan(__GG_H h) { return isnan(float(h)); }
inline __GG_H2 __hisnan2(__GG_H2 v) { return {__hisnan(v.x), __hisnan(v.y)}; }
inline int __hisinf(__GG_H h) { return isinf(float(h)) ? h.__x >> 15 ? -1 : 1 : 0; }

#define __GG_TEST(name, op, if_nan)                                                                \
  inline bool __h##name(__GG_H a, __GG_H b) {                                                      \
    return __hisnan(a) || __hisnan(b) ? if_nan : float(a) op float(b);                             \
  }                                                                                                \
  inline __GG_H2 __h##name##2(__GG_H2 a, __GG_H2 b) {                                              \
    return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                             \
  }                                                                                                \
  inline bool __hb##name##2(__GG_H2 a, __GG_H2 b) {                                                \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                             \
  }
#define __GG_COMPARE(name, op, like)                                                               \
  __GG_TEST(name, op, false) __GG_TEST(name##u, op, true)                                          \
  inline bool operator op(__GG_H a, __GG_H b) { return __h##like(a, b); }                          \
  inline bool operator op(__GG_H2 a, __GG_H2 b) { return __hb##like##2(a, b); }
__GG_COMPARE(eq, ==, eq) __GG_COMPARE(ne, !=, neu) __GG_COMPARE(lt, <, lt)
__GG_COMPARE(le, <=, le) __GG_COMPARE(gt, >, gt) __GG_COMPARE(ge, >=, ge)

inline __GG_H atomicAdd(__GG_H *address, __GG_H value) {
  return __gg::__bits<__GG_H>(__gg::__update(
      &address->__x, [=](unsigned short old) { return (__gg::__bits<__GG_H>(old) + value).__x; }));
}
inline __GG_H2 atomicAdd(__GG_H2 *address, __GG_H2 v) {
  return {atomicAdd(&address->x, v.x), atomicAdd(&address->y, v.y)};
}

#undef __GG_H
#undef __GG_H2
#undef __GG_RAW
#undef __GG_RAW2
#undef __GG_DOUBLED
#undef __GG_FRACTION
#undef __GG_NAME
#undef __GG_PAIR
