#include "core/array/build.h"

#include <math.h>

#include "core/array/promote.h"

/* --- Joining --- */

static bool fits_beside(const Layout *first, const Layout *other, int free_axis) {
  if (first->rank != other->rank) return false;
  for (int i = 0; i < first->rank; i++)
    if (i != free_axis && first->shape[i] != other->shape[i]) return false;
  return true;
}

static Status check_part(const Join *join, size_t i, int axis) {
  const Value *first = join->parts, *part = first + i;
  if (array_device(part) != array_device(first))
    return fail("buffer 1 is on %s and buffer %zu is on %s", array_device(first)->name, i + 1,
                array_device(part)->name);
  if (join->dtype != DT_NONE && join->dtype != DT_BOOL && !is_complex(join->dtype) &&
      is_complex(layout_of(part)->dtype))
    return fail("%s cannot hold the complex numbers of buffer %zu", dtypes[join->dtype].name,
                i + 1);
  if (fits_beside(layout_of(first), layout_of(part), join->stacks ? -1 : axis)) return OK;
  error_set("buffer 1 is %s and buffer %zu is %s", layout_text(layout_of(first)).text, i + 1,
            layout_text(layout_of(part)).text);
  return join->stacks ? error_within(FAILED, "the shapes must be the same")
                      : error_within(FAILED, "the shapes may differ only on axis %d", axis + 1);
}

static Status find_axis(const Join *join, View *result, int *axis) {
  const Layout *first = layout_of(join->parts);
  view_of(first, result);
  if (!join->stacks) return axis_resolve(first, join->axis, axis);
  int places = first->rank + 1;
  if (join->axis == 0 || join->axis > places || join->axis < -places)
    return fail("a new axis of %s must be from 1 to %d, or from -1 to -%d, got %lld",
                layout_text(first).text, places, places, (long long)join->axis);
  *axis = (int)(join->axis > 0 ? join->axis - 1 : join->axis + places);
  return view_add_axis(result, *axis, 1, 0);
}

static int64_t length_of(const Join *join, size_t i, int axis) {
  return join->stacks ? 1 : layout_of(&join->parts[i])->shape[axis];
}

/* Sets the result's dtype and shape. */
static Status measure(const Join *join, View *result, int *axis) {
  if (join->count == 0) return fail("the list of buffers is empty");
  TRY(find_axis(join, result, axis));
  int64_t *length = &result->shape.sizes[*axis];
  *length = 0;
  for (size_t i = 0; i < join->count; i++) {
    TRY(check_part(join, i, *axis));
    result->dtype = promote(result->dtype, layout_of(&join->parts[i])->dtype);
    if (__builtin_add_overflow(*length, length_of(join, i, *axis), length))
      return fail("axis %d would be longer than 2^63", *axis + 1);
  }
  if (join->dtype != DT_NONE) result->dtype = join->dtype;
  return OK;
}

Status array_join(ArrayCall *call, const Join *join, Value *out) {
  const char *name = join->stacks ? "stack" : "concat";
  View result;
  int axis;
  TRY(error_within(measure(join, &result, &axis), "%s", name));
  TRY(array_new(call, array_device(join->parts), result.dtype, &result.shape, false, out));
  View view;
  view_of(layout_of(out), &view);
  int64_t step = layout_of(out)->count ? view.strides[axis] * dtypes[view.dtype].size : 0;
  for (size_t i = 0; i < join->count; i++) {
    Value place;
    view.shape.sizes[axis] = length_of(join, i, axis);
    TRY(array_view(call, out, &view, &place));
    TRY(array_map(call, name, "z = x", view.dtype, (Operands){&place, &join->parts[i]}, 0));
    view.shift += view.shape.sizes[axis] * step;
  }
  return OK;
}

/* --- From positions --- */

static Status make(ArrayCall *call, const BufferOptions *options, const Shape *shape, Value *out) {
  if (call->scope->recording && !options->pinned)
    return array_new(call, options->device, options->dtype, shape, false, out);
  Value made = {VALUE_BUFFER};
  View whole;
  TRY(create_empty(call->scope, options, shape, &made.buffer));
  view_of(layout_of(&made), &whole);
  Status status = array_view(call, &made, &whole, out);
  value_clear(&made);
  return status;
}

static Status check_end(const Value *end, DType dtype, bool whole) {
  char element[LARGEST_ELEMENT];
  if (end->kind != VALUE_NUMBER || end->number.kind == NUMBER_COMPLEX)
    return fail("the ends must be real numbers, got %s", value_text(end).text);
  return whole ? number_store(number_float(floor(number_real(end->number))), dtype, element) : OK;
}

/* As in NumPy, it is worked out in float64, ends exactly, and rounds down to an integer dtype. */
#define SPACED "i > 0 && i == w ? y : i * ((y - x) / (w > 0 ? w : 1)) + x"

Status array_linspace(ArrayCall *call, const BufferOptions *options, const Value *start,
                      const Value *stop, int64_t count, bool endpoint, Value *out) {
  bool whole = !is_inexact(options->dtype) && options->dtype != DT_BOOL;
  TRY(error_within(check_end(start, options->dtype, whole), "linspace"));
  TRY(error_within(check_end(stop, options->dtype, whole && endpoint), "linspace"));
  TRY(error_within(make(call, options, &(Shape){1, {count}}, out), "linspace"));
  Value steps = value_number(number_integer(count - endpoint));
  return array_map(call, "linspace", whole ? "z = floor(" SPACED ")" : "z = " SPACED, DT_FLOAT64,
                   (Operands){out, start, stop, &steps}, 0);
}

Status array_eye(ArrayCall *call, const BufferOptions *options, int64_t rows, int64_t columns,
                 int64_t diagonal, Value *out) {
  TRY(error_within(make(call, options, &(Shape){2, {rows, columns}}, out), "eye"));
  Value width = value_number(number_integer(columns)), k = value_number(number_integer(diagonal));
  return array_map(call, "eye", "z = i % x - i / x == y", DT_INT64, (Operands){out, &width, &k}, 0);
}
