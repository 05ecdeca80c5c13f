/* Scattering, with results that repeat to the bit. So no two threads of a launch ever write one
   element, and all the positions that have one index must be brought together.

   A few indices are simply compared with each other, in one launch. Otherwise each becomes a word,
   with the index as a key above its position, and the words are sorted by key. An index that is out
   of range is reported then, and gets a key that the later stages pass over. Equal keys now form a
   run, in the order of their positions, and the last of each run stores its value.

   A run may be far too long for one thread to add up. So the words are cut into chunks, and a
   thread sums the runs of one chunk. A run that starts after the chunk does is added to the buffer.
   The first may have started earlier, so it is set aside as a carry. The carries are a smaller put
   of the same kind, whose words are the first of each chunk, and so on until one chunk is left. */
#include "core/ops/put.h"
#include "core/array/assign.h"
#include "core/array/sort.h"
#include "core/array/take.h"

typedef struct Put {
  ArrayCall *call;
  Value buffer, indices, values;
  PutOptions options;
} Put;

static Status submit_stage(const Put *put, PutStage stage, const Value *made) {
  Value values[] = {put->buffer, put->indices, stage == PUT_KEYS ? (Value){0} : put->values,
                    made ? *made : (Value){0}};
  PutOptions options = put->options;
  options.stage = (uint8_t)stage;
  return array_submit(put->call, &(Op){&put_op, values, made ? PUT_MADE + 1 : PUT_MADE,
                                       .options = put_options(options)});
}

static int bits_to_hold(uint64_t n) { return n ? 64 - __builtin_clzll(n) : 0; }

/* Replaces the indices with the sorted words, which keep their shape. */
static Status sort_positions(Put *put) {
  const Layout *layout = layout_of(&put->buffer), *indices = layout_of(&put->indices);
  int key_bits = bits_to_hold((uint64_t)layout->shape[put->options.axis]);
  int position_bits = bits_to_hold(indices->count - 1);
  if (key_bits + position_bits > 64)
    return fail("put: %s are too many indices to sort for %s: put them in parts",
                layout_text(indices).text, layout_text(layout).text);
  put->options.position_bits = (uint8_t)position_bits;
  Shape shape = layout_shape(indices);
  Value words;
  TRY(array_new(put->call, array_device(&put->buffer), DT_UINT64, &shape, false, &words));
  TRY(submit_stage(put, PUT_KEYS, &words));
  put->indices = words;
  return array_sort_words(put->call, &put->indices, position_bits, key_bits);
}

static Status add_runs(Put *put) {
  const Layout *layout = layout_of(&put->buffer);
  Shape shape = layout_shape(layout);
  View firsts = {DT_UINT64, {1, {(int64_t)layout_of(&put->indices)->count}}, {1}};
  PutStage stage = PUT_SUMS;
  for (; firsts.shape.sizes[0] > PUT_CHUNK; stage = PUT_CARRIES) {
    Value carries, words = put->indices;
    firsts.shape.sizes[0] = (firsts.shape.sizes[0] - 1) / PUT_CHUNK + 1;
    firsts.strides[0] *= PUT_CHUNK;
    shape.sizes[put->options.axis] = firsts.shape.sizes[0];
    TRY(array_new(put->call, array_device(&put->buffer), put_partial_dtype(layout->dtype), &shape,
                  false, &carries));
    TRY(submit_stage(put, stage, &carries));
    TRY(array_view(put->call, &words, &firsts, &put->indices));
    put->values = carries;
  }
  return submit_stage(put, stage, NULL);
}

/* Replaces an input with a copy if it needs converting, or if the put might write it. A param of
   the buffer's dtype may come to overlap later, though never a temporary. */
static Status set_apart(const Put *put, Value *input, DType dtype) {
  const Scope *scope = put->call->scope;
  Value given = *input, a, b;
  TRY(scope_resolve(scope, &put->buffer, &a));
  TRY(scope_resolve(scope, &given, &b));
  bool overlaps = buffers_overlap(&a.buffer, &b.buffer);
  if (scope->recording && (put->buffer.expr || given.expr))
    overlaps |=
        a.buffer.storage == b.buffer.storage ||
        (dtype == layout_of(&a)->dtype && !value_is_temporary(&a) && !value_is_temporary(&b));
  if (!overlaps && layout_of(&given)->dtype == dtype) return OK;
  return error_within(array_convert(put->call, &given, dtype, input), "put");
}

static Status check(const Put *put, int64_t given, int *axis, Shape *shape) {
  const Layout *layout = layout_of(&put->buffer);
  TRY(axis_resolve(layout, given, axis));
  TRY(indexed_shape(layout, *axis, layout_of(&put->indices), shape));
  TRY(put_check_values(&put->values, layout->dtype, shape));
  return buffer_check_writable(&put->buffer.buffer);
}

Status array_put(ArrayCall *call, const Value *into, const Value *indices, const Value *values,
                 int64_t given, bool adds) {
  Put put = {call, *into, *indices, *values};
  int axis;
  Shape shape;
  TRY(error_within(check(&put, given, &axis, &shape), "put"));
  put.options = (PutOptions){.axis = (uint8_t)axis, .adds = adds};
  if (values->kind == VALUE_BUFFER) TRY(set_apart(&put, &put.values, layout_of(into)->dtype));
  if (layout_of(indices)->count <= PUT_FEW_LIMIT) {
    TRY(set_apart(&put, &put.indices, layout_of(indices)->dtype));
    return submit_stage(&put, PUT_FEW, NULL);
  }
  if (shape_count(&shape) == 0) return OK;
  TRY(sort_positions(&put));
  return adds ? add_runs(&put) : submit_stage(&put, PUT_LAST, NULL);
}
