/* Running sums along an axis. */
#ifndef GG_CORE_ARRAY_CUMSUM_H
#define GG_CORE_ARRAY_CUMSUM_H

#include "core/array/call.h"

/* `axis` is as the user gave it. `dtype` is the result's, or DT_NONE for NumPy's choice. */
Status array_cumsum(ArrayCall *call, const Value *x, int64_t axis, DType dtype, Value *out);

/* For two contiguous buffers of one shape, which are not empty, and may be the same. `axis` counts
   from 0. Both are complex, or neither. */
Status array_cumsum_into(ArrayCall *call, const Value *from, int axis, const Value *to);

#endif
