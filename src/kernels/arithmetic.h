// The arithmetic of formulas. It comes after elements.h.
//
// NVRTC assumes that signed integers never overflow, and has no option to say otherwise. So
// core/map/wrapping.c sends a formula's operators through those below, which work out signed
// integers as unsigned ones. Every result has the type that C gives it.
#define GG_CONSTANT __device__ __forceinline__ constexpr

template <class T> struct gg_ring { static constexpr bool wraps = false; };
template <class Unsigned> struct gg_ring_of {
  static constexpr bool wraps = true;
  typedef Unsigned type;
};
template <> struct gg_ring<int> : gg_ring_of<unsigned> {};
template <> struct gg_ring<long> : gg_ring_of<unsigned long> {};
template <> struct gg_ring<long long> : gg_ring_of<unsigned long long> {};

template <class T> GG_CONSTANT auto gg_negate(T x) {
  typedef decltype(-x) R;
  if constexpr (gg_ring<R>::wraps) return R(0 - typename gg_ring<R>::type(x));
  else return -x;
}

// `a * b` is written `a * gg_wrap() * b`, which keeps its precedence. `a *= b` is written
// `a *= gg_wrap() = b`.
template <class T> struct gg_held { T value; };
struct gg_wrap {
  template <class T> GG_CONSTANT gg_held<T> operator=(T b) const { return {b}; }
};

// A difference of pointers has a signed type, but is no arithmetic on integers.
template <class T> constexpr bool gg_is_pointer = false;
template <class T> constexpr bool gg_is_pointer<T *> = true;

#define GG_OPERATOR(op, wrapped)                                                                   \
  template <class A> GG_CONSTANT gg_held<A> operator op(A a, gg_wrap) { return {a}; }              \
  template <class A, class B> GG_CONSTANT auto operator op(gg_held<A> held, B b) {                 \
    A a = held.value;                                                                              \
    typedef decltype(a op b) R;                                                                    \
    if constexpr (gg_ring<R>::wraps && !gg_is_pointer<A>) {                                        \
      typedef typename gg_ring<R>::type U;                                                         \
      return R(wrapped);                                                                           \
    } else {                                                                                       \
      return a op b;                                                                               \
    }                                                                                              \
  }                                                                                                \
  template <class A, class B> GG_CONSTANT A &operator op##=(A &a, gg_held<B> b) {                  \
    a = a op gg_wrap() op b.value;                                                                 \
    return a;                                                                                      \
  }
GG_OPERATOR(+, U(a) + U(b))
GG_OPERATOR(-, U(a) - U(b))
GG_OPERATOR(*, U(a) * U(b))
GG_OPERATOR(/, R(b) == -1 ? 0 - U(a) : U(a / b))
GG_OPERATOR(%, R(b) == -1 ? U(0) : U(a % b))

// `++a` is written `++gg_step(a)`.
template <class T> struct gg_stepper {
  T &x;
  GG_CONSTANT T &operator++() { return x += gg_wrap() = 1; }
  GG_CONSTANT T &operator--() { return x -= gg_wrap() = 1; }
  GG_CONSTANT auto operator++(int) {
    auto old = x;
    return ++*this, old;
  }
  GG_CONSTANT auto operator--(int) {
    auto old = x;
    return --*this, old;
  }
};
template <class T> GG_CONSTANT gg_stepper<T> gg_step(T &x) { return {x}; }

// A GPU's pow can miss a power that has an exact answer, so those are found by multiplying.
template <class T> GG_INLINE T gg_power(T base, T exponent) {
  if (exponent == 2) return base * base;
  bool exact = exponent == floor(exponent) && fabs(exponent) < 2048;
  T power = 1, square = base;
  for (int n = exact ? int(fabs(exponent)) : 0; n && exact; n /= 2) {
    if (n % 2) exact = fma(power, square, -(power * square)) == 0, power *= square;
    if (n > 1) exact &= fma(square, square, -(square * square)) == 0, square *= square;
  }
  // Near underflow, fma cannot show what a product lost.
  if (!exact || fabs(power) < T(sizeof(T) == 4 ? 0x1p-100 : 0x1p-960)) return pow(base, exponent);
  return exponent < 0 ? 1 / power : power;
}

// Formulas are in this namespace, where these hide CUDA's overloads for a few pairs of types.
namespace gg_formulas {

template <class A, class B> GG_INLINE auto min(A a, B b) {
  typedef decltype(a + b) R;
  return ::min(R(a), R(b));
}

template <class A, class B> GG_INLINE auto max(A a, B b) {
  typedef decltype(a + b) R;
  return ::max(R(a), R(b));
}

// ptxas takes the result of its abs instruction for never negative, though the least integer's is.
// So this multiplies by a sign whose origin the compiler cannot see.
template <class T> GG_INLINE auto abs(T x) {
  if constexpr (gg_is_whole<decltype(+x)>) {
    int sign = x > 0 ? 1 : -1;
    gg_hide(sign);
    return x * gg_wrap() * (T(-1) < 0 ? sign : 1);
  } else {
    return fabs(+x);
  }
}

template <class A, class B> GG_INLINE auto pow(A a, B b) {
  constexpr bool narrow = !gg_is_whole<decltype(+a)> && sizeof a <= 4 && sizeof b <= 4;
  return gg_power<typename gg_if<narrow, float, double>::type>(a, b);
}

} // namespace gg_formulas
