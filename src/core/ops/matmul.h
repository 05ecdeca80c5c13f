/* Matrix products: out = alpha * a * b + beta * out, as a call into the back end's library. */
#ifndef GG_CORE_OPS_MATMUL_H
#define GG_CORE_OPS_MATMUL_H

#include "core/task/op.h"

enum { MATMUL_A, MATMUL_B, MATMUL_OUT, MATMUL_ALPHA, MATMUL_BETA, MATMUL_WORKSPACE, MATMUL_VALUES };
enum { MATMUL_TRANSPOSE_A = 1, MATMUL_TRANSPOSE_B = 2, MATMUL_TF32 = 4 }; /* Op.options */

extern const OpType matmul_op;

/* For an op that has no `out` yet. A dtype of DT_NONE becomes the factors', and another is
   checked. */
Status matmul_result(const Op *op, DType *dtype, Shape *shape);

/* The op is one call, and so takes only the strides that a BLAS can. This checks its buffers, and
   finds one that must first be made contiguous, or if it is so, be given all of the batch axes. */
enum { MATMUL_NO_OBSTACLE = -1 };
Status matmul_find_obstacle(const Op *op, int *which);

#endif
