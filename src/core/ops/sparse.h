/* The product of a sparse matrix and a dense vector or matrix. */
#ifndef GG_CORE_OPS_SPARSE_H
#define GG_CORE_OPS_SPARSE_H

#include "core/buffer/pattern.h"
#include "core/task/op.h"

/* values: as below. The last three are the parts of a Pattern, which no edit can replace.
   options: from sparse_options. */
extern const OpType sparse_op;

enum { SPARSE_ENTRIES, SPARSE_X, SPARSE_OUT, SPARSE_OFFSETS, SPARSE_COLUMNS, SPARSE_WIDTH };
enum { SPARSE_VALUES = SPARSE_WIDTH + 1 };

enum { SPARSE_LONG_ROWS = 1 };
uint32_t sparse_options(const Pattern *pattern);

/* Whether the last three values have a pattern's dtypes and sizes, which preparing takes on trust.
 */
bool sparse_is_sound(const Op *op);

/* The shape of the product, or why there is none. */
Status sparse_result(int64_t height, int64_t width, const Layout *x, Shape *shape);

#endif
