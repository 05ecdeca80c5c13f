/* gpu.repl and gpu.help, which are written in Lua. */
#include "gpugraph.h"
#include "lua/state/scripts.h"

static int repl(lua_State *L) {
  if (!lua_isnoneornil(L, 1)) luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_getfield(L, LUA_REGISTRYINDEX, GG_CONSOLE);
  return script_forward(L, "repl", "run");
}

static int help(lua_State *L) { return script_forward(L, "help", "show"); }

static const Declaration functions[] = {
    {"repl", repl, "variables?"}, {"help", help, "subject"}, {NULL}};

const Binding repl_binding = {functions};
