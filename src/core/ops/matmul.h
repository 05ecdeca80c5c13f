/* Matrix products: out = alpha * a * b + beta * out, as a call into the back end's library. */
#ifndef GG_CORE_OPS_MATMUL_H
#define GG_CORE_OPS_MATMUL_H

#include "core/graph/record.h"

enum { MATMUL_A, MATMUL_B, MATMUL_OUT, MATMUL_ALPHA, MATMUL_BETA, MATMUL_WORKSPACE, MATMUL_VALUES };
enum { MATMUL_TRANSPOSE_A = 1, MATMUL_TRANSPOSE_B = 2, MATMUL_TF32 = 4 }; /* bits of the tag */

extern const OpType matmul_op;

/* The shape of the product of an op's `a` and `b`. */
Status matmul_shape(const Op *op, int *rank, int64_t shape[RANK_LIMIT]);

/* As submit, for an op whose workspace is still null. */
Status matmul_submit(const Scope *scope, Op *op, Node **node);

#endif
