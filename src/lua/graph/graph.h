/* Graphs and nodes, as this folder and those above use them. */
#ifndef GG_LUA_GRAPH_GRAPH_H
#define GG_LUA_GRAPH_GRAPH_H

#include "lua/data/data.h"

extern const Class graph_class, node_class;

GraphObject *new_graph(lua_State *L);
GraphObject *push_blank_graph(lua_State *L); /* to be given a Graph, and then registered */
GraphObject *check_graph_object(lua_State *L, int index);
static inline Graph *check_graph(lua_State *L, int index) {
  return check_graph_object(L, index)->graph;
}

/* Raises if a finalizer has closed the graph, or added or removed nodes, since it had `version`. */
void check_unchanged(lua_State *L, int index, uint64_t version);

/* The methods g:record, g:replay and g:set. C may give graph_replay only the graph. */
int graph_record(lua_State *L);
int graph_replay(lua_State *L);
int graph_set(lua_State *L);

/* Around a body that the frame at `frame_index` records. The first takes the body's function and
   its arguments, from `first` on, and may run finalizers. The second raises if the body has left a
   temporary in a variable that held a buffer. */
void variables_watch(lua_State *L, int frame_index, int first, int count);
void variables_check(lua_State *L, int frame_index);

Node *check_node(lua_State *L, int index);
int node_set(lua_State *L); /* the method */

/* Pushes value `i` of the kernel node at `node`, with its parts, as the user would give it. */
void push_launch_argument(lua_State *L, int node, size_t i);

/* Pushes a list of the nodes in the bodies of `parent`, or at the top if that is null. */
void push_nodes(lua_State *L, int graph_index, Node *parent);

/* Activates the frame for a replay with Lua steps, and calls one of those, which may yield. */
void frame_begin_replay(lua_State *L, Frame *frame, int graph_index);
void call_step(lua_State *L, int graph_index, Frame *frame, const Node *step, lua_KFunction then);
Frame *frame_after_step(lua_State *L, int index); /* for `then` */

#endif
