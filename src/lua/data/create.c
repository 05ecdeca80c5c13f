/* The functions that make buffers. */
#include "lua/data/data.h"
#include "lua/state/gc.h"
#include "lua/state/tables.h"

BufferOptions buffer_options_at(lua_State *L, int first) {
  int dtype = first, device = first + 1, pinned = first + 2, name = first + 3;
  BufferOptions options = {lua_isnil(L, dtype) ? DT_NONE : check_dtype(L, dtype)};
  options.pinned = !lua_isnil(L, pinned) && check_boolean(L, pinned, "'pinned'");
  options.name = optional_text(L, name, "'name'");
  options.device = lua_isnil(L, device) ? current_device(L) : check_device(L, device);
  return options;
}

static const char *const option_names[] = {BUFFER_OPTION_NAMES};

/* The values of the options follow their table, which is at `index`. */
static BufferOptions check_options(lua_State *L, int index, DType otherwise) {
  BufferOptions options = buffer_options_at(L, index + 1);
  if (options.dtype == DT_NONE) options.dtype = otherwise;
  return options;
}

/* Pushes the buffer that one of the core's create_ functions makes, and gives its Value. */
#define PUSH_CREATED(L, create, ...)                                                               \
  __extension__({                                                                                  \
    gc_pace(L);                                                                                    \
    Value *made = new_buffer(L);                                                                   \
    CHECK_RETRYING(L, create((Scope[]){scope_now(L)}, __VA_ARGS__, &made->buffer));                \
    made->kind = VALUE_BUFFER;                                                                     \
    made;                                                                                          \
  })

Value *push_empty(lua_State *L, const BufferOptions *options, const Shape *shape) {
  return PUSH_CREATED(L, create_empty, options, shape);
}

Value *push_shaped_constant(lua_State *L, Device *device, DType dtype, const Shape *shape,
                            const void *data) {
  BufferOptions options = {dtype, device};
  return PUSH_CREATED(L, create_constant, &options, shape, data);
}

Value *push_constant(lua_State *L, Device *device, DType dtype, const void *data, size_t count) {
  return push_shaped_constant(L, device, dtype, &(Shape){1, {(int64_t)count}}, data);
}

static int buffer(lua_State *L) {
  int type = lua_type(L, 1);
  if (type != LUA_TSTRING && type != LUA_TTABLE && type != LUA_TNUMBER && type != LUA_TBOOLEAN)
    luaL_typeerror(L, 1, "table or string");
  BufferOptions options = check_options(L, 2, type == LUA_TSTRING ? DT_UINT8 : DT_NONE);
  Shape shape = {1};
  size_t size;
  const void *data;
  if (type == LUA_TSTRING) {
    const DTypeInfo *element = &dtypes[options.dtype];
    data = lua_tolstring(L, 1, &size);
    if (size % element->size)
      refuse(L, "a string of %zu bytes is not a whole number of %s elements", size, element->name);
    shape.sizes[0] = (int64_t)(size / element->size);
  } else {
    data = pack_table(L, 1, &options.dtype, &shape, &size);
  }
  PUSH_CREATED(L, create_from, &options, &shape, data);
  return 1;
}

static int empty(lua_State *L) {
  Shape shape;
  check_shape(L, 1, &shape);
  BufferOptions options = check_options(L, 2, DT_FLOAT32);
  PUSH_CREATED(L, create_scratch, &options, &shape);
  return 1;
}

static int push_full(lua_State *L, const BufferOptions *options, const Shape *shape,
                     Number number) {
  PUSH_CREATED(L, create_full, options, shape, number);
  return 1;
}

static int zeros(lua_State *L) {
  Shape shape;
  check_shape(L, 1, &shape);
  BufferOptions options = check_options(L, 2, DT_FLOAT32);
  return push_full(L, &options, &shape, number_integer(0));
}

static int full(lua_State *L) {
  Shape shape;
  check_shape(L, 1, &shape);
  BufferOptions options = check_options(L, 3, lua_isboolean(L, 2) ? DT_BOOL : DT_FLOAT32);
  Value value = check_value(L, 2, "the value to fill with");
  if (value.kind != VALUE_NUMBER) luaL_typeerror(L, 2, "number");
  if (!value.expr) return push_full(L, &options, &shape, value.number);
  PUSH_CREATED(L, create_scratch, &options, &shape);
  submit_fill(L, lua_gettop(L), 2, 0);
  return 1;
}

static int arange(lua_State *L) {
  int64_t count = check_whole(L, 1, "the length");
  BufferOptions options = check_options(L, 2, DT_FLOAT32);
  PUSH_CREATED(L, create_range, &options, count);
  return 1;
}

static const Declaration functions[] = {
    {"buffer", buffer, "values, options?", WITH_OPTIONS(option_names)},
    {"empty", empty, "shape, options?", WITH_OPTIONS(option_names), .hint = SHAPE_HINT},
    {"zeros", zeros, "shape, options?", WITH_OPTIONS(option_names), .hint = SHAPE_HINT},
    {"full", full, "shape, value, options?", WITH_OPTIONS(option_names), .hint = SHAPE_HINT},
    {"arange", arange, "n, options?", WITH_OPTIONS(option_names),
     .hint = "it counts from 0 to n - 1"},
    {NULL}};

const Binding create_binding = {functions};
