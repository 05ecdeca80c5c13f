#include "core/array/matmul.h"

#include "core/array/assign.h"
#include "core/map/product.h"

static bool reads_out(const Op *op) {
  const Value *beta = &op->values[MATMUL_BETA];
  return beta->expr || (beta->kind == VALUE_NUMBER && number_real(beta->number) != 0);
}

static Status make_out(ArrayCall *call, Op *op, DType dtype, bool ordinary) {
  if (reads_out(op)) return fail("matmul: 'beta' scales what 'out' holds, so 'out' must be given");
  Shape shape;
  TRY(matmul_result(op, &dtype, &shape));
  return array_new(call, op->device, dtype, &shape, ordinary && !op_mentions_temporary(op),
                   &op->values[MATMUL_OUT]);
}

/* Gives a factor each batch axis of `out`, which ends in a matrix unless a factor is a vector. */
static Status spread(ArrayCall *call, const Op *op, const Value *factor, Value *out) {
  const Layout *layout = layout_of(factor);
  Shape shape = layout_shape(layout_of(&op->values[MATMUL_OUT]));
  for (int i = MATMUL_A; i <= MATMUL_B; i++) shape.rank -= layout_of(&op->values[i])->rank > 1;
  for (int i = layout->rank - 2; i < layout->rank; i++)
    shape.sizes[shape.rank++] = layout->shape[i];
  View view;
  TRY(view_broadcast(layout, &shape, &view));
  return array_view(call, factor, &view, out);
}

/* Replaces an operand with a contiguous one. One that is so already lacks only batch axes. */
static Status pack(ArrayCall *call, Op *op, int which) {
  Value *operand = &op->values[which], old = *operand;
  const Layout *layout = layout_of(&old);
  if (which == MATMUL_OUT && !reads_out(op)) {
    Shape shape = layout_shape(layout);
    return array_new(call, op->device, layout->dtype, &shape, false, operand);
  }
  if (layout->contiguous) TRY(spread(call, op, operand, &old));
  return array_contiguous(call, &old, operand);
}

static Status multiply(ArrayCall *call, Op *op) {
  Value out = op->values[MATMUL_OUT];
  bool packs_out = false;
  for (;;) {
    int obstacle;
    TRY(matmul_find_obstacle(op, &obstacle));
    if (obstacle == MATMUL_NO_OBSTACLE) break;
    TRY(pack(call, op, obstacle));
    packs_out |= obstacle == MATMUL_OUT;
  }
  TRY(array_submit(call, op));
  return packs_out ? array_copy(call, &out, &op->values[MATMUL_OUT]) : OK;
}

Status array_matmul(ArrayCall *call, Op *op, DType dtype, bool ordinary, Value *result) {
  Value *out = &op->values[MATMUL_OUT];
  for (int i = MATMUL_A; i <= MATMUL_OUT; i++)
    TRY(scope_resolve(call->scope, &op->values[i], &op->values[i]));
  op->recorded = call->scope->recording != NULL;
  TRY(op_place(op));
  TRY(product_begin(call->scope->context, op));
  if (out->kind == VALUE_NULL) {
    TRY(make_out(call, op, dtype, ordinary));
    *result = *out;
  } else if (dtype != DT_NONE && dtype != layout_of(out)->dtype) {
    return fail("matmul: 'dtype' is %s, but 'out' is %s", dtypes[dtype].name,
                layout_text(layout_of(out)).text);
  }
  return multiply(call, op);
}
