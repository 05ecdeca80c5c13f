/* What peer.py needs of Lua, whose interface is partly macros. */
#include <gpugraph.h>
#include <lauxlib.h>
#include <lualib.h>

lua_State *peer_open(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "gpugraph", luaopen_gpugraph, 0);
  lua_setglobal(L, "gpu");
  return L;
}

/* Gives the error, or null. The code's results stay on the stack. */
const char *peer_run(lua_State *L, const char *code) {
  lua_settop(L, 0);
  return luaL_dostring(L, code) ? lua_tostring(L, -1) : NULL;
}

void peer_set(lua_State *L, const char *global, gg_buffer *buffer) {
  gg_lua_pushbuffer(L, buffer);
  lua_setglobal(L, global);
}

void peer_close(lua_State *L) { lua_close(L); }
