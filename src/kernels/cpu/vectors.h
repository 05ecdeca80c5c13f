// The vector types, with CUDA's alignments.
#define __GG_VECTOR4(name, T, alignment)                                                           \
  struct alignas((alignment)) name { T x, y, z, w; };                                                \
  constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
#define __GG_VECTORS(stem, T)                                                                      \
  struct stem##1 { T x; };                                                                         \
  struct alignas(2 * sizeof(T)) stem##2 { T x, y; };                                               \
  struct stem##3 { T x, y, z; };                                                                   \
  constexpr stem##1 make_##stem##1(T x) { return {x}; }                                            \
  constexpr stem##2 make_##stem##2(T x, T y) { return {x, y}; }                                    \
  constexpr stem##3 make_##stem##3(T x, T y, T z) { return {x, y, z}; }                            \
  __GG_VECTOR4(stem##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

__GG_VECTORS(char, signed char)
__GG_VECTORS(uchar, unsigned char)
__GG_VECTORS(short, short)
__GG_VECTORS(ushort, unsigned short)
__GG_VECTORS(int, int)
__GG_VECTORS(uint, unsigned)
__GG_VECTORS(long, long)
__GG_VECTORS(ulong, unsigned long)
__GG_VECTORS(longlong, long long)
__GG_VECTORS(ulonglong, unsigned long long)
__GG_VECTORS(float, float)
__GG_VECTORS(double, double)
__GG_VECTOR4(double4_16a, double, 16)
__GG_VECTOR4(double4_32a, double, 32)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
