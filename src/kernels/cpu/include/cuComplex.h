#pragma once
#include <complex>

#define __GG_CU_COMPLEX(C, F, f)                                                                   \
  typedef F##2 C;                                                                                  \
  inline C make_##C(F re, F im) { return {re, im}; }                                               \
  inline F cuCreal##f(C z) { return z.x; }                                                         \
  inline F cuCimag##f(C z) { return z.y; }                                                         \
  inline F cuCabs##f(C z) { return hypot(z.x, z.y); }                                              \
  inline C cuConj##f(C z) { return {z.x, -z.y}; }                                                  \
  inline C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                                  \
  inline C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                                  \
  inline C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }          \
  inline C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }                      \
  inline C cuCdiv##f(C a, C b) {                                                                   \
    return __gg::__bits<C>(std::complex<F>(a.x, a.y) / std::complex<F>(b.x, b.y));                 \
  }
__GG_CU_COMPLEX(cuFloatComplex, float, f)
__GG_CU_COMPLEX(cuDoubleComplex, double, )

typedef cuFloatComplex cuComplex;
inline cuComplex make_cuComplex(float re, float im) { return {re, im}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuComplex z) { return {z.x, z.y}; }
inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
