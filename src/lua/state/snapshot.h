/* Tables that stand for part of an object, such as g.params and g.nodes.

   Lua reports an assignment only for a key that a table lacks. So these are empty, and keep their
   contents in their metatable's __index. Indexing, `#`, `pairs` and the table library see those. */
#ifndef GG_LUA_STATE_SNAPSHOT_H
#define GG_LUA_STATE_SNAPSHOT_H

#include "lua/state/object.h"

/* For a getter of the object at 1. `get` pushes a plain table of the contents. Assigning to the
   snapshot calls `set` with the object and a table of that one change, and then `get` again.
   So does assigning to a list among the contents. */
int push_snapshot(lua_State *L, lua_CFunction get, lua_CFunction set);

/* The first replaces the list on top by an original, which no script may see. The second replaces
   an original by a copy of its list, in constant time: a long one is copied when first changed. */
void make_original(lua_State *L);
void copy_original(lua_State *L);

/* Replaces a snapshot by its contents, for code that reads tables raw, and says whether it was
   one. Runs no finalizer. */
bool open_snapshot(lua_State *L, int index);

#endif
