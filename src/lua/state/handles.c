#include "lua/state/handles.h"

#include "lua/state/refs.h"
#include "lua/state/scope.h"

static lua_Integer key_of_graph(const Graph *graph) { return (lua_Integer)(intptr_t)graph; }

void register_graph(lua_State *L, int index) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state_of(L)->graphs_ref);
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, key_of_graph(((GraphObject *)lua_touserdata(L, index))->graph));
  lua_pop(L, 1);
}

bool push_graph_in(lua_State *L, const State *state, Graph *graph) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->graphs_ref);
  bool found = lua_rawgeti(L, -1, key_of_graph(graph ? graph_root(graph) : NULL)) != LUA_TNIL;
  lua_replace(L, -2);
  return found;
}

void settle_node(lua_State *L, int graph_index, Node *node) {
  lua_getiuservalue(L, graph_index, GRAPH_HANDLES);
  NodeObject *handle = node->handle;
  if (handle) {
    lua_rawgeti(L, -1, handle->key);
    lua_replace(L, -3);
  } else {
    lua_pushvalue(L, graph_index);
    lua_setiuservalue(L, -3, 1);
    handle = lua_touserdata(L, -2);
    handle->key = ++((GraphObject *)lua_touserdata(L, graph_index))->handles;
    lua_pushvalue(L, -2);
    lua_rawseti(L, -2, handle->key);
    node->handle = handle;
    handle->node = node;
  }
  lua_pop(L, 1);
}

static void forget(lua_State *L, int graph_index, int table, int64_t key) {
  if (lua_getiuservalue(L, graph_index, table) == LUA_TTABLE) {
    lua_pushnil(L);
    lua_rawseti(L, -2, key);
  }
  lua_pop(L, 1);
}

void node_detach(lua_State *L, Node *top) {
  registry_release(L, top);
  bool found = push_graph(L, top->graph);
  FOR_SUBTREE(node, top) {
    NodeObject *handle = node->handle;
    if (handle) handle->node = NULL;
    if (found && handle) forget(L, lua_gettop(L), GRAPH_HANDLES, handle->key);
    if (found && op_is_host_step(&node->op))
      forget(L, lua_gettop(L), GRAPH_STEPS, (int64_t)node->id);
    node->handle = NULL;
  }
  lua_pop(L, 1);
}

void free_graph(lua_State *L, Graph *graph) {
  abort_recordings_within(L, graph, NULL);
  for (Node *node = graph->body.first; node; node = node->next) node_detach(L, node);
  graph_free(graph);
}
