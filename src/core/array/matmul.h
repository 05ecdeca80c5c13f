/* The matrix product of any views. */
#ifndef GG_CORE_ARRAY_MATMUL_H
#define GG_CORE_ARRAY_MATMUL_H

#include "core/array/call.h"
#include "core/ops/matmul.h"

/* Takes a matmul op, whose values it may replace. If its `out` is null, `result` is a new buffer of
   `dtype`, or of the factors' for DT_NONE. While recording that is a temporary, unless `ordinary`
   is set and neither factor is one. */
Status array_matmul(ArrayCall *call, Op *op, DType dtype, bool ordinary, Value *result);

#endif
