/* Keeping the elements that a mask picks. */
#ifndef GG_CORE_ARRAY_SELECT_H
#define GG_CORE_ARRAY_SELECT_H

#include "core/array/call.h"

/* `mask` broadcasts to x. `kept` has one axis and as many elements as x: those where the mask is
   not zero, in row-major order, and then zeros. `count` is one int64. */
Status array_select(ArrayCall *call, const Value *x, const Value *mask, Value *kept, Value *count);

#endif
