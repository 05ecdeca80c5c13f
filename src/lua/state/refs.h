/* The registry references by which nodes keep their buffers alive.

   Each buffer of each node has one, to the anchor of its storage: a userdata that scripts never
   see. Nothing leads from an anchor back to a graph, so no cycle through the registry can leak. */
#ifndef GG_LUA_STATE_REFS_H
#define GG_LUA_STATE_REFS_H

#include "core/graph/graph.h"
#include "lua/state/object.h"

/* Makes anchors ahead, for `count` storages, so that the others need run no finalizer. */
void registry_reserve(lua_State *L, size_t count);

/* These cover a node and all those under it. */
void registry_update(lua_State *L, Node *top);
void registry_release(lua_State *L, Node *top);

#endif
