/* The methods of a buffer that give views on its memory. */
#include <inttypes.h>

#include "core/buffer/view.h"
#include "lua/data/data.h"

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

static int slice(lua_State *L) {
  Value *view = begin_view(L, 3);
  bool to_end = lua_isnil(L, 3);
  int64_t first = check_whole(L, 2, "the first position of a slice"), count;
  int64_t last = to_end ? 0 : check_whole(L, 3, "the last position of a slice");
  check(L, slice_length(check_buffer(L, 1)->buffer.layout, first, to_end ? NULL : &last, &count));
  return push_rows(L, view, count);
}

static int narrow(lua_State *L) {
  Value *view = begin_view(L, 3);
  int64_t count = check_whole(L, 3, "the count");
  if (count < 0) refuse(L, "the count cannot be negative, got %" PRId64, count);
  return push_rows(L, view, count);
}

static int at(lua_State *L) { return push_rows(L, begin_view(L, 2), -1); }

static int reshape(lua_State *L) {
  Value *view = begin_view(L, 2);
  const Value *of = check_buffer(L, 1);
  Shape shape;
  check_shape(L, 2, &shape);
  check(L, reshape_resolve(of->buffer.layout, &shape));
  check(L, value_view(of, 0, of->buffer.layout->dtype, shape.rank, shape.sizes, view));
  return 1;
}

static int view_as(lua_State *L) {
  Value *view = begin_view(L, 2);
  const Value *of = check_buffer(L, 1);
  DType dtype = check_dtype(L, 2);
  Shape shape;
  check(L, retype_shape(&of->buffer, dtype, &shape));
  check(L, value_view(of, 0, dtype, shape.rank, shape.sizes, view));
  return 1;
}

static const Declaration methods[] = {
    {"slice", slice, "first, last?", .hint = "it cuts the first axis, with no step"},
    {"narrow", narrow, "first, count", .hint = "it cuts the first axis"},
    {"at", at, "position", .hint = "it cuts the first axis, so write b:at(i):at(j)"},
    {"reshape", reshape, "shape", .hint = SHAPE_HINT},
    {"view", view_as, "dtype", .hint = "reshape changes the shape"},
    {NULL}};

const Binding views_binding = {.extensions = {{CLASS_BUFFER, methods}}};
