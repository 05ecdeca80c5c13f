/* Which releases of Lua 5.4 will do. */
#ifndef GG_LUA_STATE_VERSION_H
#define GG_LUA_STATE_VERSION_H

#include <lua.h>

/* Raises unless the Lua that is running, whatever headers we were built with, is 5.4.4 or later. */
void check_lua_version(lua_State *L);

#endif
