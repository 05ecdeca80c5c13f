// Fast math, arithmetic with a chosen rounding, conversions, bit tricks and cache hints.
#define __GG_FAST(name) inline float __##name(float x) { return name(x); }
__GG_FAST(expf) __GG_FAST(exp10f) __GG_FAST(logf) __GG_FAST(log2f) __GG_FAST(log10f)
__GG_FAST(sinf) __GG_FAST(cosf) __GG_FAST(tanf) __GG_FAST(tanhf)
inline float __powf(float x, float y) { return exp2f(y * log2f(x)); }
inline float __fdividef(float x, float y) { return x / y; }
inline void __sincosf(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
inline float __saturatef(float x) { return x > 0 ? x < 1 ? x : 1 : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

extern "C" int fesetround(int) noexcept;

namespace __gg {

#ifdef __x86_64__
enum __rounding { __rn = 0, __rd = 0x400, __ru = 0x800, __rz = 0xC00 };
#else
enum __rounding { __rn = 0, __ru = 0x400000, __rd = 0x800000, __rz = 0xC00000 };
#endif

// The volatile copies pin the arithmetic between the two changes of mode.
template <class _T> inline _T __pinned(_T x) {
  volatile _T copy = x;
  return copy;
}
template <__rounding __mode, class _F, class... _A> inline auto __rounded(_F compute, _A... a) {
  if constexpr (__mode == __rn) return compute(a...);
  fesetround(__mode);
  auto result = __pinned(compute(__pinned(a)...));
  fesetround(__rn);
  return result;
}

// Clamps to the range of _I. NaN gives 0 from a float to 32 bits, and otherwise the top bit alone.
template <class _I, class _F> inline _I __saturated(_F whole) {
  constexpr _I top = _I(1ull << (8 * sizeof(_I) - 1)), least = top < 0 ? top : 0, most = ~least;
  if (whole != whole) return sizeof(_I) <= 4 && sizeof(_F) == 4 ? 0 : top;
  return whole <= _F(least) ? least : whole >= _F(most) ? most : _I(whole);
}

} // namespace __gg

#define __GG_MODES(X, ...)                                                                         \
  X(rn, rint, __VA_ARGS__) X(rz, trunc, __VA_ARGS__) X(ru, ceil, __VA_ARGS__)                      \
  X(rd, floor, __VA_ARGS__)
#define __GG_LIST(...) __VA_ARGS__
#define __GG_ROUNDED(mode, to_whole, R, name, parameters, arguments, result)                       \
  template <class = void> inline R name##_##mode parameters {                                      \
    return __gg::__rounded<__gg::__##mode>([] parameters { return (R)(result); },                    \
                                           __GG_LIST arguments);                                   \
  }
#define __GG_ARITHMETIC(F, stem, fused)                                                            \
  __GG_MODES(__GG_ROUNDED, F, stem##add, (F x, F y), (x, y), x + y)                                \
  __GG_MODES(__GG_ROUNDED, F, stem##sub, (F x, F y), (x, y), x - y)                                \
  __GG_MODES(__GG_ROUNDED, F, stem##mul, (F x, F y), (x, y), x * y)                                \
  __GG_MODES(__GG_ROUNDED, F, stem##div, (F x, F y), (x, y), x / y)                                \
  __GG_MODES(__GG_ROUNDED, F, stem##rcp, (F x), (x), 1 / x)                                        \
  __GG_MODES(__GG_ROUNDED, F, stem##sqrt, (F x), (x), sqrt(x))                                     \
  __GG_MODES(__GG_ROUNDED, F, fused, (F x, F y, F z), (x, y, z), fma(x, y, z))
__GG_ARITHMETIC(float, __f, __fmaf)
__GG_ARITHMETIC(double, __d, __fma)

#define __GG_TO_WHOLE(mode, to_whole, I, name, F)                                                  \
  template <class _I = I> inline I name##_##mode(F x) { return __gg::__saturated<_I>(to_whole(x)); }
#define __GG_CONVERSIONS(F, I, stem)                                                               \
  __GG_MODES(__GG_TO_WHOLE, I, __##F##2##stem, F)                                                  \
  __GG_MODES(__GG_ROUNDED, F, __##stem##2##F, (I x), (x), x)
#define __GG_ALL_CONVERSIONS(F)                                                                    \
  __GG_CONVERSIONS(F, int, int) __GG_CONVERSIONS(F, unsigned, uint)                                \
  __GG_CONVERSIONS(F, long long, ll) __GG_CONVERSIONS(F, unsigned long long, ull)
__GG_ALL_CONVERSIONS(float)
__GG_ALL_CONVERSIONS(double)
__GG_MODES(__GG_ROUNDED, float, __double2float, (double x), (x), x)

#define __GG_REINTERPRET(To, name, From)                                                           \
  template <class _T = To> inline To name(From x) { return __gg::__bits<_T>(x); }
__GG_REINTERPRET(int, __float_as_int, float)
__GG_REINTERPRET(unsigned, __float_as_uint, float)
__GG_REINTERPRET(float, __int_as_float, int)
__GG_REINTERPRET(float, __uint_as_float, unsigned)
__GG_REINTERPRET(long long, __double_as_longlong, double)
__GG_REINTERPRET(double, __longlong_as_double, long long)

namespace __gg {
constexpr unsigned long long __join(unsigned high, unsigned low) {
  return (unsigned long long)high << 32 | low;
}
} // namespace __gg

inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(__gg::__join(high, low));
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  return __builtin_bswap64((x & 0x0F0F0F0F0F0F0F0F) << 4 | (x >> 4 & 0x0F0F0F0F0F0F0F0F));
}
inline unsigned __brev(unsigned x) { return unsigned(__brevll(x) >> 32); }

// The position of the `offset`th set bit from `base`, upwards or downwards.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0u;
  for (int step = offset < 0 ? -1 : 1; base < 32; base += step)
    if (mask >> base & 1 && (offset -= step) == 0) return base;
  return ~0u;
}

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned result = 0;
  for (int n = 0; n < 4; n++)
    result |= unsigned(__gg::__join(y, x) >> 8 * (selector >> 4 * n & 7) & 0xFF) << 8 * n;
  return result;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return unsigned(__gg::__join(high, low) << min(shift, 32u) >> 32);
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return unsigned(__gg::__join(high, low) >> min(shift, 32u));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline int __mul24(int x, int y) { return (int(x * 256u) >> 8) * (int(y * 256u) >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }
inline int __mulhi(int x, int y) { return int((long long)x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return unsigned(1ull * x * y >> 32); }
inline long long __mul64hi(long long x, long long y) { return (long long)((__int128)x * y >> 64); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned long long)((unsigned __int128)x * y >> 64);
}
inline int __hadd(int x, int y) { return int((0ll + x + y) >> 1); }
inline int __rhadd(int x, int y) { return int((1ll + x + y) >> 1); }
inline unsigned __uhadd(unsigned x, unsigned y) { return unsigned((0ull + x + y) >> 1); }
inline unsigned __urhadd(unsigned x, unsigned y) { return unsigned((1ull + x + y) >> 1); }
inline unsigned __sad(int x, int y, unsigned z) { return z + max(x, y) - min(x, y); }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + max(x, y) - min(x, y); }

namespace __gg {

// The `n`th lane of a word that is packed with lanes of type _L.
template <class _L> constexpr int __part(unsigned word, int n) { return _L(word >> 8 * sizeof(_L) * n); }

template <class _A, class _B> inline unsigned __dot(unsigned a, unsigned b, unsigned sum) {
  for (unsigned n = 0; n < 4 / sizeof(_A); n++) sum += __part<_A>(a, n) * __part<_B>(b, n);
  return sum;
}

template <class _L, class _F> inline unsigned __each_part(unsigned a, unsigned b, _F compute) {
  constexpr int bits = 8 * sizeof(_L);
  unsigned result = 0;
  for (int n = 0; n < 32 / bits; n++)
    result |= (compute(__part<_L>(a, n), __part<_L>(b, n)) & ((1u << bits) - 1)) << bits * n;
  return result;
}

} // namespace __gg

#define __GG_DOTS(T, sign, vector)                                                                 \
  inline T __dp4a(T a, T b, T sum) { return __gg::__dot<sign char, sign char>(a, b, sum); }        \
  inline T __dp4a(vector a, vector b, T sum) {                                                     \
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                    \
  }                                                                                                \
  inline T __dp2a_lo(T a, T b, T sum) { return __gg::__dot<sign short, sign char>(a, b, sum); }    \
  inline T __dp2a_hi(T a, T b, T sum) { return __dp2a_lo(a, T(b >> 16), sum); }
__GG_DOTS(int, signed, char4)
__GG_DOTS(unsigned, unsigned, uchar4)

#define __GG_PACKED_AS(name, L, result)                                                            \
  template <class _L = L> inline unsigned name(unsigned x, unsigned y) {                           \
    return __gg::__each_part<_L>(x, y, [](int a, int b) { return result; });                       \
  }
#define __GG_PACKED(name, sign, result)                                                            \
  __GG_PACKED_AS(__v##name##2, sign short, result) __GG_PACKED_AS(__v##name##4, sign char, result)
#define __GG_PACKED_EITHER(s, sign)                                                                \
  __GG_PACKED(max##s, sign, max(a, b)) __GG_PACKED(min##s, sign, min(a, b))                        \
  __GG_PACKED(absdiff##s, sign, abs(a - b))                                                        \
  __GG_PACKED(cmpgt##s, sign, -(a > b)) __GG_PACKED(cmplt##s, sign, -(a < b))                      \
  __GG_PACKED(cmpge##s, sign, -(a >= b)) __GG_PACKED(cmple##s, sign, -(a <= b))
__GG_PACKED_EITHER(s, signed)
__GG_PACKED_EITHER(u, unsigned)
__GG_PACKED(add, unsigned, a + b)
__GG_PACKED(sub, unsigned, a - b)
__GG_PACKED(addss, signed, __gg::__saturated<_L>(float(a + b)))
__GG_PACKED(subss, signed, __gg::__saturated<_L>(float(a - b)))
__GG_PACKED(addus, unsigned, __gg::__saturated<_L>(float(a + b)))
__GG_PACKED(subus, unsigned, __gg::__saturated<_L>(float(a - b)))
__GG_PACKED(avgu, unsigned, (a + b + 1) / 2)
__GG_PACKED(cmpeq, unsigned, -(a == b))
__GG_PACKED(cmpne, unsigned, -(a != b))

// Loads that bypass a GPU's caches are used to poll, so they must not be hoisted.
namespace __gg {
template <class _T> struct __same { typedef _T type; };
} // namespace __gg
#define __GG_LOAD(name, before)                                                                    \
  template <class _T> inline _T name(const _T *from) { return before, *from; }
#define __GG_STORE(name)                                                                           \
  template <class _T> inline void name(_T *to, typename __gg::__same<_T>::type value) { *to = value; }
__GG_LOAD(__ldg, void()) __GG_LOAD(__ldca, void()) __GG_LOAD(__ldcs, void()) __GG_LOAD(__ldlu, void())
__GG_LOAD(__ldcg, __threadfence_block()) __GG_LOAD(__ldcv, __threadfence_block())
__GG_STORE(__stwb) __GG_STORE(__stcg) __GG_STORE(__stcs) __GG_STORE(__stwt)
