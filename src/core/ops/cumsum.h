/* One launch of a cumsum. core/array/cumsum.c explains the steps, and strings them together. */
#ifndef GG_CORE_OPS_CUMSUM_H
#define GG_CORE_OPS_CUMSUM_H

#include "core/task/op.h"

/* Its values, which are contiguous and real. Each has three axes, and is summed along the second.
   CUMSUM_TOTALS gives each chunk's sum. CUMSUM_RUNNING gives running sums,
   and starts each chunk from the carry of the one before; with one chunk the carries are null. */
enum { CUMSUM_FROM, CUMSUM_CARRIES, CUMSUM_TO, CUMSUM_VALUES };
typedef enum CumsumStep { CUMSUM_TOTALS, CUMSUM_RUNNING } CumsumStep;

extern const OpType cumsum_op; /* its options are the step */

/* How many chunks each line of such a buffer is cut into. That depends on its shape alone. */
int64_t cumsum_chunks(const Layout *from);

/* What the sums for a result are kept in on their way. Integers are unsigned, so that they wrap. */
DType cumsum_partial_dtype(DType result);

#endif
