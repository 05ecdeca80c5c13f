/* Lays nested tables out flat, as core/ops/arguments.h describes. The parts of a table are placed
   when it is met, and fields are met in the struct's order, so arguments of one shape always give
   the same layout. What the values may be is left to the core. */
#include "lua/code/arguments.h"

#include <stdio.h>
#include <string.h>

#include "base/suggest.h"
#include "lua/state/snapshot.h"

typedef struct Reader {
  Arguments *arguments;
  const State *state;
  Value *values;
  size_t room, count;
} Reader;

/* Argument `k`, or part `k` of `outer`. */
typedef struct Place {
  const struct Place *outer;
  size_t k;
  size_t slot; /* among the values */
  Parameter type;
} Place;

/* Returns which argument it is in. */
static size_t name_place(const Place *place, char name[ARGUMENT_NAME_SIZE]) {
  if (!place->outer) {
    snprintf(name, ARGUMENT_NAME_SIZE, "%s", place->type.name);
    return place->k;
  }
  size_t argument = name_place(place->outer, name);
  argument_name_part(&place->outer->type, place->k, name);
  return argument;
}

static void check_at(lua_State *L, const Reader *r, const Place *place, Status status) {
  if (status == OK) return;
  char name[ARGUMENT_NAME_SIZE];
  size_t argument = name_place(place, name);
  if (place->outer) status = part_error(status, name, &place->type);
  check(L, parameter_error(status, r->arguments->launcher->kernel->signature, argument));
}

static void store(Reader *r, size_t slot, Value value) {
  if (value.kind == VALUE_BUFFER && !r->arguments->device)
    r->arguments->device = buffer_device(&value.buffer);
  if (slot < r->room) r->values[slot] = value;
}

/* Stores a table or a texture, and gives the slot of its first part. */
static size_t add_parts(lua_State *L, Reader *r, const Place *place, ValueKind kind, size_t count) {
  size_t first = r->count;
  if ((r->count += count) > PARTS_LIMIT)
    check_at(L, r, place, fail("a launch's tables hold at most %d values", PARTS_LIMIT));
  store(r, place->slot, (Value){kind, .parts = {(uint32_t)first, (uint32_t)count}});
  return first;
}

static Place part_of(const Place *outer, size_t first, size_t k) {
  Place part = {outer, k, first + k};
  parameter_part(&outer->type, k, &part.type);
  return part;
}

/* --- From Lua --- */

static void read_value(lua_State *L, Reader *r, const Place *place, int index);

/* Which field the key below the top of the stack names. */
static Status find_field(lua_State *L, const Parameter *type, size_t *k) {
  if (lua_type(L, -2) != LUA_TSTRING)
    return fail("expected a table by field name, but one key is a %s", type_name(L, -2));
  Suggestion nearest = {.word = lua_tostring(L, -2)};
  bool is_text = strlen(nearest.word) == lua_rawlen(L, -2);
  Parameter field;
  for (*k = 0; is_text && parameter_part(type, *k, &field); ++*k)
    if (strcmp(field.name, nearest.word) == 0) return OK;
  for (size_t i = 0; parameter_part(type, i, &field); i++) suggest_offer(&nearest, field.name);
  return fail_unknown(&nearest, "field");
}

static void read_fields(lua_State *L, Reader *r, const Place *place, int table) {
  size_t count = parameter_part_count(&place->type), k = 0;
  check_at(L, r, place, argument_check_table(&place->type, count));
  int fields = lua_gettop(L) + 1;
  luaL_checkstack(L, (int)count + LUA_MINSTACK, NULL);
  lua_settop(L, fields + (int)count - 1);
  for (lua_pushnil(L); lua_next(L, table); lua_replace(L, fields + (int)k))
    check_at(L, r, place, find_field(L, &place->type, &k));
  size_t first = add_parts(L, r, place, VALUE_TABLE, count);
  for (k = 0; k < count; k++) {
    Place field = part_of(place, first, k);
    if (lua_isnil(L, fields + (int)k)) store(r, field.slot, value_left_out());
    else read_value(L, r, &field, fields + (int)k);
  }
  lua_settop(L, fields - 1);
}

/* A stray key would go unnoticed, as would a hole in a list of buffers, which has no fixed length.
   As in any list, a node at its end is not counted. */
static Status measure_list(lua_State *L, const State *state, int table, size_t *count) {
  size_t keys = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) keys++;
  if (keys > *count) return fail("expected a list, with no holes or other keys");
  lua_rawgeti(L, table, (lua_Integer)*count);
  *count -= object_test(L, state, -1, CLASS_NODE) != NULL;
  lua_pop(L, 1);
  return OK;
}

static void read_elements(lua_State *L, Reader *r, const Place *place, int table) {
  size_t count = lua_rawlen(L, table);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (place->type.to_pointers || place->type.kind == PARAMETER_ARRAY)
    check_at(L, r, place, measure_list(L, r->state, table, &count));
  check_at(L, r, place, argument_check_table(&place->type, count));
  size_t first = add_parts(L, r, place, VALUE_TABLE, count);
  for (size_t k = 0; k < count; k++, lua_pop(L, 1)) {
    Place element = part_of(place, first, k);
    lua_rawgeti(L, table, (lua_Integer)k + 1);
    read_value(L, r, &element, lua_gettop(L));
  }
}

/* A vector may be {1, 2} or {x = 1, y = 2}. */
static bool is_by_name(lua_State *L, const Parameter *type, int table) {
  if (type->kind != PARAMETER_VECTOR) return type->kind == PARAMETER_STRUCT;
  lua_pushnil(L);
  if (!lua_next(L, table)) return false;
  lua_pop(L, 2);
  return lua_rawlen(L, table) == 0;
}

static void store_texture(lua_State *L, Reader *r, const Place *place, Value buffer,
                          Value options) {
  size_t first = add_parts(L, r, place, VALUE_TEXTURE, TEXTURE_PARTS);
  store(r, first + TEXTURE_BUFFER, buffer);
  store(r, first + TEXTURE_OPTIONS, options);
}

static void read_value(lua_State *L, Reader *r, const Place *place, int index) {
  const TextureObject *texture = object_test(L, r->state, index, CLASS_TEXTURE);
  if (lua_istable(L, index)) {
    open_snapshot(L, index);
    (is_by_name(L, &place->type, index) ? read_fields : read_elements)(L, r, place, index);
  } else if (texture) {
    if (!object_is_open(&texture->object))
      check_at(L, r, place, fail("attempt to use a closed texture"));
    store_texture(L, r, place, texture->buffer,
                  value_number(number_integer(texture_options_pack(texture->options))));
  } else {
    Value value;
    Status status = to_value(L, r->state, index, &value);
    if (status != OK && !lua_isuserdata(L, index))
      status = argument_refuse(&place->type, type_name(L, index));
    check_at(L, r, place, status);
    store(r, place->slot, value);
  }
}

/* --- From a node --- */

/* Value `i` of the old op, unless it is changed. */
static void read_edited(lua_State *L, Reader *r, const Place *place, size_t i) {
  const Value *values = r->arguments->old->values, *old = &values[i];
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (lua_rawgeti(L, r->arguments->index, (lua_Integer)i + 1) != LUA_TNIL) {
    read_value(L, r, place, lua_gettop(L));
  } else if (old->kind == VALUE_TEXTURE) {
    const Value *parts = values + old->parts.first;
    store_texture(L, r, place, parts[TEXTURE_BUFFER], parts[TEXTURE_OPTIONS]);
  } else if (old->kind == VALUE_TABLE && !value_is_left_out(old)) {
    size_t first = add_parts(L, r, place, VALUE_TABLE, old->parts.count);
    for (size_t k = 0; k < old->parts.count; k++) {
      Place part = part_of(place, first, k);
      read_edited(L, r, &part, old->parts.first + k);
    }
  } else {
    store(r, place->slot, *old);
  }
  lua_pop(L, 1);
}

size_t arguments_read(lua_State *L, Arguments *arguments, Value *values, size_t room) {
  const Signature *signature = arguments->launcher->kernel->signature;
  Reader r = {arguments, state_of(L), values, room, signature->parameters.count};
  for (size_t i = 0; i < signature->parameters.count; i++) {
    Place place = {NULL, i, i, signature->parameters.at[i]};
    if (arguments->old) read_edited(L, &r, &place, i);
    else read_value(L, &r, &place, arguments->index + (int)i);
  }
  for (size_t i = 0; i < config_extras(&arguments->launcher->config); i++)
    store(&r, r.count++, arguments->extras[i]);
  if (values && r.count != room) refuse(L, "a finalizer changed the arguments meanwhile");
  return r.count;
}

void convert_string(lua_State *L, int index, const Kernel *kernel, size_t i, Device *device) {
  if (lua_type(L, index) != LUA_TSTRING || i >= kernel->signature->parameters.count) return;
  const Parameter *parameter = &kernel->signature->parameters.at[i];
  if (!parameter->is_char || !parameter->read_only) return;
  size_t size;
  const char *string = lua_tolstring(L, index, &size);
  push_constant(L, device ? device : current_device(L), DT_UINT8, string, size + 1);
  lua_replace(L, index);
}
