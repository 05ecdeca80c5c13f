/* A stable sort of 64-bit words by some of their bits. The other bits can carry a position. */
#ifndef GG_CORE_ARRAY_RADIX_H
#define GG_CORE_ARRAY_RADIX_H

#include "core/array/call.h"

/* Sorts by the `bits` bits from `first` up, above which all must be 0. `words` is contiguous uint64,
   of any shape but not empty. It is spoilt, and replaced by the buffer that holds the result. */
Status array_radix_sort(ArrayCall *call, Value *words, int first, int bits);

#endif
