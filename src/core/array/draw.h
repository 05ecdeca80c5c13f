/* Random numbers into a buffer, whatever its strides. */
#ifndef GG_CORE_ARRAY_DRAW_H
#define GG_CORE_ARRAY_DRAW_H

#include "core/array/call.h"

/* `type` is uniform_op or normal_op. A view gets what a contiguous buffer of its shape would. */
Status array_draw(ArrayCall *call, const OpType *type, const Value *generator, const Value *to);

#endif
