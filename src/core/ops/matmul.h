/* Matrix products: out = alpha * a * b + beta * out, as a call into the back end's library. */
#ifndef GG_CORE_OPS_MATMUL_H
#define GG_CORE_OPS_MATMUL_H

#include "core/task/op.h"

enum { MATMUL_A, MATMUL_B, MATMUL_OUT, MATMUL_ALPHA, MATMUL_BETA, MATMUL_WORKSPACE, MATMUL_VALUES };
enum { MATMUL_TRANSPOSE_A = 1, MATMUL_TRANSPOSE_B = 2, MATMUL_TF32 = 4 }; /* Op.options */

extern const OpType matmul_op;

/* The shape of the result, for an op that was given no `out`. */
Status matmul_result_shape(const Op *op, Shape *shape);

#endif
