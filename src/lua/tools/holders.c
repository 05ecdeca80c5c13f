/* b:holders(): what keeps a buffer's memory alive, other than handles. */
#include "lua/graph/graph.h"

static bool holds(const Value *value, uint64_t id) {
  return value->kind == VALUE_BUFFER && value->buffer.storage->id == id;
}

static bool node_holds(const Node *node, uint64_t id) {
  for (size_t i = 0; i < node->op.count; i++)
    if (holds(&node->op.values[i], id)) return true;
  FOR_OBSERVED_WRITES(observed, &node->op) {
    if (observed->storage->id == id) return true;
  }
  return false;
}

static void add_holder(lua_State *L, int list, const char *kind, int graph) {
  lua_createtable(L, 0, 3);
  set_string(L, "kind", kind);
  if (graph) {
    lua_pushvalue(L, graph);
    lua_setfield(L, -2, "graph");
  }
  lua_pushvalue(L, -1);
  lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
}

/* The graph is on top. It is a holder itself where only a param has the memory. */
static void add_graph(lua_State *L, int list, uint64_t id) {
  int index = lua_gettop(L);
  const GraphObject *object = lua_touserdata(L, index);
  if (!object_is_open(&object->object)) return;
  Graph *graph = object->graph;
  uint64_t version = graph->version;
  size_t before = lua_rawlen(L, list);
  FOR_NODES(node, graph) {
    if (!node_holds(node, id)) continue;
    add_holder(L, list, "node", index);
    object_new(L, &node_class);
    check_unchanged(L, index, version);
    settle_node(L, index, node);
    lua_setfield(L, -2, "node");
    lua_pop(L, 1);
    check_unchanged(L, index, version);
  }
  for (size_t i = 0; lua_rawlen(L, list) == before && i < graph->params.count; i++)
    if (holds(&graph->params.at[i]->value, id)) add_holder(L, list, "graph", index);
}

static int holders(lua_State *L) {
  enum { LIST = 2, GRAPHS };
  lua_settop(L, 1);
  lua_newtable(L);
  lua_newtable(L);
  frames_reap(L);
  const Storage *storage = check_buffer_now(L, 1).storage;
  uint64_t id = storage->id;
  int exports = storage->exports;
  const Object *objects = &state_of(L)->objects;
  lua_Integer count = 0;
  for (const Object *object = objects->previous; object != objects; object = object->previous) {
    if (object->class != &graph_class) continue;
    if (push_graph(L, ((const GraphObject *)object)->graph)) lua_rawseti(L, GRAPHS, ++count);
    lua_settop(L, GRAPHS);
  }
  for (lua_Integer i = 1; i <= count; i++, lua_settop(L, GRAPHS)) {
    lua_rawgeti(L, GRAPHS, i);
    add_graph(L, LIST, id);
  }
  for (; exports > 0; exports--, lua_pop(L, 1)) add_holder(L, LIST, "export", 0);
  lua_settop(L, LIST);
  return 1;
}

static const Declaration methods[] = {{"holders", holders, ""}, {NULL}};

const Binding holders_binding = {.extensions = {{CLASS_BUFFER, methods}}};
