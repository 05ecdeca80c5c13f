#include "lua/state/environment.h"

#include <string.h>

#include <lualib.h>

static const char environment_key = 0;

/* The base library fills whatever table the registry calls the globals. */
static void push_base_library(lua_State *L) {
  lua_pushglobaltable(L);
  lua_newtable(L);
  lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  lua_pushcfunction(L, luaopen_base);
  int status = lua_pcall(L, 0, 1, 0);
  lua_insert(L, -2);
  lua_rawseti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  if (status != LUA_OK) lua_error(L);
}

/* The string library gives strings a new metatable, so the host's is put back. */
static int open_string_library(lua_State *L) {
  lua_pushliteral(L, "");
  int string = lua_gettop(L);
  if (!lua_getmetatable(L, string)) lua_pushnil(L);
  lua_pushcfunction(L, luaopen_string);
  int status = lua_pcall(L, 0, 1, 0);
  lua_insert(L, -2);
  lua_setmetatable(L, string);
  return status == LUA_OK ? 1 : lua_error(L);
}

/* The __index of the environment. Output goes where the host sends it, so these two are looked up
   at each use. The upvalue is the standard `print`. */
static int find_output(lua_State *L) {
  const char *name = luaL_checkstring(L, 2);
  if (strcmp(name, "print") == 0) {
    lua_pushglobaltable(L);
    lua_pushvalue(L, 2);
    if (lua_rawget(L, -2) == LUA_TNIL) lua_pushvalue(L, lua_upvalueindex(1));
    return 1;
  }
  if (strcmp(name, LUA_IOLIBNAME) != 0) return 0;
  if (lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) != LUA_TTABLE) return 0;
  lua_getfield(L, -1, name);
  return 1;
}

/* The environment is on top. */
static void link_to_host(lua_State *L) {
  lua_pushglobaltable(L);
  lua_setfield(L, -2, LUA_GNAME);
  lua_createtable(L, 0, 1);
  lua_getfield(L, -2, "print");
  lua_pushcclosure(L, find_output, 1);
  lua_setfield(L, -2, "__index");
  lua_pushnil(L);
  lua_setfield(L, -3, "print");
  lua_setmetatable(L, -2);
}

void push_environment(lua_State *L) {
  static const luaL_Reg libraries[] = {
      {LUA_STRLIBNAME, open_string_library}, {LUA_TABLIBNAME, luaopen_table},
      {LUA_MATHLIBNAME, luaopen_math},       {LUA_UTF8LIBNAME, luaopen_utf8},
      {LUA_OSLIBNAME, luaopen_os},           {LUA_DBLIBNAME, luaopen_debug}};
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &environment_key) == LUA_TTABLE) return;
  lua_pop(L, 1);
  push_base_library(L);
  for (size_t i = 0; i < COUNT_OF(libraries); i++) {
    lua_pushcfunction(L, libraries[i].func);
    lua_call(L, 0, 1);
    lua_setfield(L, -2, libraries[i].name);
  }
  link_to_host(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &environment_key);
}

static bool caller_is_ours(lua_State *L) {
  static const char prefix[] = "=gpugraph.";
  lua_Debug call;
  return lua_getstack(L, 1, &call) && lua_getinfo(L, "S", &call) &&
         strncmp(call.source, prefix, strlen(prefix)) == 0;
}

/* An __index for strings. Its upvalues are our string library, and the __index that it replaced. */
static int index_string(lua_State *L) {
  int methods = lua_upvalueindex(caller_is_ours(L) ? 1 : 2);
  lua_settop(L, 2);
  if (lua_isnil(L, methods)) return luaL_error(L, "attempt to index a string value");
  if (lua_isfunction(L, methods)) {
    lua_pushvalue(L, methods);
    lua_insert(L, 1);
    lua_call(L, 2, 1);
  } else {
    lua_gettable(L, methods);
  }
  return 1;
}

/* Whether the value at `methods` is a table with every function of the one at `library`. */
static bool has_all(lua_State *L, int methods, int library) {
  if (!lua_istable(L, methods)) return false;
  for (lua_pushnil(L); lua_next(L, library); lua_pop(L, 2)) {
    lua_pushvalue(L, -2);
    lua_rawget(L, methods);
    if (lua_rawequal(L, -1, -2)) continue;
    lua_pop(L, 3);
    return false;
  }
  return true;
}

/* All strings of a state share one metatable. It is left alone while it has the standard methods,
   so that an ordinary host's strings are no slower. */
void secure_string_methods(lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int top = lua_gettop(L), library = top + 2, string = top + 3, metatable = top + 4,
      methods = top + 5;
  push_environment(L);
  lua_getfield(L, -1, LUA_STRLIBNAME);
  lua_pushliteral(L, "");
  if (!lua_getmetatable(L, string)) lua_newtable(L);
  lua_getfield(L, metatable, "__index");
  if (lua_tocfunction(L, methods) != index_string && !has_all(L, methods, library)) {
    lua_pushvalue(L, library);
    lua_insert(L, -2);
    lua_pushcclosure(L, index_string, 2);
    lua_setfield(L, metatable, "__index");
    lua_setmetatable(L, string);
  }
  lua_settop(L, top);
}
