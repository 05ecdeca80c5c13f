/* From the strides of a matrix product's operands to the arguments of a BLAS. Every back end is
   given the same numbers, so the CPU's results vouch for what a GPU's library is told. */
#ifndef GG_CORE_OPS_GEMM_H
#define GG_CORE_OPS_GEMM_H

#include "backend/backend.h"
#include "core/buffer/layout.h"

enum { GEMM_A, GEMM_B, GEMM_OUT, GEMM_OPERANDS };

/* A stride is 0 for an operand that does not vary along the loop. */
typedef struct GemmLoop {
  int64_t size, strides[GEMM_OPERANDS];
} GemmLoop;

/* A product as a nest of loops around `out += a * b`. Only `terms` may be empty. */
typedef struct GemmNest {
  GemmLoop rows, columns, terms;
  int batch_rank;
  GemmLoop batch[RANK_LIMIT]; /* the innermost first */
} GemmNest;

/* Adds a loop around the batch. */
void gemm_add_batch(GemmNest *nest, const GemmLoop *loop);

/* Sets the sizes and strides of a Gemm that has its addresses, and may swap its factors. Returns
   false if no one call can do the product. */
bool gemm_arrange(const GemmNest *nest, Gemm *gemm);

/* After gemm_arrange has failed: an operand that stands in the way, and that would not if it were
   contiguous and had all of the batch axes. */
int gemm_obstacle(const GemmNest *nest);

#endif
