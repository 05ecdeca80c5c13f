// What the C library tells every source under nvcc. An #if takes an unknown name for 0, so without
// these, `BYTE_ORDER == BIG_ENDIAN` would hold.
#ifndef __GG_MACHINE_H
#define __GG_MACHINE_H

#ifndef __WORDSIZE
#define __WORDSIZE 64
#endif
#ifndef __BYTE_ORDER
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#endif
#ifndef BYTE_ORDER
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define BYTE_ORDER __BYTE_ORDER
#endif

#endif
