#include "lua/state/snapshot.h"

enum { SHORT_LIST = 32 };

static const char contents_key = 0; /* in the metatable, where it also marks a snapshot */

bool open_snapshot(lua_State *L, int index) {
  if (!lua_getmetatable(L, index)) return false;
  bool found = lua_rawgetp(L, -1, &contents_key) == LUA_TTABLE;
  if (found) lua_copy(L, -1, index);
  lua_pop(L, 2);
  return found;
}

static void open_self(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  open_snapshot(L, 1);
}

static int length(lua_State *L) {
  open_self(L);
  lua_pushinteger(L, (lua_Integer)lua_rawlen(L, 1));
  return 1;
}

static int next_entry(lua_State *L) {
  lua_settop(L, 2);
  return lua_next(L, lua_upvalueindex(1)) ? 2 : 0;
}

static int pairs(lua_State *L) {
  open_self(L);
  lua_settop(L, 1);
  lua_pushcclosure(L, next_entry, 1);
  return 1;
}

/* Pops the contents into the metatable below them. */
static void set_contents(lua_State *L) {
  lua_pushvalue(L, -1);
  lua_rawsetp(L, -3, &contents_key);
  lua_setfield(L, -2, "__index");
}

/* Replaces the contents and the __newindex above them by a metatable. */
static void make_metatable(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__len", length}, {"__pairs", pairs}, {NULL, NULL}};
  lua_createtable(L, 0, 5);
  lua_insert(L, -3);
  lua_setfield(L, -3, "__newindex");
  set_contents(L);
  luaL_setfuncs(L, metamethods, 0);
}

/* Replaces the metatable on top by an empty table that has it. */
static void make_empty(lua_State *L) {
  lua_newtable(L);
  lua_insert(L, -2);
  lua_setmetatable(L, -2);
}

static void copy_list(lua_State *L, int from, int to) {
  for (lua_Integer i = 1; lua_rawgeti(L, from, i) != LUA_TNIL; i++) lua_rawseti(L, to, i);
  lua_pop(L, 1);
}

/* An assignment to a list in a snapshot is one of the whole list, changed, to that snapshot. */
static int assign_item(lua_State *L) {
  enum { OWNER = 1, OWNER_KEY };
  enum { SELF = 1, KEY, VALUE, CONTENTS, CHANGED };
  luaL_checktype(L, SELF, LUA_TTABLE);
  lua_settop(L, VALUE);
  lua_pushvalue(L, SELF);
  open_snapshot(L, CONTENTS);
  lua_newtable(L);
  copy_list(L, CONTENTS, CHANGED);
  lua_pushvalue(L, KEY);
  lua_pushvalue(L, VALUE);
  lua_rawset(L, CHANGED);
  lua_pushvalue(L, lua_upvalueindex(OWNER_KEY));
  lua_pushvalue(L, CHANGED);
  lua_settable(L, lua_upvalueindex(OWNER));
  if (!lua_getmetatable(L, SELF)) return 0;
  lua_pushvalue(L, CHANGED);
  set_contents(L);
  return 0;
}

/* Turns each list among the contents on top into a snapshot within the one at `owner`, unless it
   is one already. */
static void guard_lists(lua_State *L, int owner) {
  int contents = lua_gettop(L), key = contents + 1;
  for (lua_pushnil(L); lua_next(L, contents); lua_settop(L, key)) {
    if (!lua_istable(L, -1) || lua_getmetatable(L, -1)) continue;
    lua_pushvalue(L, owner);
    lua_pushvalue(L, key);
    lua_pushcclosure(L, assign_item, 2);
    make_metatable(L);
    make_empty(L);
    lua_pushvalue(L, key);
    lua_insert(L, -2);
    lua_rawset(L, contents);
  }
}

static int assign(lua_State *L) {
  enum { OBJECT = 1, GET, SET };
  lua_settop(L, 3);
  if (lua_isnil(L, 3)) refuse(L, "'%s' cannot be set to nil", luaL_tolstring(L, 2, NULL));
  lua_pushvalue(L, lua_upvalueindex(SET));
  lua_pushvalue(L, lua_upvalueindex(OBJECT));
  lua_createtable(L, 0, 1);
  lua_rotate(L, 2, -2);
  lua_rawset(L, -3);
  lua_call(L, 2, 0);
  if (!lua_istable(L, 1) || !lua_getmetatable(L, 1)) return 0;
  lua_pushvalue(L, lua_upvalueindex(GET));
  lua_pushvalue(L, lua_upvalueindex(OBJECT));
  lua_call(L, 1, 1);
  guard_lists(L, 1);
  set_contents(L);
  return 0;
}

int push_snapshot(lua_State *L, lua_CFunction get, lua_CFunction set) {
  get(L);
  lua_newtable(L);
  lua_insert(L, -2);
  guard_lists(L, lua_gettop(L) - 1);
  lua_pushvalue(L, 1);
  lua_pushcfunction(L, get);
  lua_pushcfunction(L, set);
  lua_pushcclosure(L, assign, 3);
  make_metatable(L);
  lua_setmetatable(L, -2);
  return 1;
}

/* The first assignment to a copy turns it into a plain table. */
static int detach(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 3);
  lua_pushvalue(L, 1);
  open_snapshot(L, 4);
  copy_list(L, 4, 1);
  lua_pushnil(L);
  lua_setmetatable(L, 1);
  lua_settop(L, 3);
  lua_rawset(L, 1);
  return 0;
}

/* An original is the metatable that its copies share. */
void make_original(lua_State *L) {
  lua_pushcfunction(L, detach);
  make_metatable(L);
}

void copy_original(lua_State *L) {
  int original = lua_gettop(L), list = original + 1;
  lua_rawgetp(L, original, &contents_key);
  size_t count = lua_rawlen(L, list);
  if (count <= SHORT_LIST) {
    lua_createtable(L, (int)count, 0);
    copy_list(L, list, list + 1);
    lua_replace(L, original);
  }
  lua_settop(L, original);
  if (count > SHORT_LIST) make_empty(L);
}
