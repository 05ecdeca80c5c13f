#include "lua/state/args.h"

#include <string.h>

#include "base/suggest.h"
#include "lua/state/snapshot.h"

static const char null_key = 0; /* gpu.null */

void close_value(lua_State *L, void *object) { value_clear(&((ValueObject *)object)->value); }

const char *type_name(lua_State *L, int index) {
  if (luaL_getmetafield(L, index, "__name") == LUA_TNIL) return luaL_typename(L, index);
  const char *name = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  lua_pop(L, 1); /* the metatable keeps it */
  return name ? name : luaL_typename(L, index);
}

int64_t check_whole(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) == LUA_TNUMBER) {
    int whole;
    int64_t n = lua_tointegerx(L, index, &whole);
    if (whole) return n;
    refuse(L, "%s must be a whole number within 64 bits, got %s", what,
           number_text(number_float(lua_tonumber(L, index))).text);
  }
  if (object_test(L, state_of(L), index, CLASS_PARAM))
    refuse(L,
           "%s cannot be a param, since it is fixed when the graph is recorded: it must be a plain "
           "number, which a graphed function takes in a table",
           what);
  refuse(L, "%s must be a number, got %s", what, type_name(L, index));
}

bool check_boolean(lua_State *L, int index, const char *what) {
  if (!lua_isboolean(L, index))
    refuse(L, "%s must be a boolean, got %s", what, type_name(L, index));
  return lua_toboolean(L, index);
}

const char *check_text(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TSTRING)
    refuse(L, "%s must be a string, got %s", what, type_name(L, index));
  size_t size;
  const char *text = lua_tolstring(L, index, &size);
  if (strlen(text) != size) refuse(L, "%s cannot contain a NUL byte", what);
  return text;
}

const char *optional_text(lua_State *L, int index, const char *what) {
  return lua_isnoneornil(L, index) ? NULL : check_text(L, index, what);
}

DType check_dtype(lua_State *L, int index) {
  DType dtype;
  check(L, dtype_parse(check_text(L, index, "a dtype"), &dtype));
  return dtype;
}

size_t check_list(lua_State *L, int index, const char *what) {
  if (!lua_istable(L, index)) refuse(L, "%s must be a list, got %s", what, type_name(L, index));
  index = lua_absindex(L, index);
  open_snapshot(L, index);
  size_t length = lua_rawlen(L, index), keys = 0;
  bool in_range = true;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), keys++)
    in_range &= lua_isinteger(L, -2) && (size_t)lua_tointeger(L, -2) - 1 < length;
  if (!in_range || keys != length)
    refuse(L, "%s must be a list, with no holes or other keys", what);
  return length;
}

size_t optional_list(lua_State *L, int index, const char *what) {
  if (lua_isnil(L, index)) return 0;
  size_t length = check_list(L, index, what);
  lua_rawgeti(L, index, (lua_Integer)length);
  if (drop_trailing_node(L)) return length - 1;
  lua_pop(L, 1);
  return length;
}

void check_shape(lua_State *L, int index, Shape *shape) {
  if (!lua_istable(L, index)) {
    shape->rank = 1;
    shape->sizes[0] = check_whole(L, index, "a shape");
    return;
  }
  size_t rank = check_list(L, index, "a shape");
  if (rank > RANK_LIMIT) refuse(L, "a shape has at most %d dimensions", RANK_LIMIT);
  shape->rank = (int)rank;
  for (int i = 0; i < shape->rank; i++) {
    lua_rawgeti(L, index, i + 1);
    shape->sizes[i] = check_whole(L, -1, "each size of a shape");
    lua_pop(L, 1);
  }
}

static int find_option(lua_State *L, const char *const *names, int count) {
  if (lua_type(L, -2) != LUA_TSTRING)
    refuse(L, "options have names, such as '%s', but one key is a %s", names[0], type_name(L, -2));
  const char *key = lua_tostring(L, -2);
  for (int i = 0; i < count; i++)
    if (strcmp(key, names[i]) == 0) return i;
  Suggestion nearest = {.word = key};
  for (int i = 0; i < count; i++) suggest_offer(&nearest, names[i]);
  if (nearest.best[0]) check(L, fail_unknown(&nearest, "option"));
  Text *known = new_text(L);
  for (int i = 0; i < count; i++) text_format(known, "%s'%s'", i ? ", " : "", names[i]);
  refuse(L, "unknown option '%s': this takes only %s", key, text_string(known));
}

int push_options(lua_State *L, int index, const char *const *names, int count) {
  bool given = index && !lua_isnoneornil(L, index);
  if (given && !lua_istable(L, index))
    refuse(L, "options must be a table, got %s", type_name(L, index));
  if (given) index = lua_absindex(L, index);
  int first = lua_gettop(L) + 1;
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  lua_settop(L, first + count - 1);
  if (!given) return first;
  open_snapshot(L, index);
  for (lua_pushnil(L); lua_next(L, index);) lua_replace(L, first + find_option(L, names, count));
  return first;
}

static bool to_complex(lua_State *L, int index, Number *out) {
  index = lua_absindex(L, index);
  if (lua_rawlen(L, index) == 0) open_snapshot(L, index);
  if (lua_rawlen(L, index) != 2) return false;
  bool real = lua_rawgeti(L, index, 1) == LUA_TNUMBER;
  bool imaginary = lua_rawgeti(L, index, 2) == LUA_TNUMBER;
  *out = (Number){NUMBER_COMPLEX, .real = lua_tonumber(L, -2), .imaginary = lua_tonumber(L, -1)};
  lua_pop(L, 2);
  return real && imaginary;
}

bool to_number(lua_State *L, int index, Number *out) {
  switch (lua_type(L, index)) {
    case LUA_TNUMBER:
      *out = lua_isinteger(L, index) ? number_integer(lua_tointeger(L, index))
                                     : number_float(lua_tonumber(L, index));
      return true;
    case LUA_TBOOLEAN:
      *out = (Number){NUMBER_BOOLEAN, .integer = lua_toboolean(L, index)};
      return true;
    case LUA_TTABLE: return to_complex(L, index, out);
    default: return false;
  }
}

void push_number(lua_State *L, Number number) {
  switch (number.kind) {
    case NUMBER_UNSIGNED:
    case NUMBER_INTEGER: lua_pushinteger(L, number.integer); break;
    case NUMBER_FLOAT: lua_pushnumber(L, number.real); break;
    case NUMBER_BOOLEAN: lua_pushboolean(L, (int)number.integer); break;
    case NUMBER_COMPLEX:
      lua_createtable(L, 2, 0);
      lua_pushnumber(L, number.real);
      lua_rawseti(L, -2, 1);
      lua_pushnumber(L, number.imaginary);
      lua_rawseti(L, -2, 2);
  }
}

Status to_value(lua_State *L, const State *state, int index, Value *out) {
  if (to_plain_number(L, index, out) || to_plain_buffer(L, state, index, out)) return OK;
  *out = (Value){VALUE_NUMBER};
  int type = lua_type(L, index);
  if (type == LUA_TUSERDATA) {
    if (object_test(L, state, index, CLASS_BUFFER)) return fail("attempt to use a closed buffer");
    const ValueObject *object = object_test(L, state, index, CLASS_PARAM);
    if (object && !object_is_open(&object->object)) return fail("attempt to use a closed param");
    *out = object ? object->value : (Value){VALUE_NULL};
    if (object || object_test(L, state, index, CLASS_NULL)) return OK;
  } else if (type == LUA_TSTRING) {
    out->kind = VALUE_BYTES;
    out->bytes.data = lua_tolstring(L, index, &out->bytes.size);
    return OK;
  } else if (to_number(L, index, &out->number)) {
    return OK;
  }
  return fail("expected a number or a buffer, got %s", type_name(L, index));
}

Value check_value(lua_State *L, int index, const char *what) {
  Value value;
  check(L, error_within(to_value(L, state_of(L), index, &value), "%s", what));
  return value;
}

void settle_value(lua_State *L, const Value *value) {
  ValueObject *blank = lua_touserdata(L, -1);
  if (value->kind == VALUE_BUFFER) {
    buffer_retain(&value->buffer);
    blank->value = value_buffer(value->buffer);
    return;
  }
  close_object(L, &blank->object);
  lua_pop(L, 1);
  if (value->kind == VALUE_NUMBER) push_number(L, value->number);
  else if (value->kind == VALUE_BYTES) lua_pushlstring(L, value->bytes.data, value->bytes.size);
  else lua_rawgetp(L, LUA_REGISTRYINDEX, &null_key);
}

void set_integer(lua_State *L, const char *name, size_t n) {
  lua_pushinteger(L, (lua_Integer)n);
  lua_setfield(L, -2, name);
}

void set_string(lua_State *L, const char *name, const char *string) {
  lua_pushstring(L, string);
  lua_setfield(L, -2, name);
}

typedef struct TextObject {
  Object object;
  Text text;
} TextObject;

static void text_close(lua_State *L, void *object) { text_free(&((TextObject *)object)->text); }

static const Class text_class = {CLASS_TEXT, "gpugraph.Text", "text", sizeof(TextObject),
                                 0,          text_close};

Text *new_text(lua_State *L) { return &((TextObject *)object_new(L, &text_class))->text; }

int settle_text(lua_State *L) {
  TextObject *object = lua_touserdata(L, -1);
  check(L, text_status(&object->text));
  lua_pushlstring(L, text_string(&object->text), object->text.size);
  close_object(L, &object->object);
  lua_remove(L, -2);
  return 1;
}

static int null_tostring(lua_State *L) {
  lua_pushliteral(L, "gpu.null");
  return 1;
}

static const Class null_class = {
    CLASS_NULL,
    "gpugraph.Null",
    "null pointer",
    .metamethods = (const luaL_Reg[]){{"__tostring", null_tostring}, {NULL, NULL}},
};

static void add_null(lua_State *L) {
  object_new(L, &null_class);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &null_key);
  lua_setfield(L, -2, "null");
}

const Binding args_binding = {.classes = {&text_class, &null_class}, .open = add_null};
