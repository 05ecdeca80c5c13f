/* The methods of a buffer that give views on its memory. */
#include <inttypes.h>
#include <string.h>

#include "lua/data/data.h"

enum { SELF = 1 };

static const char *const axis_option[] = {"axis"};

/* The blank comes first, since making it may run a finalizer that closes the buffer. */
static const Layout *begin_view(lua_State *L) {
  check_buffer(L, SELF);
  new_buffer(L);
  return check_buffer(L, SELF)->buffer.layout;
}

static Value *blank(lua_State *L) { return &((ValueObject *)lua_touserdata(L, -1))->value; }

static int finish_view(lua_State *L, const View *view) {
  check(L, value_view(check_buffer(L, SELF), view, blank(L)));
  return 1;
}

static int check_axis(lua_State *L, const Layout *layout, int index, int64_t otherwise) {
  int axis;
  check(L, axis_resolve(layout, optional_axis(L, index, otherwise), &axis));
  return axis;
}

static Value check_position(lua_State *L, int index, const char *what) {
  if (object_test(L, state_of(L), index, CLASS_BUFFER))
    refuse(L, "%s cannot be a buffer: use b:take(indices) or b:put(indices, values)", what);
  if (object_test(L, state_of(L), index, CLASS_PARAM)) return check_value(L, index, what);
  return value_number(number_integer(check_whole(L, index, what)));
}

/* From the three places at `first`, any of which may have nil. */
static Subscript check_slice(lua_State *L, int first) {
  int last = first + 1, step = first + 2;
  Subscript slice = {.step = lua_isnil(L, step) ? 1 : check_whole(L, step, "the step of a slice")};
  if (!lua_isnil(L, first)) slice.first = check_position(L, first, "the first position of a slice");
  if (!lua_isnil(L, last)) slice.last = check_position(L, last, "the last position of a slice");
  return slice;
}

/* As in b:at(assert(i, "no row")). A declaration drops one only after its last parameter. */
static bool is_assert_message(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TSTRING && is_sentence(lua_tostring(L, index));
}

/* Of the value on top, which it pops. */
static Subscript check_subscript(lua_State *L) {
  int top = lua_gettop(L);
  Subscript subscript = {{VALUE_NULL}};
  if (lua_istable(L, top)) {
    for (lua_pushnil(L); lua_next(L, top); lua_pop(L, 1))
      if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1 || lua_tointeger(L, -2) > 3)
        refuse(L, "a slice is {first, last, step}, with no other keys");
    for (int i = 1; i <= 3; i++) lua_rawgeti(L, top, i);
    subscript = check_slice(L, top + 1);
  } else {
    subscript.position = check_position(L, top, "a position");
  }
  lua_settop(L, top - 1);
  return subscript;
}

static void check_subscript_count(lua_State *L, const Layout *layout, size_t count) {
  if (count > RANK_LIMIT)
    refuse(L, "too many positions: %s has no axis %zu", layout_text(layout).text, count);
}

int push_subscripted(lua_State *L) {
  enum { SUBSCRIPTS = 2 };
  const Layout *layout = begin_view(L);
  Subscript subscripts[RANK_LIMIT];
  size_t count = check_list(L, SUBSCRIPTS, "the subscripts of a buffer");
  check_subscript_count(L, layout, count);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, SUBSCRIPTS, (lua_Integer)i + 1);
    subscripts[i] = check_subscript(L);
  }
  check(L, value_subscript(check_buffer(L, SELF), 0, subscripts, (int)count, blank(L)));
  return 1;
}

/* The positions are of neighbouring axes, from the one that a last {axis=} names. */
static int at(lua_State *L) {
  enum { FIRST = 2 };
  if (lua_gettop(L) < FIRST) lua_settop(L, FIRST);
  while (lua_gettop(L) > FIRST) {
    if (lua_isnil(L, -1) || is_assert_message(L, -1)) lua_pop(L, 1);
    else if (!drop_trailing_node(L)) break;
  }
  int last = lua_gettop(L), options = last > FIRST && lua_istable(L, last) ? last-- : 0;
  int axis_index = push_options(L, options, axis_option, COUNT_OF(axis_option));
  int count = last - SELF;
  const Layout *layout = begin_view(L);
  Subscript subscripts[RANK_LIMIT];
  check_subscript_count(L, layout, (size_t)count);
  int axis = check_axis(L, layout, axis_index, 1);
  for (int i = 0; i < count; i++)
    subscripts[i].position = check_position(L, FIRST + i, "a position");
  check(L, value_subscript(check_buffer(L, SELF), axis, subscripts, count, blank(L)));
  return 1;
}

static int slice(lua_State *L) {
  enum { FIRST = 2, LAST, STEP, OPTIONS, AXIS };
  if (is_assert_message(L, STEP)) {
    lua_pushnil(L);
    lua_replace(L, STEP);
  }
  int axis = check_axis(L, begin_view(L), AXIS, 1);
  check_position(L, FIRST, "the first position of a slice"); /* which a subscript may leave out */
  Subscript subscript = check_slice(L, FIRST);
  check(L, value_subscript(check_buffer(L, SELF), axis, &subscript, 1, blank(L)));
  return 1;
}

static int narrow(lua_State *L) {
  enum { FIRST = 2, COUNT, OPTIONS, AXIS };
  const Layout *layout = begin_view(L);
  int64_t count = check_whole(L, COUNT, "the count");
  if (count < 0) refuse(L, "the count cannot be negative, got %" PRId64, count);
  Value first = check_position(L, FIRST, "a position");
  check(L, value_narrow(check_buffer(L, SELF), check_axis(L, layout, AXIS, 1), &first, count,
                        blank(L)));
  return 1;
}

static int transpose(lua_State *L) {
  enum { A = 2, B };
  lua_settop(L, B);
  const Layout *layout = begin_view(L);
  if (lua_isnil(L, A) != lua_isnil(L, B))
    refuse(L, "transpose takes two axes, or none for the last two");
  if (lua_isnil(L, A) && layout->rank < 2)
    refuse(L, "transpose needs two axes, got %s", layout_text(layout).text);
  View view;
  view_of(layout, &view);
  view_swap_axes(&view, check_axis(L, layout, A, -2), check_axis(L, layout, B, -1));
  return finish_view(L, &view);
}

/* With no axis it flips them all, as in NumPy. */
static int flip(lua_State *L) {
  enum { AXIS = 2 };
  lua_settop(L, AXIS);
  const Layout *layout = begin_view(L);
  View view;
  view_of(layout, &view);
  if (!lua_isnil(L, AXIS)) view_flip(&view, check_axis(L, layout, AXIS, 1));
  else
    for (int axis = 0; axis < layout->rank; axis++) view_flip(&view, axis);
  return finish_view(L, &view);
}

static int windows(lua_State *L) {
  enum { SIZE = 2, OPTIONS, STEP, AXIS };
  const Layout *layout = begin_view(L);
  int64_t size = check_whole(L, SIZE, "the size of a window"),
          step = lua_isnil(L, STEP) ? 1 : check_whole(L, STEP, "'step'");
  View view;
  view_of(layout, &view);
  check(L, view_windows(&view, check_axis(L, layout, AXIS, 1), size, step));
  return finish_view(L, &view);
}

static int view_by_list(lua_State *L, Status (*make)(const Layout *, const Shape *, View *)) {
  lua_settop(L, 2);
  const Layout *layout = begin_view(L);
  Shape list;
  View view;
  check_shape(L, 2, &list);
  check(L, make(layout, &list, &view));
  return finish_view(L, &view);
}

static int reshape(lua_State *L) { return view_by_list(L, view_reshape); }
static int broadcast(lua_State *L) { return view_by_list(L, view_broadcast); }

static int permute(lua_State *L) {
  if (!lua_istable(L, 2))
    refuse(L, "permute takes a table of axes, such as {2, 1}, got %s", type_name(L, 2));
  return view_by_list(L, view_permute);
}

static int view_as(lua_State *L) {
  lua_settop(L, 2);
  begin_view(L);
  View view;
  check(L, view_retype(&check_buffer(L, SELF)->buffer, check_dtype(L, 2), &view));
  return finish_view(L, &view);
}

static const char *const window_options[] = {"step", "axis"};

static const Declaration methods[] = {
    {"slice", slice, "first, last?, step?, options?", WITH_OPTIONS(axis_option)},
    {"narrow", narrow, "first, count, options?", WITH_OPTIONS(axis_option),
     .hint = "the axis is an option, as in {axis = 2}"},
    {"at", at, "position, ..."},
    {"transpose", transpose, "a?, b?"},
    {"permute", permute, "axes", .hint = "the axes are a table, such as {2, 1}"},
    {"flip", flip, "axis?"},
    {"broadcast", broadcast, "shape", .hint = SHAPE_HINT},
    {"windows", windows, "size, options?", WITH_OPTIONS(window_options)},
    {"reshape", reshape, "shape", .hint = SHAPE_HINT},
    {"view", view_as, "dtype", .hint = "reshape changes the shape"},
    {NULL}};

const Binding views_binding = {.extensions = {{CLASS_BUFFER, methods}}};
