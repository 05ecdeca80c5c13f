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

Status value_view(const Value *of, size_t offset, DType dtype, int rank, const int64_t *shape,
                  Value *out) {
  ASSERT(of->kind == VALUE_BUFFER);
  Value view = value_buffer((Buffer){of->buffer.storage, of->buffer.offset + offset});
  TRY(layout_new(dtype, rank, shape, &view.buffer.layout));
  storage_retain(view.buffer.storage);
  if (of->expr && expr_shifted(of->expr, offset, &view.expr) != OK) {
    value_clear(&view);
    return FAILED;
  }
  *out = view;
  return OK;
}

Status value_rows(const Value *of, const Value *first, int64_t count, Value *out) {
  const Layout *layout = of->buffer.layout;
  if (layout->rank == 0) return fail("a buffer with no dimensions has no rows");
  Window window = {layout->shape[0], count < 0 ? 1 : count};
  window.stride = window.rows ? layout->bytes / (size_t)window.rows : 0;
  size_t offset;
  TRY(window_offset(&window, first->number, &offset));
  int64_t shape[RANK_LIMIT];
  memcpy(shape, layout->shape, layout->rank * sizeof *shape);
  shape[0] = count;
  int dropped = count < 0;
  TRY(value_view(of, offset, layout->dtype, layout->rank - dropped, shape + dropped, out));
  if (!first->expr) return OK;
  expr_release(out->expr);
  out->expr = NULL;
  if (expr_window(of, first->expr, &window, &out->expr) == OK) return OK;
  value_clear(out);
  return FAILED;
}
