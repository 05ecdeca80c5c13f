// Atomics, for exactly the types that CUDA has them for.
namespace __gg {

template <class _T, class _F> inline _T __update(_T *address, _F change) {
  _T old, changed;
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  do changed = change(old);
  while (!__atomic_compare_exchange(address, &old, &changed, true, __ATOMIC_ACQ_REL,
                                    __ATOMIC_RELAXED));
  return old;
}

// A failed swap may be a spin for a lock that another thread of the block holds.
template <class _T> inline _T __swap_if(_T *address, _T expected, _T value) {
  if (!__atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_ACQ_REL,
                                   __ATOMIC_ACQUIRE))
    __yield();
  return expected;
}

} // namespace __gg

// Templates only so that unused ones cost the compiler little.
#define __GG_FETCH(name, T, builtin)                                                               \
  template <class = void> inline T name(T *address, T value) {                                     \
    return builtin(address, value, __ATOMIC_ACQ_REL);                                              \
  }
#define __GG_UPDATE(name, T, result)                                                               \
  template <class _V = T> inline T name(T *address, T value) {                                     \
    return __gg::__update<_V>(address, [=](_V old) -> _V { return result; });                      \
  }
#define __GG_SWAP_IF(T)                                                                            \
  template <class _V = T> inline T atomicCAS(T *address, T expected, T value) {                    \
    return __gg::__swap_if<_V>(address, expected, value);                                          \
  }
#define __GG_ORDERED_ATOMICS(T)                                                                    \
  __GG_UPDATE(atomicMin, T, value < old ? value : old)                                             \
  __GG_UPDATE(atomicMax, T, value > old ? value : old)                                             \
  __GG_FETCH(atomicAnd, T, __atomic_fetch_and)                                                     \
  __GG_FETCH(atomicOr, T, __atomic_fetch_or)                                                       \
  __GG_FETCH(atomicXor, T, __atomic_fetch_xor)
#define __GG_INTEGER_ATOMICS(T)                                                                    \
  __GG_FETCH(atomicAdd, T, __atomic_fetch_add)                                                     \
  __GG_FETCH(atomicExch, T, __atomic_exchange_n)                                                   \
  __GG_SWAP_IF(T)                                                                                  \
  __GG_ORDERED_ATOMICS(T)

__GG_INTEGER_ATOMICS(int)
__GG_INTEGER_ATOMICS(unsigned)
__GG_INTEGER_ATOMICS(unsigned long long)
__GG_ORDERED_ATOMICS(long long)
__GG_SWAP_IF(unsigned short)
__GG_FETCH(atomicSub, int, __atomic_fetch_sub)
__GG_FETCH(atomicSub, unsigned, __atomic_fetch_sub)
__GG_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
__GG_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
__GG_UPDATE(atomicAdd, float, old + value)
__GG_UPDATE(atomicAdd, double, old + value)

inline float atomicExch(float *to, float value) {
  return __gg::__bits<float>(atomicExch((unsigned *)to, __gg::__bits<unsigned>(value)));
}
inline float2 atomicAdd(float2 *to, float2 v) {
  return {atomicAdd(&to->x, v.x), atomicAdd(&to->y, v.y)};
}
inline float4 atomicAdd(float4 *to, float4 v) {
  return {atomicAdd(&to->x, v.x), atomicAdd(&to->y, v.y), atomicAdd(&to->z, v.z),
          atomicAdd(&to->w, v.w)};
}

#define __GG_SCOPES(name)                                                                          \
  template <class... _A> inline auto name##_block(_A... a) { return name(a...); }                  \
  template <class... _A> inline auto name##_system(_A... a) { return name(a...); }
__GG_SCOPES(atomicAdd) __GG_SCOPES(atomicSub) __GG_SCOPES(atomicExch) __GG_SCOPES(atomicCAS)
__GG_SCOPES(atomicMin) __GG_SCOPES(atomicMax) __GG_SCOPES(atomicInc) __GG_SCOPES(atomicDec)
__GG_SCOPES(atomicAnd) __GG_SCOPES(atomicOr) __GG_SCOPES(atomicXor)
