/* What Lua keeps for graphs and nodes. Each has at most one handle, so == works on them. A node's
   handle keeps its graph's alive, and the graph's keeps those of its nodes. */
#ifndef GG_LUA_STATE_HANDLES_H
#define GG_LUA_STATE_HANDLES_H

#include "core/graph/graph.h"
#include "lua/state/object.h"

typedef struct GraphObject {
  Object object;
  Graph *graph;
  uint64_t listed_version; /* of the graph when g.nodes was last made */
  lua_Integer handles;     /* how many its nodes have been given */
} GraphObject;

/* Its user values: its nodes' handles, its Lua steps' functions by node id, what the script calls
   its buffers by storage id, and the original of g.nodes. */
enum { GRAPH_HANDLES = 1, GRAPH_STEPS, GRAPH_NAMES, GRAPH_NODE_LIST };

typedef struct NodeObject {
  Node *node;      /* null once that is gone */
  lua_Integer key; /* among its graph's handles */
} NodeObject;

/* Lets push_graph find the handle at `index`. */
void register_graph(lua_State *L, int index);

/* These push nil if it is being collected. */
bool push_graph_in(lua_State *L, const State *state, Graph *graph);
static inline bool push_graph(lua_State *L, Graph *graph) {
  return push_graph_in(L, state_of(L), graph);
}

/* Replaces the blank node on top of the stack by the node's one handle. Runs no finalizer. */
void settle_node(lua_State *L, int graph_index, Node *node);

/* Lets go of all that Lua keeps for a node and those under it, before the core deletes it. */
void node_detach(lua_State *L, Node *node);

void free_graph(lua_State *L, Graph *graph);

#endif
