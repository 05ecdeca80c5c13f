// Spells types into mangled names, which src/compile/reflect.c reads back. It comes before the
// user's source, emits no code, and uses only reserved names.
#ifndef __GG_REFLECT_H
#define __GG_REFLECT_H

#ifdef __CUDACC_RTC__
#define __GG_CARRIER __device__
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
#else
#define __GG_CARRIER // the prelude has declared those four, and the vector types
#endif

namespace std {} // namespace std

namespace __gg {

typedef unsigned long long __word;
template <__word __n> struct __is { static constexpr __word __value = __n; };

// An element: NumPy's kind letter (B for bfloat16), the bytes of a lane, and the lanes. 0 if none.
template <__word __kind, __word __bytes, __word __lanes = 1>
struct __lanes_of : __is<__kind | __bytes << 8 | __lanes << 16> {};

template <class _T, bool = __is_enum(_T)> struct __element : __is<0> {};
// Compilers disagree on whether a plain enum is signed, but all promote it to int.
template <class _T, class _U, class = int> struct __enumeration : __element<_U> {};
template <class _T> struct __enumeration<_T, unsigned, decltype(+_T())> : __lanes_of<'i', 4> {};
template <class _T> struct __element<_T, true> : __enumeration<_T, __underlying_type(_T)> {};

template <class _T> struct __element<_T *, false> : __is<'P'> {};
template <class _T> struct __element<_T *__restrict__, false> : __is<'P'> {};

// std::complex and its namesakes in cuda::std and thrust, told by their members.
template <class _T> struct __complex_of : __is<0> {};
template <> struct __complex_of<float> : __lanes_of<'c', 8> {};
template <> struct __complex_of<double> : __lanes_of<'c', 16> {};
template <class _T, class = void> struct __complex_element : __is<0>{};
template <template <class> class _C, class _T>
struct __complex_element<_C<_T>, decltype(void(((_C<_T> *)0)->real() + ((_C<_T> *)0)->imag()))>
    : __is<sizeof(_C<_T>) == 2 * sizeof(_T) ? __complex_of<_T>::__value : 0>{};
template <template <class> class _C> struct __element<_C<float>, false> : __complex_element<_C<float>> {};
template <template <class> class _C> struct __element<_C<double>, false> : __complex_element<_C<double>> {};

#define __GG_ELEMENT(type, ...)                                                                    \
  template <> struct __element<type> : __lanes_of<__VA_ARGS__> {};
#define __GG_FAMILY(type, stem, kind)                                                              \
  __GG_ELEMENT(type, kind, sizeof(type))                                                           \
  __GG_ELEMENT(stem##1, kind, sizeof(type), 1)                                                     \
  __GG_ELEMENT(stem##2, kind, sizeof(type), 2)                                                     \
  __GG_ELEMENT(stem##3, kind, sizeof(type), 3)                                                     \
  __GG_ELEMENT(stem##4, kind, sizeof(type), 4)
#ifdef __CUDACC_RTC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1215, 1444 // CUDA 13 deprecates double4 and its like
#endif
__GG_FAMILY(signed char, char, 'i')
__GG_FAMILY(short, short, 'i')
__GG_FAMILY(int, int, 'i')
__GG_FAMILY(long, long, 'i')
__GG_FAMILY(long long, longlong, 'i')
__GG_FAMILY(unsigned char, uchar, 'u')
__GG_FAMILY(unsigned short, ushort, 'u')
__GG_FAMILY(unsigned, uint, 'u')
__GG_FAMILY(unsigned long, ulong, 'u')
__GG_FAMILY(unsigned long long, ulonglong, 'u')
__GG_FAMILY(float, float, 'f')
__GG_FAMILY(double, double, 'f')
#ifdef __CUDACC_RTC__
#pragma nv_diagnostic pop
#if __CUDACC_VER_MAJOR__ >= 13
__GG_ELEMENT(double4_16a, 'f', 8, 4)
__GG_ELEMENT(double4_32a, 'f', 8, 4)
#endif
#endif
__GG_ELEMENT(dim3, 'u', 4, 3)
__GG_ELEMENT(bool, 'b', 1)
__GG_ELEMENT(char, 'C', 1)
__GG_ELEMENT(wchar_t, 'i', 4)
__GG_ELEMENT(char16_t, 'u', 2)
__GG_ELEMENT(char32_t, 'u', 4)
__GG_ELEMENT(__half, 'f', 2)
__GG_ELEMENT(__half2, 'f', 2, 2)
__GG_ELEMENT(__nv_bfloat16, 'B', 2)
__GG_ELEMENT(__nv_bfloat162, 'B', 2, 2)
#undef __GG_FAMILY
#undef __GG_ELEMENT

// A type without its qualifiers and array bounds.
template <class _T, bool __c = false> struct __bare {
  typedef _T __type;
  static constexpr bool __constant = __c;
};
template <class _T> struct __bare<const _T> : __bare<_T, true> {};
template <class _T> struct __bare<volatile _T> : __bare<_T> {};
template <class _T> struct __bare<const volatile _T> : __bare<_T, true> {};
template <class _T> struct __inner : __bare<_T> {};
template <class _T, decltype(sizeof 0) __n> struct __inner<_T[__n]> : __inner<_T> {};

template <class _T, class = void> struct __align : __is<1> {};
template <class _T> struct __align<_T, decltype(void(sizeof(_T)))> : __is<alignof(_T)> {};
template <> struct __align<void> : __is<1> {};
template <class _R, class... _A> struct __align<_R(_A...)> : __is<1> {};

// Bits 0-19 hold the element, 20-23 the flags, and the rest two sizes.
enum : __word { __pointer = 1 << 20, __read_only = 1 << 21, __reference = 1 << 22,
                __array = 1 << 23 };
template <class _T>
struct __contents : __is<__element<typename __inner<_T>::__type>::__value |
                         (__inner<_T>::__constant ? __word(__read_only) : 0)> {};
template <class _T>
struct __code : __is<__contents<_T>::__value | __word(alignof(_T)) << 24 | sizeof(_T) << 40> {};
template <class _T>
struct __code<_T *> : __is<__contents<_T>::__value | __pointer |
                           __align<typename __inner<_T>::__type>::__value << 24 | 8ull << 40> {};
template <class _T> struct __code<_T *__restrict__> : __code<_T *> {};
template <class _T> struct __code<_T &> : __is<__reference> {};
template <class _T> struct __code<_T &&> : __is<__reference> {};

// A digest of the types of a struct's fields. It is odd if some of them could not be seen: those
// of a class with constructors, or those after the first 64.
template <class _T, class = void> struct __fields : __is<__is_class(_T) || __is_union(_T)> {};

#if __cplusplus >= 201703L
template <bool> struct __if {};
template <> struct __if<true> { typedef void __type; };

// Initializes any one field, and notes its type. It refuses aggregates, so the compiler offers it
// their fields instead.
struct __field {
  __word *__digest;
  template <class _U, class = typename __if<!__is_aggregate(_U)>::__type, class = decltype(_U())>
  constexpr operator _U() const {
    __word __unseen = (*__digest & 1) | (__is_class(_U) && !__element<_U>::__value);
    *__digest = (*__digest / 2 * 1000003 + __element<_U>::__value + (sizeof(_U) << 20)) * 2 | __unseen;
    return _U();
  }
};

template <class _T, class... _F> constexpr __word __initialize() {
  __word __digest = sizeof(_T) * 2 + (sizeof...(_F) == 64 || sizeof...(_F) == 0);
  (void)_T{_F{&__digest}...};
  return __digest;
}
template <class _T, class, class... _F> struct __digest_of : __is<1> {};
template <class _T, class... _F>
struct __digest_of<_T, typename __if<(__initialize<_T, _F...>(), true)>::__type, _F...>
    : __is<__initialize<_T, _F...>()> {};

// Adds initializers for as long as the struct takes them.
template <class _T, class, class... _F> struct __fill : __digest_of<_T, void, _F...> {};
template <class _T, class... _F>
struct __fill<_T, typename __if<(sizeof...(_F) < 64) && sizeof(_T{_F()..., __field()})>::__type, _F...>
    : __fill<_T, void, _F..., __field> {};

template <class _T, bool = __is_aggregate(_T)> struct __open : __is<1> {};
template <class _T> struct __open<_T, true> : __fill<_T, void> {};
template <class _T>
struct __fields<_T, typename __if<__is_class(_T) && !__element<_T>::__value && sizeof(_T) &&
                                  sizeof(decltype(_T())) != 0>::__type> : __open<_T> {};
#endif

// The same for whatever is under a type's pointers, qualifiers and array bounds.
template <class _T> struct __under : __fields<_T> {};
template <class _T> struct __fields_in : __under<typename __inner<_T>::__type> {};
template <class _T> struct __under<_T *> : __fields_in<_T> {};
template <class _T> struct __under<_T *__restrict__> : __fields_in<_T> {};

// What is inside a type, as src/compile/members.c reads it. That file specializes __name_count
// and __member, for the words of the source that could name a field.
template <__word...> struct __words { typedef __words __all; };
template <class...> struct __chain : __words<> {};
template <__word... __a> struct __chain<__words<__a...>> { typedef __words<__a...> __all; };
template <__word... __a, __word... __b, class... _W>
struct __chain<__words<__a...>, __words<__b...>, _W...> {
  typedef typename __chain<__words<__a..., __b...>, _W...>::__all __all;
};

template <class _T, class = void> struct __name_count : __is<0> {};
template <class _T, int, class = void> struct __member : __words<> {};
template <class, decltype(sizeof 0)> struct __if_field {};
template <class _M, class _C, decltype(sizeof 0) __n> struct __if_field<_M _C::*, __n> {
  typedef void __type;
};

// By halves, since templates nest only so deep.
template <class _T, int __first, int __n>
struct __members : __chain<typename __members<_T, __first, __n / 2>::__all,
                          typename __members<_T, __first + __n / 2, __n - __n / 2>::__all> {};
template <class _T, int __first> struct __members<_T, __first, 1> : __member<_T, __first> {};
template <class _T, int __first> struct __members<_T, __first, 0> : __words<> {};

#if __cplusplus >= 201703L
#define __GG_ALL_PUBLIC(_T) (__is_standard_layout(_T) || __is_aggregate(_T))
#else
#define __GG_ALL_PUBLIC(_T) __is_standard_layout(_T)
#endif
template <class _T, bool = __is_class(_T) || __is_union(_T)> struct __struct : __words<0> {};
template <class _T>
struct __struct<_T, true>
    : __chain<typename __members<_T, 0, __name_count<_T>::__value>::__all,
             __words<__word(__is_empty(_T) + 2 * __GG_ALL_PUBLIC(_T)) << 32>> {};

template <class _T> struct __whole;
template <class _T, __word = __element<_T>::__value> struct __inside : __words<> {};
template <class _T> struct __inside<_T, 0> : __struct<_T> {};
template <class _T, bool = __element<_T>::__value == 'P'> struct __pointee : __words<> {};
template <class _T> struct __pointee<_T, true> : __whole<_T> {};
template <class _T> struct __inside<_T *, 'P'> : __pointee<typename __inner<_T>::__type> {};
template <class _T> struct __inside<_T *__restrict__, 'P'> : __inside<_T *> {};
template <class _T>
struct __whole : __chain<__words<__code<_T>::__value>, typename __inside<_T>::__all> {};
template <class _T, decltype(sizeof 0) __n>
struct __whole<_T[__n]>
    : __chain<__words<__array | sizeof(_T[__n]) << 40>, typename __whole<_T>::__all> {};

template <class _M, int __name, __word __offset>
struct __found : __chain<__words<(__name + 1) | __offset << 32>,
                        typename __whole<typename __bare<_M>::__type>::__all> {};
// A bit-field can be assigned to, but was not found.
template <class> struct __bit_field : __words<> {};
template <> struct __bit_field<__words<>> { typedef __words<0xFFFFFFFF> __all; };
template <class _T, int __name, class>
struct __unless_addressed : __bit_field<typename __member<_T, __name>::__all> {};

// The first word only marks where the words begin, and again where those of the insides do.
template <class, __word...> struct __answer;
template <class, class...> struct __parameters;
template <__word... __w, class... _A> struct __parameters<__words<__w...>, _A...> {
  typedef __answer<void(_A...), 7777777777777777777, __code<_A>::__value...,
                   __fields_in<_A>::__value..., 7777777777777777777, __w...> __type;
};
// There may be more parameters than templates nest deep, so they are joined eight at a time.
template <class... _W> struct __chain_all : __chain<_W...> {};
template <class _A, class _B, class _C, class _D, class _E, class _F, class _G, class _H,
          class... _W>
struct __chain_all<_A, _B, _C, _D, _E, _F, _G, _H, _W...>
    : __chain_all<typename __chain<_A, _B, _C, _D, _E, _F, _G, _H>::__all, _W...> {};
template <class> struct __of_kernel;
template <class... _A>
struct __of_kernel<void (*)(_A...)>
    : __parameters<typename __chain_all<typename __inside<_A>::__all...>::__all, _A...> {};
#ifdef __cpp_noexcept_function_type
template <class... _A> struct __of_kernel<void (*)(_A...) noexcept> : __of_kernel<void (*)(_A...)> {};
#endif
template <class> struct __of_variable;
template <class _T> struct __of_variable<_T *> {
  typedef __answer<void(_T *), 7777777777777777777, __contents<_T>::__value, sizeof(_T),
                   __fields_in<_T>::__value> __type;
};

template <int, class> __GG_CARRIER char __carrier;

} // namespace __gg

#endif
