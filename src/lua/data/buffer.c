/* Buffers: their elements, their fields, and copies of them. */
#include <inttypes.h>

#include "lua/data/data.h"
#include "lua/state/scripts.h"
#include "lua/state/tables.h"

Buffer check_buffer_now(lua_State *L, int index) {
  Value value = *check_buffer(L, index);
  if (value.expr) {
    Scope scope = scope_now(L);
    check(L, scope_resolve(&scope, &value, &value));
  }
  return value.buffer;
}

static const Layout *own_layout(lua_State *L) { return check_buffer(L, 1)->buffer.layout; }

static void read_bytes(lua_State *L, size_t at, void *to, size_t bytes) {
  Buffer buffer = check_buffer_now(L, 1);
  check_readable(L, &buffer, at, bytes);
  check(L, buffer_read(&buffer, at, to, bytes));
}

static void write_bytes(lua_State *L, size_t at, const void *from, size_t bytes) {
  Buffer buffer = check_buffer_now(L, 1);
  check(L, buffer_write(&buffer, at, from, bytes, scope_now(L).stream));
}

/* `element` counts from 0, as it does below. */
static int push_element(lua_State *L, size_t element) {
  DType dtype = own_layout(L)->dtype;
  char bytes[LARGEST_ELEMENT];
  read_bytes(L, element * dtypes[dtype].size, bytes, dtypes[dtype].size);
  push_number(L, number_load(dtype, bytes));
  return 1;
}

/* The value is on top. */
static void store_element(lua_State *L, size_t element) {
  int index = lua_gettop(L);
  DType dtype = own_layout(L)->dtype;
  size_t size = dtypes[dtype].size;
  Scope scope = scope_now(L);
  if (scope.recording) {
    Value *view = new_buffer(L);
    check(L, value_element(check_buffer(L, 1), element, view));
    submit_fill(L, index + 1, index, 0);
    close_object(L, lua_touserdata(L, index + 1));
    return;
  }
  Value value = check_value(L, index, "an element");
  if (value.kind != VALUE_NUMBER)
    refuse(L, "an element must be a number, got %s", type_name(L, index));
  char bytes[LARGEST_ELEMENT];
  check(L, scope_resolve(&scope, &value, &value));
  check(L, element_store(value.number, dtype, bytes));
  write_bytes(L, element * size, bytes, size);
}

static size_t check_position(lua_State *L, int index, size_t size) {
  int64_t position = check_whole(L, index, "an index");
  int64_t skipped = position < 0 ? (int64_t)size + position : position - 1;
  if (skipped < 0 || (size_t)skipped >= size)
    refuse(L, "index %" PRId64 " is out of range 1..%zu", position, size);
  return (size_t)skipped;
}

static size_t check_positions(lua_State *L, int count) {
  const Layout *layout = own_layout(L);
  if (count != layout->rank)
    refuse(L, "a buffer of %s takes %d indices, one for each dimension, got %d",
           layout_text(layout).text, layout->rank, count < 0 ? 0 : count);
  size_t element = 0;
  for (int i = 0; i < count; i++) {
    size_t size = (size_t)layout->shape[i];
    element = element * size + check_position(L, 2 + i, size);
  }
  return element;
}

static int index_element(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) return -1;
  if (lua_istable(L, 2)) return push_subscripted(L);
  return push_element(L, check_position(L, 2, own_layout(L)->count));
}

static int newindex_element(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) return -1;
  if (lua_istable(L, 2)) {
    push_subscripted(L);
    submit_assign(L, 4, 3, 0);
    close_object(L, lua_touserdata(L, 4));
  } else {
    store_element(L, check_position(L, 2, own_layout(L)->count));
  }
  return 0;
}

static int get(lua_State *L) { return push_element(L, check_positions(L, lua_gettop(L) - 1)); }

static int return_self(lua_State *L) {
  lua_settop(L, 1);
  return 1;
}

static int set(lua_State *L) {
  store_element(L, check_positions(L, lua_gettop(L) - 2));
  return return_self(L);
}

static int item(lua_State *L) {
  if (own_layout(L)->count != 1)
    refuse(L, "item needs a buffer of one element, got %s", layout_text(own_layout(L)).text);
  return push_element(L, 0);
}

static int bytes(lua_State *L) {
  size_t size = own_layout(L)->bytes;
  luaL_Buffer string;
  read_bytes(L, 0, luaL_buffinitsize(L, &string, size), size);
  luaL_pushresultsize(&string, size);
  return 1;
}

static int totable(lua_State *L) {
  Shape shape = layout_shape(own_layout(L));
  DType dtype = own_layout(L)->dtype;
  size_t size = own_layout(L)->bytes;
  void *elements = lua_newuserdatauv(L, size, 0);
  read_bytes(L, 0, elements, size);
  push_table(L, elements, dtype, &shape);
  return 1;
}

static int fill(lua_State *L) {
  enum { SELF = 1, VALUE, OPTIONS, NAME };
  submit_fill(L, SELF, VALUE, NAME);
  return return_self(L);
}

static int copy_from(lua_State *L) {
  enum { NAME = 4 };
  optional_text(L, NAME, "'name'"); /* refused even where no node is made */
  DType dtype = own_layout(L)->dtype;
  size_t count = own_layout(L)->count, size = own_layout(L)->bytes, given;
  const void *data;
  if (lua_type(L, 2) == LUA_TSTRING) {
    data = lua_tolstring(L, 2, &given);
    if (given != size)
      refuse(L, "cannot copy a string of %zu bytes into a buffer of %zu", given, size);
  } else if (lua_istable(L, 2)) {
    data = pack_table(L, 2, &dtype, &(Shape){0}, &given);
    if (given != count) refuse(L, "cannot copy %zu elements into a buffer of %zu", given, count);
  } else {
    if (!object_test(L, state_of(L), 2, CLASS_BUFFER))
      luaL_typeerror(L, 2, "buffer, table or string");
    submit_copy(L, 1, 2, NAME);
    return return_self(L);
  }
  if (scope_now(L).recording) {
    push_constant(L, buffer_device(&check_buffer(L, 1)->buffer), dtype, data, count);
    submit_copy(L, 1, lua_gettop(L), NAME);
    close_object(L, lua_touserdata(L, -1));
  } else {
    write_bytes(L, 0, data, size);
  }
  return return_self(L);
}

static int push_copy(lua_State *L, Device *device, bool pinned) {
  Shape shape = layout_shape(own_layout(L));
  push_empty(L, &(BufferOptions){own_layout(L)->dtype, device, pinned}, &shape);
  submit_copy(L, lua_gettop(L), 1, 0);
  return 1;
}

static int clone_buffer(lua_State *L) {
  const Storage *storage = check_buffer_now(L, 1).storage;
  return push_copy(L, storage->device, storage->pinned);
}

static int to(lua_State *L) { return push_copy(L, check_device(L, 2), false); }

static int get_shape(lua_State *L) {
  Shape shape = layout_shape(own_layout(L));
  push_table(L, shape.sizes, DT_INT64, &(Shape){1, {shape.rank}});
  return 1;
}

static int get_strides(lua_State *L) {
  View view;
  view_of(own_layout(L), &view);
  push_table(L, view.strides, DT_INT64, &(Shape){1, {view.shape.rank}});
  return 1;
}

static int get_is_contiguous(lua_State *L) {
  lua_pushboolean(L, own_layout(L)->contiguous);
  return 1;
}

static int get_dtype(lua_State *L) {
  lua_pushstring(L, dtypes[own_layout(L)->dtype].name);
  return 1;
}

static int get_device(lua_State *L) {
  push_device(L, buffer_device(&check_buffer(L, 1)->buffer));
  return 1;
}

static int get_nbytes(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)own_layout(L)->bytes);
  return 1;
}

static int get_pinned(lua_State *L) {
  lua_pushboolean(L, check_buffer_now(L, 1).storage->pinned);
  return 1;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, check_buffer_now(L, 1).storage->name);
  return 1;
}

static int set_name(lua_State *L) {
  Storage *storage = check_buffer_now(L, 1).storage;
  char *name = NULL;
  if (!lua_isnil(L, 3) && !(name = mem_string(check_text(L, 3, "a name")))) raise_error(L);
  mem_free(storage->name);
  storage->name = name;
  return 0;
}

static int get_address(lua_State *L) {
  const Value *value = check_buffer(L, 1);
  if (value->expr) refuse(L, "a buffer that follows a param has no fixed address");
  if (value_is_temporary(value))
    check(L, storage_refuse_temporary(value->buffer.storage, "has no address"));
  check(L, error_within(buffer_check_contiguous(&value->buffer), "address"));
  lua_pushinteger(L, (lua_Integer)(uintptr_t)buffer_address(&value->buffer));
  return 1;
}

static int length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)own_layout(L)->count);
  return 1;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &buffer_class)) return 1;
  Buffer buffer = check_buffer_now(L, 1);
  const Device *device = buffer_device(&buffer);
  const char *excuse = device_lost(device) ? "lost with its device" : NULL;
  if (!is_readable(L, &buffer, 0, buffer.layout->bytes)) excuse = "written by the open recording";
  lua_settop(L, 1);
  if (storage_is_temporary(buffer.storage))
    lua_pushfstring(L, "a temporary made at %s", buffer.storage->made_at);
  else lua_pushstring(L, excuse);
  return script_forward(L, "format", "buffer");
}

#define SAME_DTYPE "the copy has the same dtype, and astype converts"

static const Declaration methods[] = {
    {"get", get, "..."},
    {"set", set, "..."},
    {"item", item, ""},
    {"totable", totable, ""},
    {"bytes", bytes, ""},
    {"fill", fill, "value, options?", WITH_OPTIONS(name_option)},
    {"copy_from", copy_from, "source, options?", WITH_OPTIONS(name_option)},
    {"clone", clone_buffer, "", .hint = SAME_DTYPE},
    {"to", to, "device", .hint = SAME_DTYPE},
    {NULL}};

static const luaL_Reg getters[] = {{"shape", get_shape},
                                   {"strides", get_strides},
                                   {"is_contiguous", get_is_contiguous},
                                   {"dtype", get_dtype},
                                   {"device", get_device},
                                   {"nbytes", get_nbytes},
                                   {"pinned", get_pinned},
                                   {"name", get_name},
                                   {"address", get_address},
                                   {NULL, NULL}};

static const luaL_Reg metamethods[] = {{"__len", length}, {"__tostring", tostring}, {NULL, NULL}};

const Class buffer_class = {
    CLASS_BUFFER,
    "gpugraph.Buffer",
    "buffer",
    sizeof(ValueObject),
    .close = close_value,
    .methods = methods,
    .getters = getters,
    .setters = (const luaL_Reg[]){{"name", set_name}, {NULL, NULL}},
    .metamethods = metamethods,
    .index = index_element,
    .newindex = newindex_element,
};

const Binding buffer_binding = {.classes = {&buffer_class}};
