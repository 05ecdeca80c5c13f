// Conversions to and from the 16-bit floats. The host compiles this as C and kernels as CUDA C, so
// a value gets the same bits wherever it is converted. The includer provides memcpy.
//
// Every number narrows by way of a float. Rounding to nearest twice could land on a tie that was
// not there, so the first step rounds "to odd": it cuts towards zero, and sets the last bit if that
// lost anything. The second step then gives what one rounding would.
#ifndef GG_KERNELS_CONVERT_H
#define GG_KERNELS_CONVERT_H

#ifdef __CUDACC__
#define GG_SHARED static __device__ __forceinline__
#else
#define GG_SHARED static inline
#endif

GG_SHARED unsigned gg_bits_of_float(float x) {
  unsigned bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

GG_SHARED float gg_float_of_bits(unsigned bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

GG_SHARED float gg_odd_of_double(double x) {
  float nearest = (float)x;
  if (nearest == x || x != x) return nearest;
  unsigned too_far = x < 0 ? nearest < x : nearest > x;
  return gg_float_of_bits((gg_bits_of_float(nearest) - too_far) | 1);
}

// Where a double has no room for the last 11 bits, one bit stands for them all.
GG_SHARED float gg_odd_of_unsigned(unsigned long long n) {
  if (n >> 53 && n & 0x7ff) n = (n & ~0x7ffull) | 0x800;
  return gg_odd_of_double((double)n);
}

GG_SHARED float gg_odd_of_signed(long long n) {
  unsigned long long bits = (unsigned long long)n;
  return n < 0 ? -gg_odd_of_unsigned(-bits) : gg_odd_of_unsigned(bits);
}

GG_SHARED float gg_float_of_bfloat16(unsigned short bits) {
  return gg_float_of_bits((unsigned)bits << 16);
}

GG_SHARED unsigned short gg_bfloat16_of_float(float x) {
  unsigned bits = gg_bits_of_float(x);
  return (unsigned short)(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

#ifdef __CUDACC_RTC__
GG_SHARED float gg_float_of_float16(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

GG_SHARED unsigned short gg_float16_of_float(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#else
// A float with the same exponent and fraction bits is 2^112 times too small.
GG_SHARED float gg_float_of_float16(unsigned short bits) {
  unsigned size = (bits & 0x7fffu) << 13;
  float x =
      size >= 0x0f800000 ? gg_float_of_bits(size | 0x7f800000) : gg_float_of_bits(size) * 0x1p112f;
  return bits & 0x8000 ? -x : x;
}

GG_SHARED unsigned short gg_float16_of_float(float x) {
  unsigned sign = gg_bits_of_float(x) >> 16 & 0x8000, bits = gg_bits_of_float(x) & 0x7fffffff;
  float size = gg_float_of_bits(bits);
  if (x != x) return 0x7fff;
  if (size >= 65520) return (unsigned short)(sign | 0x7c00);
  // Adding 0.5 leaves a subnormal rounded, in the last bits.
  if (size < 0x1p-14f) return (unsigned short)(sign | (gg_bits_of_float(size + 0.5f) & 0x7ff));
  bits -= 112 << 23;
  return (unsigned short)(sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13);
}
#endif

#endif
