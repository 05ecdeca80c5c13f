#include "lua/data/create.h"

#include "lua/state/gc.h"
#include "lua/state/scope.h"
#include "lua/state/tables.h"

BufferOptions buffer_options_at(lua_State *L, int first) {
  int dtype = first, device = first + 1, pinned = first + 2, name = first + 3;
  BufferOptions options = {lua_isnil(L, dtype) ? DT_NONE : check_dtype(L, dtype)};
  options.placement.pinned = !lua_isnil(L, pinned) && check_boolean(L, pinned, "'pinned'");
  options.name = lua_isnil(L, name) ? NULL : check_text(L, name, "'name'");
  options.placement.device = lua_isnil(L, device) ? current_device(L) : check_device(L, device);
  options.placement.current = scope_now(L).stream;
  return options;
}

static BufferOptions check_options(lua_State *L, int index, DType otherwise) {
  static const char *const names[] = {BUFFER_OPTION_NAMES};
  if (lua_gettop(L) > index)
    refuse(L, "too many arguments: a shape of several sizes is a table, such as {2, 3}");
  lua_settop(L, index);
  bool only_dtype = lua_type(L, index) == LUA_TSTRING;
  if (lua_type(L, index) == LUA_TNUMBER)
    refuse(L, "expected a dtype or options, got a number: a shape of several sizes is a table");
  int first = push_options(L, only_dtype ? 0 : index, names, COUNT_OF(names));
  if (only_dtype) lua_copy(L, index, first);
  BufferOptions options = buffer_options_at(L, first);
  if (options.dtype == DT_NONE) options.dtype = otherwise;
  return options;
}

Value *push_empty(lua_State *L, const BufferOptions *options, const Shape *shape) {
  gc_pace(L);
  Value *value = new_buffer(L);
  CHECK_RETRYING(
      L, buffer_new(options->placement, options->dtype, shape->rank, shape->sizes, &value->buffer));
  value->kind = VALUE_BUFFER;
  if (options->name && !(value->buffer.storage->name = mem_string(options->name))) raise_error(L);
  return value;
}

static Value *push_filled(lua_State *L, const BufferOptions *options, const Shape *shape,
                          const void *data) {
  Value *value = push_empty(L, options, shape);
  const Buffer *buffer = &value->buffer;
  check(L, buffer_write(buffer, 0, data, buffer->layout->bytes, options->placement.current));
  return value;
}

Value *push_constant(lua_State *L, Device *device, DType dtype, const void *data, size_t count) {
  BufferOptions options = {dtype, {device, scope_now(L).stream}};
  return push_filled(L, &options, &(Shape){1, {(int64_t)count}}, data);
}

void note_birth(lua_State *L, const Buffer *buffer, const void *element) {
  Scope scope = scope_now(L);
  check(L, record_birth(&scope, buffer, element));
}

static void submit_pair(lua_State *L, const OpType *type, int first, int second) {
  int top = lua_gettop(L);
  Submission submission;
  submission_begin(L, state_of(L), &submission, 2);
  Value values[] = {*check_buffer(L, first), check_value(L, second, type->kind)};
  submission_run(L, &submission, &(Op){type, values, 2});
  lua_settop(L, top);
}

void submit_copy(lua_State *L, int to, int from) { submit_pair(L, &copy_op, to, from); }
void submit_fill(lua_State *L, int buffer, int value) { submit_pair(L, &fill_op, buffer, value); }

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
  note_birth(L, &push_filled(L, &options, &shape, data)->buffer, NULL);
  return 1;
}

static int empty(lua_State *L) {
  Shape shape;
  check_shape(L, 1, &shape);
  BufferOptions options = check_options(L, 2, DT_FLOAT32);
  push_empty(L, &options, &shape);
  return 1;
}

/* Filled at once, even in a recording. */
static int push_full(lua_State *L, const BufferOptions *options, const Shape *shape,
                     Number number) {
  char element[LARGEST_ELEMENT];
  check(L, number_store(number, options->dtype, element));
  Value values[] = {*push_empty(L, options, shape), value_number(number)};
  Op fill = {&fill_op, values, 2, .device = options->placement.device};
  check(L, op_issue(&fill, options->placement.current));
  note_birth(L, &values[0].buffer, element);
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
  push_empty(L, &options, &shape);
  submit_fill(L, lua_gettop(L), 2);
  return 1;
}

static int arange(lua_State *L) {
  enum { CHUNK = 1 << 18 };
  int64_t count = check_whole(L, 1, "the length");
  BufferOptions options = check_options(L, 2, DT_FLOAT32);
  size_t size = dtypes[options.dtype].size;
  char *chunk =
      lua_newuserdatauv(L, size * (size_t)(count > 0 && count < CHUNK ? count : CHUNK), 0);
  if (count > 0) check(L, number_store(number_integer(count - 1), options.dtype, chunk));
  const Buffer *made = &push_empty(L, &options, &(Shape){1, {count}})->buffer;
  for (int64_t first = 0; first < count; first += CHUNK) {
    size_t n = (size_t)(count - first < CHUNK ? count - first : CHUNK);
    for (size_t i = 0; i < n; i++)
      number_store(number_integer(first + (int64_t)i), options.dtype, chunk + i * size);
    check(L, buffer_write(made, (size_t)first * size, chunk, n * size, options.placement.current));
  }
  note_birth(L, made, NULL);
  return 1;
}

const luaL_Reg create_functions[] = {{"buffer", buffer}, {"empty", empty},   {"zeros", zeros},
                                     {"full", full},     {"arange", arange}, {NULL, NULL}};
