/* The registry references by which nodes keep their buffers alive.

   Each buffer of each node has one, to the proxy of its storage: a userdata that scripts never see.
   Those on one storage share the reference, so only the first and the last call into Lua for it.
   The registry is a root, so a reference leaks if its target can reach the graph that holds it. A
   script could make a buffer's handle do that, through a weak table, but never a proxy. */
#ifndef GG_LUA_STATE_REFS_H
#define GG_LUA_STATE_REFS_H

#include "core/graph/graph.h"
#include "lua/state/object.h"

/* Makes proxies ahead, for `count` storages, so that the two below run no finalizer. */
void registry_reserve(lua_State *L, size_t count);

/* These cover a node and all those under it. */
void registry_update(lua_State *L, Node *top);
void registry_release(lua_State *L, Node *top);

#endif
