#include "core/array/draw.h"

#include "core/array/assign.h"
#include "core/ops/random.h"

/* The kernels store runs of neighbours, so a view with gaps gets a copy of what they draw. */
Status array_draw(ArrayCall *call, Op *op) {
  Value to = op->values[DRAW_BUFFER], drawn;
  const Layout *layout = layout_of(&to);
  if (layout->contiguous) return array_submit(call, op);
  TRY(buffer_check_writable(&to.buffer)); /* before the generator moves on */
  Shape shape = layout_shape(layout);
  TRY(array_new(call, array_device(&to), layout->dtype, &shape, false, &drawn));
  op->values[DRAW_BUFFER] = drawn;
  TRY(array_submit(call, op));
  return array_copy(call, &to, &drawn);
}

static Status check_logits(const Value *generator, const Value *logits) {
  const Layout *layout = layout_of(logits);
  if (dtypes[layout->dtype].kind != 'f')
    return fail("categorical needs logits that are floats, got %s", layout_text(layout).text);
  if (layout->rank == 0 || layout->shape[layout->rank - 1] == 0)
    return fail("categorical needs a last axis with something to choose, got %s",
                layout_text(layout).text);
  if (array_device(generator) == array_device(logits)) return OK;
  return fail("categorical mixes devices: the generator is on %s and the logits are on %s",
              array_device(generator)->name, array_device(logits)->name);
}

/* If each logit has noise of Gumbel's distribution added, the greatest falls at each index with the
   probability that softmax gives it. The noise comes from 53 bits, since 24 would cut off the tail
   by which an unlikely index wins. */
Status array_categorical(ArrayCall *call, const Value *generator, const Value *logits, Value *out) {
  TRY(check_logits(generator, logits));
  Shape shape = layout_shape(layout_of(logits));
  Value noise;
  TRY(array_new(call, array_device(logits), DT_FLOAT64, &shape, false, &noise));
  shape.rank--;
  TRY(array_new(call, array_device(logits), DT_INT64, &shape, false, out));
  TRY(array_submit(call, &(Op){&uniform_op, (Value[]){noise, *generator}, DRAW_LOW}));
  return array_fold(call, "categorical", REDUCE_ARGMAX, "(@)x - log(-log(y))", DT_FLOAT64,
                    (Operands){out, logits, &noise}, 1u << shape.rank);
}
