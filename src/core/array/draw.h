/* Random numbers into a buffer, whatever its strides, and random choices. */
#ifndef GG_CORE_ARRAY_DRAW_H
#define GG_CORE_ARRAY_DRAW_H

#include "core/array/call.h"

/* `op` is a draw of core/ops/random.h. A view gets what a contiguous buffer of its shape would. */
Status array_draw(ArrayCall *call, Op *op);

/* An index along the last axis of each row, with the probabilities of its softmax. */
Status array_categorical(ArrayCall *call, const Value *generator, const Value *logits, Value *out);

#endif
