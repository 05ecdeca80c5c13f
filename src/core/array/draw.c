#include "core/array/draw.h"

#include "core/array/assign.h"

static Status submit_draw(ArrayCall *call, const OpType *type, const Value *generator,
                          const Value *to) {
  return array_submit(call, &(Op){type, (Value[]){*to, *generator}, 2});
}

/* The kernels store runs of neighbours, so a view with gaps gets a copy of what they draw. */
Status array_draw(ArrayCall *call, const OpType *type, const Value *generator, const Value *to) {
  const Layout *layout = layout_of(to);
  if (layout->contiguous) return submit_draw(call, type, generator, to);
  TRY(buffer_check_writable(&to->buffer)); /* before the generator moves on */
  Shape shape = layout_shape(layout);
  Value drawn;
  TRY(array_new(call, array_device(to), layout->dtype, &shape, false, &drawn));
  TRY(submit_draw(call, type, generator, &drawn));
  return array_copy(call, to, &drawn);
}
