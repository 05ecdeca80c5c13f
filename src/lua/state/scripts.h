/* The parts of the library that are written in Lua. Each is loaded on first use. */
#ifndef GG_LUA_STATE_SCRIPTS_H
#define GG_LUA_STATE_SCRIPTS_H

#include "lua/state/object.h"

void push_script(lua_State *L, const char *name); /* the module lua/gpugraph/<name>.lua */

/* Calls a function of such a module with the whole stack, and returns what that does. */
int script_forward(lua_State *L, const char *name, const char *function);

/* Pops a value that scripts can then import by that name. "gpugraph" is the module's table. */
void script_provide(lua_State *L, const char *name);

#endif
