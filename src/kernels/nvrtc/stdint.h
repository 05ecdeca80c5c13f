// <stdint.h>. The 64-bit types are long long, as in the toolkit's headers under NVRTC. A source that
// needs it gets long, and those headers then get theirs under other names.
#ifndef __GG_STDINT_H
#define __GG_STDINT_H

#pragma nv_diag_suppress 47 // the toolkit's headers may spell the same macros differently

#define __GG_INTEGER(name, type)                                                                   \
  typedef type name;                                                                               \
  namespace std {                                                                                  \
  using ::name;                                                                                    \
  }
#define __GG_WIDTH(bits, type)                                                                     \
  __GG_INTEGER(int##bits##_t, signed type)                                                         \
  __GG_INTEGER(uint##bits##_t, unsigned type) __GG_INTEGER(int_least##bits##_t, signed type)       \
      __GG_INTEGER(uint_least##bits##_t, unsigned type)                                            \
          __GG_INTEGER(int_fast##bits##_t, signed type)                                            \
              __GG_INTEGER(uint_fast##bits##_t, unsigned type)
__GG_WIDTH(8, char)
__GG_WIDTH(16, short)
__GG_WIDTH(32, int)
#ifdef __GG_LONG
#define __GG_64(n) n##L
#else
#define __GG_64(n) n##LL
#endif
#if defined __GG_LONG && defined __CUDACC_RTC__
#define __GG_WIDE(name, sign)                                                                      \
  __GG_INTEGER(name, sign long)                                                                    \
  __GG_INTEGER(__gg_##name, sign long long)                                                        \
  namespace cuda {                                                                                 \
  namespace std {                                                                                  \
  using ::name;                                                                                    \
  }                                                                                                \
  }
#elif defined __GG_LONG
#define __GG_WIDE(name, sign) __GG_INTEGER(name, sign long)
#else
#define __GG_WIDE(name, sign) __GG_INTEGER(name, sign long long)
#endif
#define __GG_SIGNS(name) __GG_WIDE(name, signed) __GG_WIDE(u##name, unsigned)
__GG_SIGNS(int64_t)
__GG_SIGNS(int_least64_t)
__GG_SIGNS(int_fast64_t)
__GG_SIGNS(intptr_t)
__GG_SIGNS(intmax_t)
#undef __GG_SIGNS
#undef __GG_WIDE
#undef __GG_WIDTH
#undef __GG_INTEGER

// <sys/types.h> has these, and nvcc always includes that.
typedef uint8_t u_char, u_int8_t;
typedef uint16_t u_short, u_int16_t;
typedef uint32_t u_int, u_int32_t;
typedef uint64_t u_int64_t;
typedef unsigned long u_long;

#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"

#define INT8_MAX 127
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX 255
#define INT8_C(n) n
#define UINT8_C(n) n
#define INT16_MAX 32767
#define INT16_MIN (-INT16_MAX - 1)
#define UINT16_MAX 65535
#define INT16_C(n) n
#define UINT16_C(n) n
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT32_C(n) n
#define UINT32_C(n) n##U
#define INT64_MAX __GG_64(9223372036854775807)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX __GG_64(18446744073709551615U)
#define INT64_C(n) __GG_64(n)
#define UINT64_C(n) __GG_64(n##U)
#define SIZE_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX

#endif
