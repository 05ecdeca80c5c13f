/* map and reduce. data: a Formula. values: its operands, and for a reduce then `out`.

   A reduce's options have a bit for each axis that it reduces, from the first, or are 0 for all. A
   map's are 0, or else 1 + the axis that its subscripts go along: the output then has the indices'
   axes in place of that one.

   A recorded one prepares its accesses but no work, which the plan makes for whole groups. */
#ifndef GG_CORE_MAP_MAP_H
#define GG_CORE_MAP_MAP_H

#include "core/map/formula.h"
#include "core/task/op.h"

extern const OpType map_op, reduce_op;

/* A product passes for a reduce in what follows, up to elementwise_has_complex. */
static inline bool op_multiplies(const Op *op) { return op->type->form == FORM_PRODUCT; }

static inline const Formula *op_formula(const Op *op) {
  ASSERT(op->type->form == FORM_MAP || op_multiplies(op));
  return op->data;
}

static inline bool op_reduces(const Op *op) { return op_formula(op)->reduction != NO_REDUCTION; }

/* These are about its `i`th value. */
static inline bool elementwise_is_result(const Op *op, size_t i) {
  return i == op_formula(op)->count;
}
static inline bool elementwise_writes(const Op *op, size_t i) {
  return elementwise_is_result(op, i) || op_formula(op)->assigned[i];
}
static inline bool elementwise_overwrites(const Op *op, size_t i) {
  return elementwise_is_result(op, i) || op_formula(op)->overwritten[i];
}
static inline bool elementwise_subscripts(const Op *op, size_t i) {
  return !elementwise_is_result(op, i) && op_formula(op)->subscripted[i];
}

/* What the formula sees a value as. */
DType elementwise_dtype(const Op *op, size_t i);
bool elementwise_has_complex(const Op *op);

/* The shape that its formula goes over. Returns how many elements that has. */
size_t elementwise_shape(const Op *op, Shape *shape);

/* For an operand that is subscripted: the axis that a subscript goes along, and the axes by which
   each of the op's `length` elements finds where that starts. */
Axis table_subscript(const Op *op, size_t i);
void table_axes(const Op *op, size_t i, size_t length, Axes *axes);

/* Checks the values, and adds their accesses to the task. */
Status elementwise_use(const Op *op, Task *task);

/* For a reduce that has no `out` yet: checks all but its axes, and then gives its default dtype. */
Status reduce_check_operands(const Op *op);
Status reduce_result_dtype(const Op *op, DType *dtype);

#endif
