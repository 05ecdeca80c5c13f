// Goes before and after each of the toolkit's headers. Under NVRTC those insist that int64_t is long
// long, so where it is long for the source, they get types of other names: see stdint.h.
#if defined __GG_LONG && !defined int64_t

#define int64_t __gg_int64_t
#define uint64_t __gg_uint64_t
#define int_least64_t __gg_int_least64_t
#define uint_least64_t __gg_uint_least64_t
#define int_fast64_t __gg_int_fast64_t
#define uint_fast64_t __gg_uint_fast64_t
#define intptr_t __gg_intptr_t
#define uintptr_t __gg_uintptr_t
#define intmax_t __gg_intmax_t
#define uintmax_t __gg_uintmax_t

#elif defined __GG_LONG

#undef int64_t
#undef uint64_t
#undef int_least64_t
#undef uint_least64_t
#undef int_fast64_t
#undef uint_fast64_t
#undef intptr_t
#undef uintptr_t
#undef intmax_t
#undef uintmax_t

#undef INT64_MAX
#undef INT64_MIN
#undef UINT64_MAX
#define INT64_MAX __GG_64(9223372036854775807)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX __GG_64(18446744073709551615U)

#endif

#if defined __GG_AS_NVCC && !defined int64_t
#include <gg_unqualified.h>
#endif
