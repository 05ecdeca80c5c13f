/* The arguments of a kernel node, as node.args gives them back.

   A struct or a list is a snapshot of its own. Assigning to `node.args.p.scale` is
   `node:set {["p.scale"] = ...}`, so that the other fields go on following their params. */
#include <string.h>

#include "lua/code/arguments.h"
#include "lua/graph/graph.h"
#include "lua/state/snapshot.h"
#include "lua/state/tables.h"

/* What such a snapshot is of: a list of these. */
enum { NODE = 1, INDEX, NAME };

static const Value *value_at(lua_State *L, int node, size_t i, ArgumentPlace *place) {
  const Op *op = &check_node(L, node)->op;
  const Launcher *launcher = op_launcher(op);
  if (!launcher || i >= op->count || !argument_place(op, launcher->kernel->signature, i, place))
    refuse(L, "the node's arguments have been replaced meanwhile: read node.args again");
  return &op->values[i];
}

/* Pushes the fields of the list at 1, and gives where its node is. */
static int open_owner(lua_State *L, size_t *i, ArgumentPlace *place) {
  luaL_checktype(L, 1, LUA_TTABLE);
  int node = lua_gettop(L) + 1;
  for (int field = NODE; field <= NAME; field++) lua_rawgeti(L, 1, field);
  *i = (size_t)lua_tointeger(L, -2);
  const Value *value = value_at(L, node, *i, place);
  if (value->kind != VALUE_TABLE || strcmp(place->name, luaL_checkstring(L, -1)) != 0)
    refuse(L, "the node's arguments have been replaced meanwhile: read node.args again");
  return node;
}

static int list_parts(lua_State *L) {
  size_t i;
  ArgumentPlace place;
  int node = open_owner(L, &i, &place);
  const Value table = *value_at(L, node, i, &place);
  bool by_name = place.type.kind == PARAMETER_STRUCT;
  lua_newtable(L);
  for (size_t k = 0; k < table.parts.count; k++) {
    size_t part = table.parts.first + k;
    if (value_is_left_out(value_at(L, node, part, &place))) continue;
    if (by_name) lua_pushstring(L, place.type.name);
    else lua_pushinteger(L, (lua_Integer)k + 1);
    push_launch_argument(L, node, part);
    lua_rawset(L, -3);
  }
  return 1;
}

static int set_parts(lua_State *L) {
  enum { CHANGES = 2 };
  size_t i;
  ArgumentPlace place;
  int node = open_owner(L, &i, &place);
  luaL_checktype(L, CHANGES, LUA_TTABLE);
  lua_pushcfunction(L, node_set);
  lua_pushvalue(L, node);
  lua_newtable(L);
  int renamed = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, CHANGES); lua_rawset(L, renamed)) {
    if (lua_isinteger(L, -2)) lua_pushfstring(L, "%s[%I]", place.name, lua_tointeger(L, -2));
    else lua_pushfstring(L, "%s.%s", place.name, check_text(L, -2, "the name of a field"));
    lua_insert(L, -2);
  }
  lua_call(L, 2, 0);
  return 0;
}

static int new_snapshot(lua_State *L) { return push_snapshot(L, list_parts, set_parts); }

static void push_table_argument(lua_State *L, int node, size_t i, const char *name) {
  lua_pushcfunction(L, new_snapshot);
  lua_createtable(L, NAME, 0);
  lua_pushvalue(L, node);
  lua_rawseti(L, -2, NODE);
  lua_pushinteger(L, (lua_Integer)i);
  lua_rawseti(L, -2, INDEX);
  lua_pushstring(L, name);
  lua_rawseti(L, -2, NAME);
  lua_call(L, 1, 1);
}

static void push_texture_argument(lua_State *L, int node, size_t i) {
  ArgumentPlace place;
  TextureObject *texture = object_new(L, &texture_class);
  const Value *value = value_at(L, node, i, &place);
  if (value->kind != VALUE_TEXTURE) refuse(L, "a finalizer changed the node meanwhile");
  const Value *parts = value - i + value->parts.first;
  texture->options = texture_options_unpack(parts[TEXTURE_OPTIONS].number.integer);
  value_copy((Value[]){value_buffer(parts[TEXTURE_BUFFER].buffer)}, &texture->buffer);
}

void push_launch_argument(lua_State *L, int node, size_t i) {
  ArgumentPlace place;
  new_buffer(L);
  const Value *value = value_at(L, node, i, &place);
  ValueKind kind = value->kind;
  settle_value(L, value);
  if (kind == VALUE_TABLE) push_table_argument(L, node, i, place.name);
  else if (kind == VALUE_TEXTURE) push_texture_argument(L, node, i);
  else if (place.type.kind == PARAMETER_VECTOR)
    push_table(L, lua_tostring(L, -1), place.type.dtype, &(Shape){1, {place.type.lanes}});
  else return;
  lua_remove(L, -2);
}
