#include "core/array/assign.h"

#include "core/ops/copy_fill.h"

static const char *const plain = "z = x";

static Status submit_pair(ArrayCall *call, const OpType *type, const Value *to, const Value *from) {
  return array_submit(call, &(Op){type, (Value[]){*to, *from}, 2});
}

static Status move(ArrayCall *call, const char *name, const Value *to, const Value *from) {
  if (from->kind == VALUE_BUFFER && dtypes[layout_of(from)->dtype].kind == 'c' &&
      dtypes[layout_of(to)->dtype].kind != 'c' && layout_of(to)->dtype != DT_BOOL)
    return fail("%s: %s cannot hold complex numbers: take b:real(), b:imag() or b:abs()", name,
                dtypes[layout_of(to)->dtype].name);
  return array_map(call, name, plain, layout_of(to)->dtype, (Operands){to, from}, 0);
}

/* A temporary is filled by a map, which can join the kernel that reads it. */
Status array_fill(ArrayCall *call, const Value *to, const Value *number) {
  if (number->kind != VALUE_NUMBER || (layout_of(to)->contiguous && !value_is_temporary(to)))
    return submit_pair(call, &fill_op, to, number);
  return move(call, "fill", to, number);
}

Status array_convert(ArrayCall *call, const Value *from, DType dtype, Value *out) {
  Shape shape = layout_shape(layout_of(from));
  TRY(array_new(call, array_device(from), dtype, &shape, false, out));
  return move(call, dtype == layout_of(from)->dtype ? "copy" : "astype", out, from);
}

Status array_contiguous(ArrayCall *call, const Value *from, Value *out) {
  if (!layout_of(from)->contiguous) return array_convert(call, from, layout_of(from)->dtype, out);
  *out = *from;
  return OK;
}

/* Between devices only runs of bytes move, so a view with gaps is packed or unpacked on its own. */
static Status copy_across(ArrayCall *call, const Value *to, const Value *from) {
  Value packed, arrived;
  TRY(array_contiguous(call, from, &packed));
  if (layout_of(to)->contiguous) return submit_pair(call, &copy_op, to, &packed);
  Shape shape = layout_shape(layout_of(to));
  TRY(array_new(call, array_device(to), layout_of(to)->dtype, &shape, false, &arrived));
  TRY(submit_pair(call, &copy_op, &arrived, &packed));
  return move(call, "copy", to, &arrived);
}

Status array_copy(ArrayCall *call, const Value *to, const Value *from) {
  TRY(copy_check(&to->buffer, &from->buffer));
  if (array_device(to) != array_device(from)) return copy_across(call, to, from);
  if (layout_of(to)->contiguous && layout_of(from)->contiguous && !value_is_temporary(from))
    return submit_pair(call, &copy_op, to, from);
  return move(call, "copy", to, from);
}

/* A param may come to overlap later. Until it does, the plan fuses the copy away. */
static Status may_overlap(const ArrayCall *call, const Value *to, const Value *from,
                          bool *overlaps) {
  Value a, b;
  TRY(scope_resolve(call->scope, to, &a));
  TRY(scope_resolve(call->scope, from, &b));
  bool same =
      buffers_coincide(&a.buffer, &b.buffer) && a.buffer.layout->dtype == b.buffer.layout->dtype;
  *overlaps = buffers_overlap(&a.buffer, &b.buffer) && !same;
  if (call->scope->recording && (to->expr || from->expr))
    *overlaps |= a.buffer.storage == b.buffer.storage ||
                 !(value_is_temporary(to) || value_is_temporary(from));
  return OK;
}

Status array_assign(ArrayCall *call, const Value *to, const Value *from) {
  if (from->kind == VALUE_NUMBER) return array_fill(call, to, from);
  if (from->kind != VALUE_BUFFER)
    return fail("assign: expected a number or a buffer, got %s", value_text(from).text);
  Shape shape = layout_shape(layout_of(to));
  if (!layout_broadcasts_to(layout_of(from), &shape))
    return fail("assign: cannot broadcast %s to %s", layout_text(layout_of(from)).text,
                layout_text(layout_of(to)).text);
  bool overlaps;
  Value source = *from;
  TRY(may_overlap(call, to, from, &overlaps));
  if (overlaps) TRY(array_convert(call, from, layout_of(from)->dtype, &source));
  return move(call, "assign", to, &source);
}
