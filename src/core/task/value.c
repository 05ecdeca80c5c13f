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
    case VALUE_TABLE: snprintf(out.text, room, "a table"); break;
    case VALUE_TEXTURE: snprintf(out.text, room, "a texture"); break;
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
  /* The shift may wrap, and wraps back in any sum. An empty view has no first element to go to. */
  size_t shift = shape_count(&view->shape) ? (size_t)view->shift : 0;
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

/* A view that is being cut from a buffer, one axis at a time. Positions that follow params move the
   anchor, whose expression it owns, and the others add to the view's shift from there. */
typedef struct Cut {
  Value anchor;
  View view;
} Cut;

static void cut_begin(Cut *cut, const Value *of) {
  cut->anchor = *of;
  if (of->expr) refs_add(&of->expr->refs);
  view_of(of->buffer.layout, &cut->view);
}

/* `axis` is the one to blame if the status so far is a failure. */
static Status cut_end(Cut *cut, Status status, int axis, Value *out) {
  if (status == OK) status = value_view(&cut->anchor, &cut->view, out);
  else
    status = fail("%s, on axis %d of %s", error_message(), axis + 1,
                  layout_text(cut->anchor.buffer.layout).text);
  expr_release(cut->anchor.expr);
  return status;
}

static Status move_anchor(Value *anchor, Expr *position, const Window *window, size_t shift) {
  Expr *moved;
  TRY(expr_window(anchor, position, window, &moved));
  expr_release(anchor->expr);
  anchor->expr = moved;
  anchor->buffer.offset += shift;
  return OK;
}

static Status cut_window(Cut *cut, int axis, const Value *position, int64_t count) {
  View *view = &cut->view;
  bool empty = count == 0 || cut->anchor.buffer.layout->count == 0;
  Window window = {view->shape.sizes[axis], count == DROP_AXIS ? 1 : count,
                   empty ? 0 : (size_t)(view->strides[axis] * dtypes[view->dtype].size)};
  size_t shift;
  TRY(window_offset(&window, position->number, &shift));
  if (position->expr) TRY(move_anchor(&cut->anchor, position->expr, &window, shift));
  else view->shift += (int64_t)shift;
  if (count == DROP_AXIS) view_drop_axis(view, axis);
  else view->shape.sizes[axis] = count;
  return OK;
}

/* It is a window that moves, and a fixed step through that. */
static Status cut_moving_slice(Cut *cut, int axis, const Subscript *slice) {
  Value low = slice->step < 0 ? slice->last : slice->first, start;
  Value high = slice->step < 0 ? slice->first : slice->last;
  if (low.kind == VALUE_NULL) low = value_number(number_integer(1));
  if (high.kind == VALUE_NULL) high = value_number(number_integer(-1));
  int64_t count;
  TRY(value_span(&low, &high, cut->view.shape.sizes[axis], &start, &count));
  Status status = cut_window(cut, axis, &start, count);
  value_clear(&start);
  return status == OK ? view_slice(&cut->view, axis, (Slice){.step = slice->step}) : status;
}

static Status cut_axis(Cut *cut, int axis, const Subscript *subscript) {
  const Value *first = &subscript->first, *last = &subscript->last;
  if (subscript->position.kind != VALUE_NULL)
    return cut_window(cut, axis, &subscript->position, DROP_AXIS);
  if (first->expr || last->expr) return cut_moving_slice(cut, axis, subscript);
  Slice slice = {0, 0, subscript->step, first->kind != VALUE_NULL, last->kind != VALUE_NULL};
  if (slice.has_first) TRY(position_whole(first->number, &slice.first));
  if (slice.has_last) TRY(position_whole(last->number, &slice.last));
  return view_slice(&cut->view, axis, slice);
}

Status value_narrow(const Value *of, int axis, const Value *position, int64_t count, Value *out) {
  Cut cut;
  cut_begin(&cut, of);
  return cut_end(&cut, cut_window(&cut, axis, position, count), axis, out);
}

Status value_subscript(const Value *of, int first_axis, const Subscript *subscripts, int count,
                       Value *out) {
  const Layout *layout = of->buffer.layout;
  if (layout->rank == 0 && count > 0) return fail("a buffer with no dimensions has no rows");
  if (first_axis + count > layout->rank)
    return fail("too many positions: %s has no axis %d", layout_text(layout).text,
                first_axis + count);
  Cut cut;
  cut_begin(&cut, of);
  Status status = OK;
  while (status == OK && count-- > 0) /* backwards, so dropping an axis renumbers none to come */
    status = cut_axis(&cut, first_axis + count, &subscripts[count]);
  return cut_end(&cut, status, first_axis + count, out);
}
