/* map and reduce. data: a Formula. values: its operands, and for a reduce then `out`.

   A recorded one prepares its accesses but no work, which the plan makes for whole groups. */
#ifndef GG_CORE_MAP_MAP_H
#define GG_CORE_MAP_MAP_H

#include "core/map/formula.h"
#include "core/task/op.h"

extern const OpType map_op, reduce_op;

static inline bool op_reduces(const Op *op) {
  ASSERT(op->type->form == FORM_MAP);
  return ((const Formula *)op->data)->reduction != NO_REDUCTION;
}

static inline bool elementwise_writes(const Op *op, size_t i) {
  const Formula *formula = op->data;
  return i == formula->count || formula->assigned[i];
}

/* How many elements it covers. */
size_t elementwise_length(const Op *op);

/* What the formula sees a value as. */
DType elementwise_dtype(const Op *op, size_t i);

/* Checks the values, and adds their accesses to the task. */
Status elementwise_use(const Op *op, Task *task);

/* The dtype that `out` should have, for a placed reduce that has none yet. */
Status reduce_result_dtype(const Op *op, DType *dtype);

#endif
