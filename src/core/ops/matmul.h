/* Matrix products, out = alpha * a * b + beta * out: their rules, and their calls into the back
   end's library. core/map/product.h has the operation, which may be a generated kernel instead. */
#ifndef GG_CORE_OPS_MATMUL_H
#define GG_CORE_OPS_MATMUL_H

#include "core/task/op.h"

enum { MATMUL_A, MATMUL_B, MATMUL_OUT, MATMUL_ALPHA, MATMUL_BETA, MATMUL_VALUES };
enum { MATMUL_TRANSPOSE_A = 1, MATMUL_TRANSPOSE_B = 2, MATMUL_TF32 = 4 }; /* Op.options */

const char *matmul_value_name(const Op *op, size_t i);

/* For an op that has no `out` yet. A dtype of DT_NONE becomes the factors', and another is
   checked. */
Status matmul_result(const Op *op, DType *dtype, Shape *shape);

/* The op is one call, and so takes only the strides that a BLAS can. This checks its buffers, and
   finds one that must first be made contiguous, or if it is so, be given all of the batch axes. */
enum { MATMUL_NO_OBSTACLE = -1 };
Status matmul_find_obstacle(const Op *op, int *which);

/* Checks the values, and describes the product. If `out` is empty, the sizes are 0. */
Status matmul_read(const Op *op, Gemm *gemm);

/* Whether `out` is read. The op must have passed matmul_read, as must that of matmul_axes. */
bool matmul_adds(const Op *op);

/* How `a` or `b` is gone through: from one element of `out` to the next, and from term to term. */
void matmul_axes(const Op *op, int factor, Axes *results, Axis *terms);

/* Adds the accesses of `a`, `b` and `out`. */
Status matmul_use(const Op *op, Task *task);

/* Makes the task a call into the library. */
Status matmul_prepare_call(const Op *op, const Gemm *gemm, Task *task);

#endif
