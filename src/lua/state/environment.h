/* What the library's own Lua sees in place of the host's globals. A host may have opened none of
   the standard libraries, and its scripts may have changed any of them. */
#ifndef GG_LUA_STATE_ENVIRONMENT_H
#define GG_LUA_STATE_ENVIRONMENT_H

#include "lua/state/object.h"

/* Pushes the _ENV of our scripts, which has its own copies of the standard libraries. Only `_G`,
   `print` and `io` are the host's, and `io` may be nil. */
void push_environment(lua_State *L);

/* Sees to it that the methods of strings are the standard ones in our scripts, and stay what they
   are in all others. Call it before running one. */
void secure_string_methods(lua_State *L);

#endif
