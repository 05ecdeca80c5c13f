/* A finalizer's work must stay out of the recording that it interrupts, and only since 5.4.4 does
   lua_gc tell that one is running. The API has no number for a release, so we try it, in a state of
   our own, where a collection disturbs nobody. */
#include "lua/state/version.h"

#include <stdbool.h>

#include <lauxlib.h>

static int ask_collector(lua_State *L) {
  bool *tells = lua_touserdata(L, lua_upvalueindex(1));
  *tells = lua_gc(L, LUA_GCISRUNNING) < 0;
  return 0;
}

/* The argument is where the answer goes. */
static int run_finalizer(lua_State *L) {
  lua_newtable(L);
  lua_newtable(L);
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, ask_collector, 1);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  return 0;
}

/* False if there was no memory for it. */
static bool run_trial(bool *tells) {
  lua_State *trial = luaL_newstate();
  if (!trial) return false;
  lua_pushcfunction(trial, run_finalizer);
  lua_pushlightuserdata(trial, tells);
  bool ran = lua_pcall(trial, 1, 0, 0) == LUA_OK;
  lua_close(trial);
  return ran;
}

void check_lua_version(lua_State *L) {
  luaL_checkversion(L);
  bool tells = false;
  if (!run_trial(&tells)) luaL_error(L, "not enough memory");
  if (!tells) luaL_error(L, "gpugraph needs Lua 5.4.4 or later, and this is an earlier 5.4");
}
