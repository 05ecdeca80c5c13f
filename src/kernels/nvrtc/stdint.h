// <stdint.h>. The 64-bit types are long long, as in the toolkit's own headers.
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
__GG_WIDTH(64, long long)
__GG_INTEGER(intptr_t, long long)
__GG_INTEGER(uintptr_t, unsigned long long)
__GG_INTEGER(intmax_t, long long)
__GG_INTEGER(uintmax_t, unsigned long long)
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
#define INT64_MAX 9223372036854775807LL
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615ULL
#define INT64_C(n) n##LL
#define UINT64_C(n) n##ULL
#define SIZE_MAX UINT64_MAX
#define PTRDIFF_MAX INT64_MAX
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX

#endif
