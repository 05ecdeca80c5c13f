/* A stable sort of 64-bit words by their high bits. The low bits can carry a position. */
#ifndef GG_CORE_ARRAY_RADIX_H
#define GG_CORE_ARRAY_RADIX_H

#include "core/array/call.h"

/* One launch of one pass. */
extern const OpType radix_op;

/* Sorts by `bits` bits from `first` up, above which all must be 0. `words` is a contiguous buffer
   of uint64 that is not empty. It is spoilt, and replaced by one of its shape with the result. */
Status array_radix_sort(ArrayCall *call, Value *words, int first, int bits);

#endif
