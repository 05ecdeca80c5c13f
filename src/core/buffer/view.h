/* Which views a buffer has, and their shapes. core/task/value.h makes them. */
#ifndef GG_CORE_BUFFER_VIEW_H
#define GG_CORE_BUFFER_VIEW_H

#include "core/buffer/buffer.h"

/* How many rows a slice has. Positions count from 1 and are inclusive; a null `last` is the end. */
Status slice_length(const Layout *layout, int64_t first, const int64_t *last, int64_t *count);

/* Works out a size of -1, and refuses a shape with another number of elements. */
Status reshape_resolve(const Layout *layout, Shape *shape);

/* The shape of the same bytes as another dtype, in which only the last axis changes. */
Status retype_shape(const Buffer *buffer, DType dtype, Shape *shape);

#endif
