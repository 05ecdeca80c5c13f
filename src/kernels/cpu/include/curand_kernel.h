// cuRAND's XORWOW and Philox generators. Their states have a GPU's layout, and give the same bits.
#pragma once

typedef struct curandStateXORWOW {
  unsigned d, v[5];
  int boxmuller_flag, boxmuller_flag_double;
  float boxmuller_extra;
  double boxmuller_extra_double;
} curandStateXORWOW_t, curandState_t, curandState;

typedef struct curandStatePhilox4_32_10 {
  uint4 ctr, output;
  uint2 key;
  unsigned STATE; // how many words of `output` have been given
  int boxmuller_flag, boxmuller_flag_double;
  float boxmuller_extra;
  double boxmuller_extra_double;
} curandStatePhilox4_32_10_t;

#define __GG_GENERATOR(name) __GG_GPU_ONLY(#name) typedef struct __gg_##name name, name##_t;
__GG_GENERATOR(curandStateMRG32k3a) __GG_GENERATOR(curandStateMtgp32)
__GG_GENERATOR(curandStateSobol32) __GG_GENERATOR(curandStateScrambledSobol32)
__GG_GENERATOR(curandStateSobol64) __GG_GENERATOR(curandStateScrambledSobol64)

// A step of XORWOW's five words is a linear map M over GF(2). M is a root of its characteristic
// polynomial P, so n steps are r(M), where r is x^n modulo P. That has only 160 terms.
namespace __gg {

struct __bits160 {
  unsigned at[5];
  bool has(int i) const { return at[i / 32] >> i % 32 & 1; }
  void add(const __bits160 &other) {
    for (int i = 0; i < 5; i++) at[i] ^= other.at[i];
  }
};

inline void __xorshift(unsigned *v) {
  unsigned t = v[0] ^ v[0] >> 2;
  for (int i = 0; i < 4; i++) v[i] = v[i + 1];
  v[4] ^= v[4] << 4 ^ t ^ t << 1;
}

inline __bits160 __times(const __bits160 &a, const __bits160 &b) {
  __bits160 product = {};
  for (int i = 160; i-- > 0;) {
    bool overflows = product.has(159);
    for (int k = 5; k-- > 0;) product.at[k] = product.at[k] << 1 | (k ? product.at[k - 1] >> 31 : 0);
    if (overflows) product.add({{0x00060001, 0x08610030, 0x00062121, 0x0F3C0035, 0x00000F0E}}); // P
    if (b.has(i)) product.add(a);
  }
  return product;
}

// Takes `n` strides, each of which is given as x^steps modulo P.
__attribute__((noinline)) inline void __leap(unsigned *v, __bits160 stride, unsigned long long n) {
  if (!n) return;
  __bits160 r = {{1}}, sum = {};
  for (; n; n /= 2, stride = __times(stride, stride))
    if (n % 2) r = __times(r, stride);
  for (int i = 0; i < 160; i++, __xorshift(v))
    if (r.has(i)) sum.add(__load<__bits160>(v));
  __builtin_memcpy(v, &sum, sizeof sum);
}

// Adds to the counter, and makes its output.
inline void __philox(curandStatePhilox4_32_10 *state, unsigned __int128 by) {
  uint4 x = state->ctr = __bits<uint4>(__bits<unsigned __int128>(state->ctr) + by);
  uint2 key = state->key;
  for (int round = 0; round < 10; round++, key.x += 0x9E3779B9, key.y += 0xBB67AE85) {
    unsigned long long p = 0xD2511F53ull * x.x, q = 0xCD9E8D57ull * x.z;
    x = {unsigned(q >> 32) ^ x.y ^ key.x, unsigned(q), unsigned(p >> 32) ^ x.w ^ key.y, unsigned(p)};
  }
  state->output = x;
}

} // namespace __gg

inline unsigned curand(curandState *state) {
  __gg::__xorshift(state->v);
  return state->v[4] + (state->d += 362437);
}
inline void skipahead(unsigned long long n, curandState *state) {
  __gg::__leap(state->v, {{2}}, n);
  state->d += 362437 * unsigned(n);
}
inline void skipahead_sequence(unsigned long long n, curandState *state) { // of 2^67 steps
  __gg::__leap(state->v, {{0x26294934, 0x77BBC248, 0x1A87DAD0, 0x930052D4, 0x947E6DD2}}, n);
}
inline void curand_init(unsigned long long seed, unsigned long long sequence,
                        unsigned long long offset, curandState *state) {
  unsigned low = (unsigned(seed) ^ 0xAAD26B49) * 1099087573;
  unsigned high = (unsigned(seed >> 32) ^ 0xF7DCEFDD) * 2591861531u;
  *state = {6615241 + low + high,
            {123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}};
  skipahead_sequence(sequence, state);
  skipahead(offset, state);
}

inline void skipahead(unsigned long long n, curandStatePhilox4_32_10 *state) {
  unsigned __int128 words = (unsigned __int128)n + state->STATE;
  state->STATE = words % 4;
  __gg::__philox(state, words / 4);
}
inline void skipahead_sequence(unsigned long long n, curandStatePhilox4_32_10 *state) {
  __gg::__philox(state, (unsigned __int128)n << 64);
}
inline unsigned curand(curandStatePhilox4_32_10 *state) {
  unsigned word = __gg::__load<unsigned>((const char *)&state->output + 4 * state->STATE);
  if (++state->STATE == 4) skipahead(0, state);
  return word;
}
inline void curand_init(unsigned long long seed, unsigned long long sequence,
                        unsigned long long offset, curandStatePhilox4_32_10 *state) {
  *state = {{}, {}, {unsigned(seed), unsigned(seed >> 32)}};
  skipahead_sequence(sequence, state);
  skipahead(offset, state);
}

// Uniform numbers lie in (0, 1]. Braces draw from left to right.
template <class _S> inline float curand_uniform(_S *state) {
  return curand(state) * 0x1p-32f + 0x1p-33f;
}
template <class _S> inline double __gg_uniform53(_S *state) {
  unsigned long long low = curand(state), high = curand(state);
  return (low ^ high << 21) * 0x1p-53 + 0x1p-54;
}
inline double curand_uniform_double(curandState *state) { return __gg_uniform53(state); }
inline double curand_uniform_double(curandStatePhilox4_32_10 *state) {
  return curand(state) * 0x1p-32 + 0x1p-32;
}
inline uint4 curand4(curandStatePhilox4_32_10 *s) {
  return {curand(s), curand(s), curand(s), curand(s)};
}
inline float4 curand_uniform4(curandStatePhilox4_32_10 *s) {
  return {curand_uniform(s), curand_uniform(s), curand_uniform(s), curand_uniform(s)};
}

// Box and Muller's method makes normal numbers in pairs. The state keeps the spare one.
template <class _S> inline float2 curand_normal2(_S *state) {
  float radius = sqrtf(-2 * logf(curand_uniform(state))), angle = curand_uniform(state) * 6.2831855f;
  return {radius * sinf(angle), radius * cosf(angle)};
}
template <class _S> inline double2 curand_normal2_double(_S *state) {
  double radius = sqrt(-2 * log(__gg_uniform53(state))), turns = __gg_uniform53(state);
  return {radius * sinpi(2 * turns), radius * cospi(2 * turns)};
}
inline float4 curand_normal4(curandStatePhilox4_32_10 *state) {
  float2 first = curand_normal2(state), second = curand_normal2(state);
  return {first.x, first.y, second.x, second.y};
}
#define __GG_NORMAL(T, suffix)                                                                     \
  template <class _S> inline T curand_normal##suffix(_S *state) {                                  \
    if (!(state->boxmuller_flag##suffix ^= 1)) return state->boxmuller_extra##suffix;              \
    T##2 pair = curand_normal2##suffix(state);                                                     \
    return state->boxmuller_extra##suffix = pair.y, pair.x;                                        \
  }
__GG_NORMAL(float, )
__GG_NORMAL(double, _double)
