/* Putting values into a buffer, whatever its strides. */
#ifndef GG_CORE_ARRAY_ASSIGN_H
#define GG_CORE_ARRAY_ASSIGN_H

#include "core/array/call.h"

Status array_fill(ArrayCall *call, const Value *to, const Value *number);

/* Elements pair up in row-major order. The dtypes must agree, and the devices need not. */
Status array_copy(ArrayCall *call, const Value *to, const Value *from);

/* Broadcasts and converts a number or a buffer, which may overlap `to`. */
Status array_assign(ArrayCall *call, const Value *to, const Value *from);

/* A new, contiguous buffer. */
Status array_convert(ArrayCall *call, const Value *from, DType dtype, Value *out);

/* Gives `from` itself if it is contiguous, and else a copy. */
Status array_contiguous(ArrayCall *call, const Value *from, Value *out);

#endif
