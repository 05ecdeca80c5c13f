/* What the ops that call a numerical library share. Their types set `calls_library`. */
#ifndef GG_CORE_OPS_LIBRARY_CALL_H
#define GG_CORE_OPS_LIBRARY_CALL_H

#include "core/task/op.h"

/* Whether the libraries for transforms, sparse products and solves take it. */
static inline bool is_library_dtype(DType dtype) { return dtype >= DT_FLOAT32; }

/* Refuses a value that is no contiguous buffer of such a dtype, and adds its access. What is
   written may overlap none of the values before it. */
Status library_use(const Op *op, int i, bool write, Task *task);

/* Refuses a value that is not of that dtype and shape. */
Status library_expect(const Op *op, int i, DType dtype, const Shape *shape);

/* For OpType.check_edit, where the nodes around one were recorded for its shapes. */
Status library_keep_shapes(const Op *op, const Op *edited);

/* As much of an address as a library may choose its kernels by. A temporary starts where an
   allocation does, so it is aligned as an ordinary buffer would be. */
static inline uint64_t alignment_class(const void *address) {
  return (uint64_t)__builtin_ctzll((uintptr_t)address | 16);
}

/* For Call.variant: a digest of the dtypes, shapes and alignments of the op's buffers. */
uint64_t library_variant(const Op *op);

/* Makes the task a call that solves the problem, whose workspace is still to come. */
Status library_call(const Op *op, Problem *problem, uint64_t variant, Task *task);

#endif
