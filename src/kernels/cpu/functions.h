// The math library: the C library's functions, their C++ overloads, and those that only CUDA has.
namespace __gg {
// The type in which mixed or integer arguments are taken; nothing for other types.
template <class _T, bool = __compound<_T>> struct __number {};
template <class _T> struct __number<_T, false> { typedef double type; };
template <class _A, class _B = _A> using __wide = decltype(typename __number<_A>::type() + typename __number<_B>::type());
} // namespace __gg

#define __GG_UNARY(name)                                                                           \
  extern "C" double name(double) noexcept;                                                         \
  extern "C" float name##f(float) noexcept;                                                        \
  inline float name(float x) { return name##f(x); }                                                \
  template <class _T> inline __gg::__wide<_T> name(_T x) { return name(double(x)); }
#define __GG_BINARY(name)                                                                          \
  extern "C" double name(double, double) noexcept;                                                 \
  extern "C" float name##f(float, float) noexcept;                                                 \
  inline float name(float x, float y) { return name##f(x, y); }                                    \
  template <class _A, class _B> inline __gg::__wide<_A, _B> name(_A x, _B y) {                     \
    return name(double(x), double(y));                                                             \
  }
#define __GG_UNARY_NAMES(X)                                                                        \
  X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(ceil) X(cos) X(cosh) X(erf) X(erfc) \
  X(exp) X(exp2) X(expm1) X(fabs) X(floor) X(lgamma) X(log) X(log10) X(log1p) X(log2) X(logb)      \
  X(nearbyint) X(rint) X(round) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(tgamma) X(trunc)
#define __GG_BINARY_NAMES(X)                                                                       \
  X(atan2) X(copysign) X(fdim) X(fmax) X(fmin) X(fmod) X(hypot) X(nextafter) X(pow) X(remainder)
__GG_UNARY_NAMES(__GG_UNARY)
__GG_BINARY_NAMES(__GG_BINARY)
__GG_UNARY(exp10) __GG_UNARY(j0) __GG_UNARY(j1) __GG_UNARY(y0) __GG_UNARY(y1)
inline float pow(float x, int n) { return powf(x, float(n)); }

// These have other types among their parameters or results; F stands for float or double.
#define __GG_MIXED(X, F)                                                                           \
  X(F, fma, (F x, F y, F z), (x, y, z))                                                            \
  X(F, frexp, (F x, int *exponent), (x, exponent))                                                 \
  X(F, ldexp, (F x, int exponent), (x, exponent))                                                  \
  X(F, scalbn, (F x, int exponent), (x, exponent))                                                 \
  X(F, scalbln, (F x, long exponent), (x, exponent))                                               \
  X(F, modf, (F x, F *whole), (x, whole))                                                          \
  X(F, remquo, (F x, F y, int *quotient), (x, y, quotient))                                        \
  X(F, jn, (int n, F x), (n, x))                                                                   \
  X(F, yn, (int n, F x), (n, x))                                                                   \
  X(int, ilogb, (F x), (x))                                                                        \
  X(long, lrint, (F x), (x))                                                                       \
  X(long, lround, (F x), (x))                                                                      \
  X(long long, llrint, (F x), (x))                                                                 \
  X(long long, llround, (F x), (x))                                                                \
  X(void, sincos, (F x, F *sine, F *cosine), (x, sine, cosine))
#define __GG_DOUBLE(R, name, parameters, arguments) extern "C" R name parameters noexcept;
#define __GG_FLOAT(R, name, parameters, arguments)                                                 \
  extern "C" R name##f parameters noexcept;                                                        \
  inline R name parameters { return name##f arguments; }
__GG_MIXED(__GG_DOUBLE, double)
__GG_MIXED(__GG_FLOAT, float)
extern "C" double nan(const char *) noexcept;
extern "C" float nanf(const char *) noexcept;

#define __GG_CLASSIFY(name)                                                                        \
  inline bool name(float x) { return __builtin_##name(x); }                                        \
  inline bool name(double x) { return __builtin_##name(x); }
__GG_CLASSIFY(isnan) __GG_CLASSIFY(isinf) __GG_CLASSIFY(isfinite) __GG_CLASSIFY(signbit)

extern "C" int abs(int) noexcept;
extern "C" long labs(long) noexcept;
extern "C" long long llabs(long long) noexcept;
inline long abs(long x) { return labs(x); }
inline long long abs(long long x) { return llabs(x); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }

#define __GG_EXTREMES(R, A, B)                                                                     \
  inline R min(A a, B b) { return (R)a < (R)b ? (R)a : (R)b; }                                     \
  inline R max(A a, B b) { return (R)a > (R)b ? (R)a : (R)b; }
#define __GG_INTEGER_EXTREMES(T)                                                                   \
  __GG_EXTREMES(T, T, T)                                                                           \
  __GG_EXTREMES(unsigned T, unsigned T, unsigned T)                                                \
  __GG_EXTREMES(unsigned T, T, unsigned T)                                                         \
  __GG_EXTREMES(unsigned T, unsigned T, T)
#define __GG_REAL_EXTREMES(R, A, B)                                                                \
  inline R min(A a, B b) { return a < b || b != b ? a : b; }                                       \
  inline R max(A a, B b) { return a > b || b != b ? a : b; }
__GG_INTEGER_EXTREMES(int) __GG_INTEGER_EXTREMES(long) __GG_INTEGER_EXTREMES(long long)
__GG_REAL_EXTREMES(float, float, float) __GG_REAL_EXTREMES(double, double, double)
__GG_REAL_EXTREMES(double, float, double) __GG_REAL_EXTREMES(double, double, float)
#define __GG_NAMED_EXTREMES(prefix, T)                                                             \
  inline T prefix##min(T a, T b) { return min(a, b); }                                             \
  inline T prefix##max(T a, T b) { return max(a, b); }
__GG_NAMED_EXTREMES(u, unsigned) __GG_NAMED_EXTREMES(ll, long long)
__GG_NAMED_EXTREMES(ull, unsigned long long)

namespace __gg {

constexpr double __pi = 3.14159265358979323846, __root_2 = 1.41421356237309504880;
constexpr double __root_pi = 1.77245385090551602730;

// The argument is reduced exactly, so that whole and half turns give exact results.
inline double __sin_pi(double x) {
  double r = remainder(x, 2.0);
  return sin(__pi * (fabs(r) > 0.5 ? copysign(1.0, r) - r : r));
}
inline double __cos_pi(double x) {
  double r = fabs(remainder(x, 2.0));
  return r < 0.25 ? cos(__pi * r) : sin(__pi * (0.5 - r));
}

inline double __scaled_erfc(double x) {
  if (x < 5) return exp(x * x) * erfc(x);
  double fraction = x;
  for (int n = 40; n > 0; n--) fraction = x + 0.5 * n / fraction;
  return 1 / (fraction * __root_pi);
}

// Newton's method on log erfc, which is concave, so it converges from any start.
inline double __inverse_erfc(double y) {
  if (y > 1) return -__inverse_erfc(2 - y);
  if (y == 0 || y == 1) return y ? 0 : __builtin_inf();
  double x = sqrt(-log(y));
  for (int pass = 0; pass < 8; pass++) {
    double scaled = __scaled_erfc(x);
    x += (log(scaled) - x * x - log(y)) * scaled * __root_pi / 2;
  }
  return x;
}
inline double __inverse_erf(double y) {
  if (!(fabs(y) < 0.5)) return copysign(__inverse_erfc(1 - fabs(y)), y);
  double x = y;
  for (int pass = 0; pass < 6; pass++) x -= (erf(x) - y) * exp(x * x) * __root_pi / 2;
  return x;
}

inline double __bessel_i(int order, double x) {
  double term = order ? x / 2 : 1, sum = term;
  for (int k = 1; fabs(term) > 1e-17 * fabs(sum); k++) sum += term *= x * x / (4.0 * k * (k + order));
  return sum;
}

template <class _F> inline double __length(int count, const _F *parts) {
  double length = 0;
  for (int i = 0; i < count; i++) length = hypot(length, double(parts[i]));
  return length;
}

} // namespace __gg

#define __GG_EXTRA(name, result)                                                                   \
  inline double name(double x) { return result; }                                                  \
  inline float name##f(float x) { return float(name(double(x))); }                                 \
  inline float name(float x) { return name##f(x); }
__GG_EXTRA(rsqrt, 1 / sqrt(x))
__GG_EXTRA(rcbrt, 1 / cbrt(x))
__GG_EXTRA(sinpi, __gg::__sin_pi(x))
__GG_EXTRA(cospi, __gg::__cos_pi(x))
__GG_EXTRA(erfcx, __gg::__scaled_erfc(x))
__GG_EXTRA(erfinv, __gg::__inverse_erf(x))
__GG_EXTRA(erfcinv, __gg::__inverse_erfc(x))
__GG_EXTRA(normcdf, erfc(-x / __gg::__root_2) / 2)
__GG_EXTRA(normcdfinv, -__gg::__root_2 * __gg::__inverse_erfc(2 * x))
__GG_EXTRA(cyl_bessel_i0, __gg::__bessel_i(0, x))
__GG_EXTRA(cyl_bessel_i1, __gg::__bessel_i(1, x))

#define __GG_GEOMETRY(F, f)                                                                        \
  inline void sincospi##f(F x, F *sine, F *cosine) { *sine = sinpi(x), *cosine = cospi(x); }       \
  inline F rhypot##f(F x, F y) { return 1 / hypot(x, y); }                                         \
  inline F norm##f(int count, const F *parts) { return __gg::__length(count, parts); }             \
  inline F rnorm##f(int count, const F *parts) { return 1 / __gg::__length(count, parts); }        \
  inline F norm3d##f(F x, F y, F z) { return hypot(hypot(double(x), y), z); }                      \
  inline F norm4d##f(F x, F y, F z, F w) { return hypot(norm3d(x, y, z), w); }                     \
  inline F rnorm3d##f(F x, F y, F z) { return 1 / norm3d(x, y, z); }                               \
  inline F rnorm4d##f(F x, F y, F z, F w) { return 1 / norm4d(x, y, z, w); }
__GG_GEOMETRY(double, )
__GG_GEOMETRY(float, f)
inline void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
inline float fdividef(float x, float y) { return x / y; }
