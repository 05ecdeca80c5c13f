/* Copies and fills. */
#ifndef GG_CORE_OPS_COPY_FILL_H
#define GG_CORE_OPS_COPY_FILL_H

#include "core/task/op.h"

extern const OpType copy_op; /* values: to, from */
extern const OpType fill_op; /* values: buffer, value */

/* What any copy asks of its two ends, whatever their strides. */
Status copy_check(const Buffer *to, const Buffer *from);

/* The work that fills `bytes` with an element, if that repeats within 4 bytes. */
bool fill_pattern(const void *element, size_t size, size_t bytes, Fill *fill);

#endif
