/* The methods of a buffer that give views on its memory. */
#include <inttypes.h>

#include "lua/state/args.h"

static Value *begin_view(lua_State *L, int arguments) {
  check_buffer(L, 1);
  lua_settop(L, arguments);
  return new_buffer(L);
}

static int push_rows(lua_State *L, Value *view, int64_t count) {
  if (!object_test(L, state_of(L), 2, CLASS_PARAM)) check_whole(L, 2, "a position");
  Value first = check_value(L, 2, "a position");
  check(L, value_rows(check_buffer(L, 1), &first, count, view));
  return 1;
}

int buffer_slice(lua_State *L) {
  Value *view = begin_view(L, 3);
  const Layout *layout = check_buffer(L, 1)->buffer.layout;
  if (layout->rank == 0) refuse(L, "a buffer with no dimensions has no rows");
  int64_t rows = layout->shape[0], first = check_whole(L, 2, "the first position of a slice");
  int64_t last = lua_isnil(L, 3) ? rows : check_whole(L, 3, "the last position of a slice");
  if (first < 1 || last > rows || last < first - 1)
    refuse(L, "slice %" PRId64 "..%" PRId64 " is out of range 1..%" PRId64, first, last, rows);
  return push_rows(L, view, last - first + 1);
}

int buffer_narrow(lua_State *L) {
  Value *view = begin_view(L, 3);
  int64_t count = check_whole(L, 3, "the count");
  if (count < 0) refuse(L, "the count cannot be negative, got %" PRId64, count);
  return push_rows(L, view, count);
}

int buffer_at(lua_State *L) { return push_rows(L, begin_view(L, 2), -1); }

/* One size may be -1, to stand for whatever is left. */
static void infer_size(Shape *shape, size_t count) {
  int64_t known = 1, *unknown = NULL;
  for (int i = 0; i < shape->rank; i++) {
    if (shape->sizes[i] == -1 && !unknown) unknown = &shape->sizes[i];
    else if (__builtin_mul_overflow(known, shape->sizes[i], &known)) return;
  }
  if (unknown && known > 0) *unknown = (int64_t)count / known;
}

int buffer_reshape(lua_State *L) {
  if (lua_gettop(L) > 2) refuse(L, "a shape of several sizes is a table, such as {2, 3}");
  Value *view = begin_view(L, 2);
  const Value *of = check_buffer(L, 1);
  const Layout *layout = of->buffer.layout;
  Shape shape;
  check_shape(L, 2, &shape);
  infer_size(&shape, layout->count);
  check(L, value_view(of, 0, layout->dtype, shape.rank, shape.sizes, view));
  if (view->buffer.layout->count == layout->count) return 1;
  error_set("cannot reshape %s to %s: %zu elements are not %zu", layout_text(layout).text,
            layout_text(view->buffer.layout).text, layout->count, view->buffer.layout->count);
  close_object(L, lua_touserdata(L, -1));
  raise_error(L);
}

int buffer_view(lua_State *L) {
  Value *view = begin_view(L, 2);
  const Value *of = check_buffer(L, 1);
  const Layout *layout = of->buffer.layout;
  DType dtype = check_dtype(L, 2);
  int64_t old = dtypes[layout->dtype].size, size = dtypes[dtype].size;
  Shape shape;
  shape_of(layout, &shape);
  if (shape.rank == 0 && old != size) shape = (Shape){1, {1}};
  if (shape.rank > 0) {
    int64_t *last = &shape.sizes[shape.rank - 1];
    if (*last * old % size)
      refuse(L, "cannot view %s as %s: the last axis has %" PRId64 " bytes, not a multiple of %d",
             layout_text(layout).text, dtypes[dtype].name, *last * old, (int)size);
    *last = *last * old / size;
  }
  if ((uintptr_t)buffer_address(&of->buffer) % (size_t)size)
    refuse(L, "cannot view the buffer as %s: it is not aligned to %d bytes", dtypes[dtype].name,
           (int)size);
  check(L, value_view(of, 0, dtype, shape.rank, shape.sizes, view));
  return 1;
}
