/* Sparse products and dense solves. Their operands meet in one dtype, and may be any views. `out`
   may be null. */
#ifndef GG_CORE_ARRAY_ALGEBRA_H
#define GG_CORE_ARRAY_ALGEBRA_H

#include "core/array/call.h"
#include "core/buffer/pattern.h"

Status array_sparse_product(ArrayCall *call, const Pattern *pattern, const Value *entries,
                            const Value *x, const Value *out, Value *result);

/* As in NumPy 2, `b` is a vector only if it has one axis, and the batch axes broadcast. */
Status array_solve(ArrayCall *call, const Value *a, const Value *b, bool positive, const Value *out,
                   Value *result);

#endif
