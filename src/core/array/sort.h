/* Sorting along an axis. It is stable, takes the two zeros as equal, and puts NaN last. */
#ifndef GG_CORE_ARRAY_SORT_H
#define GG_CORE_ARRAY_SORT_H

#include "core/array/call.h"

/* In these three, `axis` is as the user gave it, and indices are int64. */
Status array_sort(ArrayCall *call, const Value *x, int64_t axis, bool descending, Value *out);
Status array_argsort(ArrayCall *call, const Value *x, int64_t axis, bool descending, Value *out);

/* The first `k` of a descending sort. */
Status array_topk(ArrayCall *call, const Value *x, int64_t axis, int64_t k, Value *values,
                  Value *indices);

/* Replaces a contiguous buffer of uint64, which is not empty, with one of its shape in which all
   the words are in order. They must be in order already by their bits below `first`, and have no
   more than `bits` bits from there up. The old buffer may be spoilt. */
Status array_sort_words(ArrayCall *call, Value *words, int first, int bits);

#endif
