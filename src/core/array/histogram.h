/* Counting all of a buffer's elements into bins. */
#ifndef GG_CORE_ARRAY_HISTOGRAM_H
#define GG_CORE_ARRAY_HISTOGRAM_H

#include "core/array/call.h"

/* `bins` is how many there are, of one width, or a buffer of their edges. `range` is the two outer
   edges of the first kind, or null for the least and the greatest finite element. */
Status array_histogram(ArrayCall *call, const Value *x, const Value *bins, const Value *range,
                       Value *out);

#endif
