// Complex numbers in formulas. It comes after arithmetic.h, and only in kernels that have any.
//
// Arithmetic is NumPy's. The functions have the branch cuts and special values of the C standard's
// annex G. The inverse ones follow Kahan, "Branch cuts for complex elementary functions" (1987).

template <class T> struct gg_bool_only {};
template <> struct gg_bool_only<bool> { typedef void type; };

// Names a type only for real numbers, which keeps out what arithmetic.h passes to its operators.
template <class T> using gg_real_only = decltype(gg_any<T>() < 0.5f);

// The host packs numbers 8 bytes apart.
template <class T> struct alignas(8) gg_complex {
  T re, im;

  gg_complex() = default;
  GG_INLINE gg_complex(T re, T im) : re(re), im(im) {}
  template <class R, class = gg_real_only<R>> GG_INLINE gg_complex(R x) : re(x), im(0) {}
  template <class U> GG_INLINE gg_complex(gg_complex<U> z) : re(z.re), im(z.im) {}

  // It becomes no other real type, which would silently lose a part.
  template <class B, class = typename gg_bool_only<B>::type> GG_INLINE operator B() const {
    return re != 0 || im != 0;
  }

  GG_INLINE T real() const { return re; }
  GG_INLINE T imag() const { return im; }
  GG_INLINE gg_complex operator+() const { return *this; }
  GG_INLINE gg_complex operator-() const { return {-re, -im}; }
};

typedef gg_complex<float> gg_complex64;
typedef gg_complex<double> gg_complex128;

template <class A, class B> GG_INLINE auto complex(A re, B im) {
  return gg_complex<decltype(re + im + 0.0f)>(re, im);
}

template <class T> GG_INLINE void gg_settle(gg_complex<T> &z) { gg_settle(z.re), gg_settle(z.im); }

// --- Arithmetic. The parts have the type that C would give them. ---

#define GG_PAIR(f) template <class A, class B> GG_INLINE auto f(gg_complex<A> a, gg_complex<B> b)
#define GG_REAL_RIGHT(f)                                                                           \
  template <class A, class B, class = gg_real_only<B>> GG_INLINE auto f(gg_complex<A> a, B b)
#define GG_REAL_LEFT(f)                                                                            \
  template <class A, class B, class = gg_real_only<A>> GG_INLINE auto f(A a, gg_complex<B> b)

GG_PAIR(operator+) { return complex(a.re + b.re, a.im + b.im); }
GG_REAL_RIGHT(operator+) { return complex(a.re + b, a.im); }
GG_REAL_LEFT(operator+) { return b + a; }

GG_PAIR(operator-) { return complex(a.re - b.re, a.im - b.im); }
GG_REAL_RIGHT(operator-) { return complex(a.re - b, a.im); }
GG_REAL_LEFT(operator-) { return complex(a - b.re, -b.im); }

GG_PAIR(operator*) { return complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re); }
GG_REAL_RIGHT(operator*) { return complex(a.re * b, a.im * b); }
GG_REAL_LEFT(operator*) { return b * a; }

// Smith's method, which squares nothing and so does not overflow early.
GG_PAIR(operator/) {
  typedef decltype(a.re * b.re) T;
  T c = b.re, d = b.im;
  if (c == 0 && d == 0) return complex(a.re / fabs(c), a.im / fabs(c));
  if (fabs(c) >= fabs(d)) {
    T ratio = d / c, size = c + d * ratio;
    return complex((a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size);
  }
  T ratio = c / d, size = d + c * ratio;
  return complex((a.re * ratio + a.im) / size, (a.im * ratio - a.re) / size);
}
GG_REAL_RIGHT(operator/) { return complex(a.re / b, a.im / b); }
GG_REAL_LEFT(operator/) { return complex(a, B(0)) / b; }

GG_PAIR(operator==) { return a.re == b.re && a.im == b.im; }
GG_REAL_RIGHT(operator==) { return a.re == b && a.im == 0; }
GG_REAL_LEFT(operator==) { return b == a; }

GG_PAIR(operator!=) { return !(a == b); }
GG_REAL_RIGHT(operator!=) { return !(a == b); }
GG_REAL_LEFT(operator!=) { return !(a == b); }

// --- Parts ---

template <class T> GG_INLINE T real(gg_complex<T> z) { return z.re; }
template <class T> GG_INLINE T imag(gg_complex<T> z) { return z.im; }
template <class T> GG_INLINE T norm(gg_complex<T> z) { return z.re * z.re + z.im * z.im; }
template <class T> GG_INLINE T abs(gg_complex<T> z) { return hypot(z.re, z.im); }
template <class T> GG_INLINE T arg(gg_complex<T> z) { return atan2(z.im, z.re); }
template <class T> GG_INLINE bool isnan(gg_complex<T> z) { return isnan(z.re) || isnan(z.im); }
template <class T> GG_INLINE bool isinf(gg_complex<T> z) { return isinf(z.re) || isinf(z.im); }
template <class T> GG_INLINE bool isfinite(gg_complex<T> z) { return !isnan(z) && !isinf(z); }

#define GG_FUNCTION(f) template <class T> GG_INLINE gg_complex<T> f(gg_complex<T> z)

GG_FUNCTION(conj) { return {z.re, -z.im}; }
GG_FUNCTION(rint) { return {rint(z.re), rint(z.im)}; }
GG_FUNCTION(gg_times_i) { return {-z.im, z.re}; }
GG_FUNCTION(gg_over_i) { return {z.im, -z.re}; }

// Squares overflow for a huge number, and lose digits for a tiny one.
template <class T> GG_INLINE bool gg_is_huge(gg_complex<T> z) {
  return fmax(fabs(z.re), fabs(z.im)) > T(sizeof(T) == 4 ? 0x1p60 : 0x1p500);
}

template <class T> GG_INLINE bool gg_is_tiny(gg_complex<T> z) {
  return fmax(fabs(z.re), fabs(z.im)) < T(sizeof(T) == 4 ? 0x1p-60 : 0x1p-500);
}

// The even power of 2 that brings a number well within range.
template <class T> GG_INLINE T gg_scale(gg_complex<T> z) {
  return gg_is_huge(z) ? T(0.25) : gg_is_tiny(z) ? T(0x1p60) : T(1);
}

GG_FUNCTION(gg_sign) {
  if (z == 0) return 0;
  z = z * gg_scale(z);
  return z / abs(z);
}

// --- Roots, powers and logarithms ---

GG_FUNCTION(sqrt) {
  if (z == 0) return {0, z.im};
  if (isinf(z.im)) return {INFINITY, z.im};
  if (isinf(z.re)) {
    T rest = isnan(z.im) ? z.im : T(0);
    if (z.re > 0) return {z.re, copysign(rest, z.im)};
    return {rest, copysign(z.re, z.im)};
  }
  T scale = gg_scale(z);
  T large = sqrt((fabs(z.re * scale) + abs(z * scale)) / 2) / sqrt(scale);
  T small = fabs(z.im) / (2 * large);
  return {z.re < 0 ? small : large, copysign(z.re < 0 ? large : small, z.im)};
}

// e^x can overflow where its product with a sine does not.
template <class T> GG_INLINE gg_complex<T> gg_times_exp(gg_complex<T> z, T x) {
  T factor = exp(x > 80 ? x / 2 : x);
  return z * factor * (x > 80 ? factor : T(1));
}

GG_FUNCTION(exp) {
  if (z.im == 0) return {exp(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) return z.re < 0 ? gg_complex<T>(0) : complex(z.re, NAN);
  return gg_times_exp(complex(cos(z.im), sin(z.im)), z.re);
}

GG_FUNCTION(expm1) {
  if (z.im == 0) return {expm1(z.re), z.im};
  if (!(fabs(z.re) < 1)) return exp(z) - 1;
  T half = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half * half, exp(z.re) * sin(z.im)};
}

GG_FUNCTION(log) {
  T scale = gg_scale(z), size = abs(z * scale);
  if (size > T(0.75) && size < T(1.5) && scale == 1) {
    T large = fmax(fabs(z.re), fabs(z.im)), small = fmin(fabs(z.re), fabs(z.im));
    return {log1p((large - 1) * (large + 1) + small * small) / 2, arg(z)};
  }
  return {log(size) - T(scale < 1 ? -2 * M_LN2 : scale > 1 ? 60 * M_LN2 : 0), arg(z)};
}

GG_FUNCTION(log1p) {
  if (!(norm(z) < T(0.25))) return log(z + 1);
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, arg(z + 1)};
}

GG_FUNCTION(log2) { return log(z) * T(M_LOG2E); }
GG_FUNCTION(log10) { return log(z) * T(M_LOG10E); }

// Small whole powers are found by multiplying, which keeps the square of i real.
GG_PAIR(pow) {
  typedef gg_complex<decltype(a.re * b.re)> C;
  C base = a, power = 1;
  if (b == 0) return power;
  if (a == 0) return b.re > 0 ? C(0) : C(NAN, NAN);
  if (b.im != 0 || b.re != floor(b.re) || fabs(b.re) >= 100) return exp(b * log(base));
  int n = int(fabs(b.re));
  for (; n % 2 == 0; n /= 2) base = base * base;
  for (power = base; n /= 2;) {
    base = base * base;
    if (n % 2) power = power * base;
  }
  return b.re < 0 ? 1 / power : power;
}
GG_REAL_RIGHT(pow) { return pow(a, complex(b, A(0))); }
GG_REAL_LEFT(pow) { return pow(complex(a, B(0)), b); }

// --- Hyperbolic functions, and the circular ones as those of iz ---

GG_FUNCTION(sinh) {
  if (z.im == 0) return {sinh(z.re), z.im};
  if ((z.re == 0 || isinf(z.re)) && !isfinite(z.im)) return {z.re, NAN};
  T c = cos(z.im), s = sin(z.im);
  if (fabs(z.re) > 80) return gg_times_exp(complex(z.re < 0 ? -c : c, s) / 2, fabs(z.re));
  return {sinh(z.re) * c, cosh(z.re) * s};
}

GG_FUNCTION(cosh) {
  if (z.im == 0) return {cosh(z.re), signbit(z.re) ? -z.im : z.im};
  if (z.re == 0 && !isfinite(z.im)) return {NAN, z.re};
  if (isinf(z.re) && !isfinite(z.im)) return {INFINITY, NAN};
  T c = cos(z.im), s = sin(z.im);
  if (fabs(z.re) > 80) return gg_times_exp(complex(c, z.re < 0 ? -s : s) / 2, fabs(z.re));
  return {cosh(z.re) * c, sinh(z.re) * s};
}

GG_FUNCTION(tanh) {
  if (z.im == 0) return {tanh(z.re), z.im};
  if (isinf(z.re) && !isfinite(z.im)) return {copysign(T(1), z.re), copysign(T(0), z.im)};
  T t = tan(z.im), secant2 = 1 + t * t;
  if (z.re == 0) return {z.re, t};
  if (fabs(z.re) > T(sizeof(T) == 4 ? 10 : 20) && !isnan(t))
    return {copysign(T(1), z.re), 4 * t / secant2 * exp(-2 * fabs(z.re))};
  T s = sinh(z.re);
  return complex(secant2 * s * sqrt(1 + s * s), t) / (1 + secant2 * s * s);
}

GG_FUNCTION(sin) { return gg_over_i(sinh(gg_times_i(z))); }
GG_FUNCTION(cos) { return cosh(gg_times_i(z)); }
GG_FUNCTION(tan) { return gg_over_i(tanh(gg_times_i(z))); }

// --- Their inverses. Far from 0, asinh and acosh are log 2z. ---

template <class T> GG_INLINE T gg_log_twice(gg_complex<T> z) {
  return log(abs(z / 2)) + T(2 * M_LN2);
}

GG_FUNCTION(asin) {
  if (gg_is_huge(z)) return {atan2(z.re, fabs(z.im)), copysign(gg_log_twice(z), z.im)};
  if (z.re == 0) return {z.re, asinh(z.im)};
  gg_complex<T> minus = sqrt(1 - z), plus = sqrt(1 + z);
  return {atan2(z.re, real(minus * plus)), asinh(imag(conj(minus) * plus))};
}

GG_FUNCTION(acos) {
  if (gg_is_huge(z)) return {atan2(fabs(z.im), z.re), copysign(gg_log_twice(z), -z.im)};
  if (z.re == 0) return {T(M_PI_2), -asinh(z.im)};
  gg_complex<T> minus = sqrt(1 - z), plus = sqrt(1 + z);
  return {2 * atan2(minus.re, plus.re), asinh(imag(conj(plus) * minus))};
}

GG_FUNCTION(atanh) {
  T x = fabs(z.re), y = z.im;
  if (isnan(x) && !isinf(y)) return {NAN, NAN};
  if (gg_is_huge(z)) {
    T half = abs(z / 2);
    return {copysign(isinf(z) ? T(0) : x / 4 / half / half, z.re),
            isnan(y) ? y : copysign(T(M_PI_2), y)};
  }
  if (x == 0) return {z.re, atan(y)};
  T re = gg_is_tiny(complex(1 - x, y)) && !isnan(z) ? (T(M_LN2) - log(fabs(y))) / 2
                                                    : log1p(4 * x / norm(complex(1 - x, y))) / 4;
  return {copysign(re, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

GG_FUNCTION(acosh) {
  gg_complex<T> angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

GG_FUNCTION(asinh) { return gg_over_i(asin(gg_times_i(z))); }
GG_FUNCTION(atan) { return gg_over_i(atanh(gg_times_i(z))); }

#undef GG_PAIR
#undef GG_REAL_RIGHT
#undef GG_REAL_LEFT
#undef GG_FUNCTION

// --- Sums and products ---

template <int Kind, class T, class Out> struct gg_reduction<Kind, gg_complex<T>, Out> {
  static_assert(Kind <= gg_prod, "complex numbers have no order");
  static constexpr bool reduces = true, indexes = false;
  typedef typename gg_if<sizeof(Out) == 16, gg_complex128, gg_complex<T>>::type type;

  type value;
  long long index;

  GG_INLINE void clear() { value = Kind == gg_prod, index = 0; }
  GG_INLINE type result() const { return value; }

  // Idle threads contribute a 1, whose imaginary 0 would turn an infinite product into NaN.
  GG_INLINE void add(type z, long long) {
    if constexpr (Kind == gg_sum) value = value + z;
    else value = value == 1 ? z : z == 1 ? value : value * z;
  }
};
