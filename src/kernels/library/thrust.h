// What kernels use of Thrust, whose own headers need the host's library. Most of it is libcu++
// under another name.
#ifndef __GG_THRUST_H
#define __GG_THRUST_H

#include <cuda/std/functional>
#include <cuda/std/tuple>
#include <cuda/std/utility>

namespace __gg_thrust {
// clang-format off
using cuda::std::pair; using cuda::std::make_pair; using cuda::std::swap;
using cuda::std::tuple; using cuda::std::make_tuple; using cuda::std::tie; using cuda::std::get;
using cuda::std::tuple_element; using cuda::std::tuple_size;
using cuda::std::plus; using cuda::std::minus; using cuda::std::multiplies;
using cuda::std::divides; using cuda::std::modulus; using cuda::std::negate;
using cuda::std::equal_to; using cuda::std::not_equal_to; using cuda::std::less;
using cuda::std::less_equal; using cuda::std::greater; using cuda::std::greater_equal;
using cuda::std::logical_and; using cuda::std::logical_or; using cuda::std::logical_not;
using cuda::std::bit_and; using cuda::std::bit_or; using cuda::std::bit_xor;
// clang-format on

template <class _T, class _Less = less<>> constexpr _T min(const _T &__a, const _T &__b, _Less __less = {}) {
  return __less(__b, __a) ? __b : __a;
}
template <class _T, class _Less = less<>> constexpr _T max(const _T &__a, const _T &__b, _Less __less = {}) {
  return __less(__a, __b) ? __b : __a;
}

#define __GG_EXTREME(name, result)                                                                 \
  template <class _T = void> struct name {                                                         \
    constexpr _T operator()(const _T &__a, const _T &__b) const { return result; }                 \
  };                                                                                               \
  template <> struct name<void> {                                                                  \
    template <class _T, class _U> constexpr auto operator()(const _T &__a, const _U &__b) const {  \
      return result;                                                                               \
    }                                                                                              \
  };
__GG_EXTREME(minimum, __a < __b ? __a : __b) // unlike min, on a tie
__GG_EXTREME(maximum, __a < __b ? __b : __a)
#undef __GG_EXTREME

template <class _A, class _R> struct unary_function {
  typedef _A argument_type;
  typedef _R result_type;
};
template <class _A, class _B, class _R> struct binary_function {
  typedef _A first_argument_type;
  typedef _B second_argument_type;
  typedef _R result_type;
};

template <class _T> struct device_ptr {
  _T *ptr; // a name that the scan knows, so that a table can give it
  device_ptr() = default;
  explicit device_ptr(_T *__p) : ptr(__p) {}
  template <class _U> device_ptr(device_ptr<_U> __p) : ptr(__p.ptr) {}
  _T *get() const { return ptr; }
  _T &operator*() const { return *ptr; }
  _T &operator[](long __i) const { return ptr[__i]; }
  device_ptr operator+(long __n) const { return device_ptr(ptr + __n); }
};
template <class _T> device_ptr<_T> device_pointer_cast(_T *__p) { return device_ptr<_T>(__p); }
template <class _T> _T *raw_pointer_cast(device_ptr<_T> __p) { return __p.ptr; }
template <class _T> _T *raw_pointer_cast(_T *__p) { return __p; }

// Within a kernel, either policy runs an algorithm on the thread that calls it.
struct __sequential {};
constexpr __sequential seq{}, device{};

template <class _I, class _F> _I for_each(__sequential, _I __first, _I __last, _F __f) {
  for (; __first != __last; ++__first) __f(*__first);
  return __last;
}
template <class _I, class _O, class _F> _O transform(__sequential, _I __first, _I __last, _O __to, _F __f) {
  for (; __first != __last; ++__first, ++__to) *__to = __f(*__first);
  return __to;
}
template <class _I, class _O> _O copy(__sequential, _I __first, _I __last, _O __to) {
  return __gg_thrust::transform(seq, __first, __last, __to, [](const auto &__x) { return __x; });
}
template <class _I, class _T> void fill(__sequential, _I __first, _I __last, const _T &__value) {
  for (; __first != __last; ++__first) *__first = __value;
}
template <class _I, class _T = cuda::std::decay_t<decltype(*cuda::std::declval<_I>())>, class _F = plus<_T>>
_T reduce(__sequential, _I __first, _I __last, _T __total = _T(), _F __f = {}) {
  for (; __first != __last; ++__first) __total = __f(__total, *__first);
  return __total;
}
template <class _I, class _F> long count_if(__sequential, _I __first, _I __last, _F __f) {
  long __count = 0;
  for (; __first != __last; ++__first) __count += bool(__f(*__first));
  return __count;
}

template <class _I, class _T, class _Less = less<>>
_I lower_bound(__sequential, _I __first, _I __last, const _T &__value, _Less __less = {}) {
  while (__first != __last) {
    _I __middle = __first + (__last - __first) / 2;
    if (__less(*__middle, __value)) __first = __middle + 1;
    else __last = __middle;
  }
  return __first;
}
template <class _I, class _T, class _Less = less<>>
_I upper_bound(__sequential, _I __first, _I __last, const _T &__value, _Less __less = {}) {
  auto __not_after = [&](const auto &__x, const _T &__v) { return !__less(__v, __x); };
  return __gg_thrust::lower_bound(seq, __first, __last, __value, __not_after);
}
} // namespace __gg_thrust

// Not declared there, since CUB's headers may bring some of Thrust's own, which then win.
namespace thrust {
using namespace ::__gg_thrust;
}

#endif
