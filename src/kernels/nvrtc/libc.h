// The rest of the C library. NVRTC has built in what a device can do of it.
#ifndef __GG_LIBC_H
#define __GG_LIBC_H

#ifndef NULL
#define NULL 0
#endif
#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif
#define _Bool bool
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#ifndef CLOCKS_PER_SEC
#define CLOCKS_PER_SEC 1000000L
#endif
#define RAND_MAX 2147483647

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;
typedef struct _IO_FILE FILE;

namespace std {
using ::FILE;
using ::free;
using ::malloc;
using ::memcpy;
using ::memset;
using ::printf;
using ::ptrdiff_t;
using ::size_t;
typedef decltype(nullptr) nullptr_t;
} // namespace std

#endif
