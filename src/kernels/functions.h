// What the formulas of core/array/functions.c need beyond the math library. It comes after
// arithmetic.h, and only in kernels that call something here.

// Division rounds down, as in Lua. As in NumPy, an integer divided by zero gives zero.
template <class T> GG_INLINE T gg_quotient(T a, T b) {
  if (b == 0) return 0;
  if constexpr (T(-1) < 0) return b == -1 ? gg_negate(a) : a / b - (a % b && (a < 0) != (b < 0));
  else return a / b;
}

// It has the sign of the divisor.
template <class T> GG_INLINE T gg_remainder(T a, T b) {
  if constexpr (!gg_is_whole<T>) {
    T rest = fmod(a, b);
    return rest == 0 ? copysign(T(0), b) : (rest < 0) != (b < 0) ? rest + b : rest;
  } else if constexpr (T(-1) < 0) {
    T rest = b == 0 || b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    return b == 0 ? 0 : a % b;
  }
}

// A count that is negative or too large shifts out every bit.
template <class T> GG_INLINE T gg_shift_left(T a, T count) {
  return (unsigned long long)count < 8 * sizeof a ? T((unsigned long long)a << count) : T(0);
}

template <class T> GG_INLINE T gg_shift_right(T a, T count) {
  return (unsigned long long)count < 8 * sizeof a ? T(a >> count) : T(a > 0 || a == 0 ? 0 : -1);
}

template <class T> GG_INLINE T gg_sign(T x) {
  return x > 0 ? T(1) : x == 0 ? T(0) : x != x ? x : T(-1);
}

// A NaN wins.
template <class T> GG_INLINE T gg_minimum(T a, T b) { return a < b || a != a ? a : b; }
template <class T> GG_INLINE T gg_maximum(T a, T b) { return a > b || a != a ? a : b; }

template <class T> GG_INLINE T gg_log_add_exp(T a, T b) {
  if (a == b) return a + T(M_LN2); // which spares two infinities from being subtracted
  return gg_maximum(a, b) + log1p(exp(-fabs(a - b)));
}

template <class T, class From> GG_INLINE T gg_rounded(From x) {
  T rounded;
  rounded = x;
  return rounded;
}

// The neighbours of a 16-bit float are those of its bits.
template <class T, class A, class B> GG_INLINE T gg_next_after(A from, B towards) {
  T x = gg_rounded<T>(from), y = gg_rounded<T>(towards);
  if constexpr (sizeof(T) > 2) {
    return nextafter(x, y);
  } else {
    if (x != x) return x;
    if (y != y || x == y) return y;
    x.bits = x == 0 ? (y.bits & 0x8000) | 1 : (x < y) == (x > 0) ? x.bits + 1 : x.bits - 1;
    return x;
  }
}

// Negative, zero or positive as `a` is below, at or above `b`, and NaN if it is none of those.
template <class T> GG_INLINE float gg_order(T a, T b) {
  return a < b ? -1.0f : a > b ? 1.0f : a == b ? 0.0f : NAN;
}

// The same for an element and either an integer of any type or one of Lua's numbers. Beside a
// float, a number is rounded to its precision, but not to infinity. Beside an integer nothing is
// rounded.
template <class A, class B> GG_INLINE float gg_compare(A a, B b) {
  if constexpr (!gg_is_whole<A>) {
    auto near = +gg_rounded<A>(b);
    return a == near && isinf(near) ? gg_order<double>(near, b) : gg_order(+a, near);
  } else if constexpr (!gg_is_whole<B>) {
    if (sizeof a < 8 || double(a) != b) return gg_order<double>(a, b);
    return b == (A(-1) < 0 ? 0x1p63 : 0x1p64) ? -1.0f : gg_order(a, A(b));
  } else if constexpr ((A(-1) < 0) == (B(-1) < 0)) {
    return gg_order<decltype(a + b)>(a, b);
  } else {
    if constexpr (A(-1) < 0) return a < 0 ? -1.0f : gg_order<unsigned long long>(a, b);
    else return b < 0 ? 1.0f : gg_order<unsigned long long>(a, b);
  }
}
