#include "core/task/value.h"

#include <stdio.h>
#include <string.h>

#include "core/task/expr.h"

Status value_copy(const Value *value, Value *out) {
  const void *bytes = NULL;
  if (value->kind == VALUE_BYTES && !(bytes = mem_copy(value->bytes.data, value->bytes.size)))
    return FAILED;
  if (value->kind == VALUE_BUFFER) buffer_retain(&value->buffer);
  if (value->expr) refs_add(&value->expr->refs);
  *out = *value;
  out->ref = 0;
  if (bytes) out->bytes.data = bytes;
  return OK;
}

void value_clear(Value *value) {
  Value old = *value;
  *value = (Value){VALUE_NULL};
  expr_release(old.expr);
  if (old.kind == VALUE_BUFFER) buffer_clear(&old.buffer);
  if (old.kind == VALUE_BYTES) mem_free((void *)old.bytes.data);
}

bool value_equal(const Value *a, const Value *b) {
  if (a->kind != b->kind) return false;
  if (a->kind == VALUE_BUFFER)
    return a->buffer.storage == b->buffer.storage && a->buffer.offset == b->buffer.offset &&
           layout_equal(a->buffer.layout, b->buffer.layout);
  /* By their bits, which tell -0 from 0 and let a NaN equal itself. */
  return a->number.kind == b->number.kind && a->number.integer == b->number.integer &&
         (a->number.kind != NUMBER_COMPLEX || a->number.imaginary == b->number.imaginary);
}

ValueText value_text(const Value *value) {
  ValueText out;
  size_t room = sizeof out.text;
  switch (value->kind) {
    case VALUE_NULL: snprintf(out.text, room, "gpu.null"); break;
    case VALUE_BYTES: snprintf(out.text, room, "a string of %zu bytes", value->bytes.size); break;
    case VALUE_BUFFER:
      snprintf(out.text, room, "a buffer of %s", layout_text(value->buffer.layout).text);
      break;
    case VALUE_NUMBER:
      snprintf(out.text, room, "the %s %s",
               value->number.kind == NUMBER_BOOLEAN ? "boolean" : "number",
               number_text(value->number).text);
  }
  return out;
}

Status value_view(const Value *of, const View *view, Value *out) {
  ASSERT(of->kind == VALUE_BUFFER);
  size_t shift = (size_t)view->shift; /* which may wrap, and wraps back in any sum */
  Value made = value_buffer((Buffer){of->buffer.storage, of->buffer.offset + shift});
  TRY(layout_strided(view->dtype, view->shape.rank, view->shape.sizes, view->strides,
                     &made.buffer.layout));
  storage_retain(made.buffer.storage);
  if (of->expr && expr_shifted(of->expr, shift, &made.expr) != OK) {
    value_clear(&made);
    return FAILED;
  }
  *out = made;
  return OK;
}

Status value_element(const Value *of, size_t index, Value *out) {
  const Layout *layout = of->buffer.layout;
  View view = {layout->dtype};
  for (int i = layout->rank; i-- > 0; index /= (size_t)layout->shape[i])
    view.shift +=
        (int64_t)(index % (size_t)layout->shape[i]) * layout->strides[i] * dtypes[view.dtype].size;
  return value_view(of, &view, out);
}

Status value_narrow(const Value *of, int axis, const Value *position, int64_t count, Value *out) {
  const Layout *layout = of->buffer.layout;
  int64_t stride = layout->count ? layout->strides[axis] * dtypes[layout->dtype].size : 0;
  Window window = {layout->shape[axis], count == DROP_AXIS ? 1 : count, count ? (size_t)stride : 0};
  size_t shift;
  if (window_offset(&window, position->number, &shift) != OK)
    return fail("%s, on axis %d of %s", error_message(), axis + 1, layout_text(layout).text);
  View view;
  view_of(layout, &view);
  view.shift = (int64_t)shift;
  view.shape.sizes[axis] = count;
  if (count == DROP_AXIS) view_drop_axis(&view, axis);
  TRY(value_view(of, &view, out));
  if (!position->expr) return OK;
  expr_release(out->expr);
  out->expr = NULL;
  if (expr_window(of, position->expr, &window, &out->expr) == OK) return OK;
  value_clear(out);
  return FAILED;
}

static Status take_positions(Value *value, int first_axis, const Subscript *subscripts, int count) {
  for (int i = count; i-- > 0;) { /* backwards, so that dropping an axis renumbers none to come */
    if (subscripts[i].position.kind == VALUE_NULL) continue;
    Value rest;
    TRY(value_narrow(value, first_axis + i, &subscripts[i].position, DROP_AXIS, &rest));
    value_clear(value);
    *value = rest;
  }
  return OK;
}

Status value_subscript(const Value *of, int first_axis, const Subscript *subscripts, int count,
                       Value *out) {
  const Layout *layout = of->buffer.layout;
  if (layout->rank == 0 && count > 0) return fail("a buffer with no dimensions has no rows");
  if (first_axis + count > layout->rank)
    return fail("too many positions: %s has no axis %d", layout_text(layout).text,
                first_axis + count);
  View view;
  view_of(layout, &view);
  for (int i = 0; i < count; i++)
    if (subscripts[i].position.kind == VALUE_NULL)
      TRY(view_slice(&view, first_axis + i, subscripts[i].slice));
  Value made;
  TRY(value_view(of, &view, &made));
  Status status = take_positions(&made, first_axis, subscripts, count);
  if (status == OK) *out = made;
  else value_clear(&made);
  return status;
}
