/* Graphs: making them, recording into them, and their fields. */
#include <string.h>

#include "base/suggest.h"
#include "core/plan/stats.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"
#include "lua/state/scripts.h"
#include "lua/state/snapshot.h"

GraphObject *push_blank_graph(lua_State *L) {
  gc_pace(L);
  GraphObject *object = object_new(L, &graph_class);
  lua_newtable(L);
  lua_setiuservalue(L, -2, GRAPH_HANDLES);
  lua_newtable(L);
  lua_setiuservalue(L, -2, GRAPH_STEPS);
  return object;
}

GraphObject *new_graph(lua_State *L) {
  GraphObject *object = push_blank_graph(L);
  check(L, graph_new(context_of(L), &object->graph));
  register_graph(L, lua_gettop(L));
  return object;
}

GraphObject *check_graph_object(lua_State *L, int index) {
  GraphObject *object = object_if_open(L, index, &graph_class);
  if (!object) object = object_check(L, index, &graph_class);
  if (object->graph->recording || object->graph->replaying) frames_reap(L);
  return object;
}

void check_unchanged(lua_State *L, int index, uint64_t version) {
  if (check_graph(L, index)->version != version)
    refuse(L, "a finalizer changed the graph meanwhile");
}

/* A replay that is under way finishes first, and its frame frees the graph. */
static void close_graph(lua_State *L, void *closing) {
  Graph *graph = ((GraphObject *)closing)->graph;
  if (!graph || graph->replaying) return;
  int top = lua_gettop(L);
  bool found = push_graph(L, graph);
  free_graph(L, graph);
  for (int i = GRAPH_HANDLES; found && i <= GRAPH_NODE_LIST; i++) {
    lua_pushnil(L);
    lua_setiuservalue(L, -2, i);
  }
  lua_settop(L, top);
}

static int finish_recording(lua_State *L, int status, lua_KContext frame_index) {
  Recording *recording = &check_frame(L, (int)frame_index)->recording;
  variables_check(L, (int)frame_index);
  abort_recordings_within(L, check_graph(L, 1), recording);
  CHECK_RETRYING(L, recording_commit(recording));
  lua_pushvalue(L, 1);
  return 1;
}

int graph_record(lua_State *L) {
  check_graph(L, 1);
  luaL_checktype(L, 2, LUA_TFUNCTION);
  int top = lua_gettop(L);
  luaL_checkstack(L, top + LUA_MINSTACK, NULL);
  register_graph(L, 1); /* again, in case a finalizer has revived it */
  Frame *frame = push_frame(L, 1);
  check(L, recording_begin(&frame->recording, check_graph(L, 1)));
  frame->records = true;
  frame_activate(L, frame);
  variables_watch(L, top + 1, 2, top - 1);
  for (int i = 2; i <= top; i++) lua_pushvalue(L, i);
  lua_callk(L, top - 2, 0, top + 1, finish_recording);
  return finish_recording(L, LUA_OK, top + 1);
}

static int find_node(lua_State *L) {
  const char *name = check_text(L, 2, "the name of a node");
  object_new(L, &node_class);
  Graph *graph = check_graph(L, 1);
  FOR_NODES(node, graph) {
    if (node->op.type->hidden || strcmp(node_name(node), name) != 0) continue;
    settle_node(L, 1, node);
    return 1;
  }
  Suggestion nearest = {.word = name};
  FOR_NODES(node, graph) {
    if (!node->op.type->hidden) suggest_offer(&nearest, node_name(node));
  }
  suggest_error(&nearest, "node");
  raise_error(L);
}

static int stats(lua_State *L) {
  Stats found;
  CHECK_RETRYING(L, graph_stats(check_graph(L, 1), &found));
  const Graph *graph = check_graph(L, 1);
  size_t instantiations = graph->instantiations, replays = graph->replays;
  lua_createtable(L, 0, 7);
  set_integer(L, "nodes", found.nodes);
  set_integer(L, "edges", found.edges);
  set_integer(L, "launched_nodes", found.launched_nodes);
  set_integer(L, "instantiations", instantiations);
  set_integer(L, "replays", replays);
  set_integer(L, "bytes", found.bytes);
  set_integer(L, "temporary_bytes", found.temporary_bytes);
  if (found.rebuild_reason.text[0]) {
    lua_pushstring(L, found.rebuild_reason.text);
    lua_setfield(L, -2, "rebuild_reason");
  }
  return 1;
}

/* The list is kept, so that a loop over g.nodes[i] is not quadratic. */
static int get_nodes(lua_State *L) {
  uint64_t version = check_graph(L, 1)->version;
  GraphObject *object = lua_touserdata(L, 1);
  if (lua_getiuservalue(L, 1, GRAPH_NODE_LIST) != LUA_TTABLE || object->listed_version != version) {
    push_nodes(L, 1, NULL);
    make_original(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, GRAPH_NODE_LIST);
    object->listed_version = version;
  }
  copy_original(L);
  return 1;
}

static int list_params(lua_State *L) {
  uint64_t version = check_graph(L, 1)->version;
  lua_newtable(L);
  for (size_t i = 0; i < check_graph(L, 1)->params.count; i++) {
    lua_pushstring(L, check_graph(L, 1)->params.at[i]->origin->name);
    new_buffer(L);
    check_unchanged(L, 1, version);
    settle_value(L, &check_graph(L, 1)->params.at[i]->value);
    lua_rawset(L, -3);
  }
  return 1;
}

static int get_params(lua_State *L) { return push_snapshot(L, list_params, graph_set); }

static int list_buffers(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; i < check_graph(L, 1)->buffers.count; i++) {
    lua_pushstring(L, check_graph(L, 1)->buffers.at[i].name);
    new_buffer(L);
    Value value = value_buffer(check_graph(L, 1)->buffers.at[i].buffer);
    settle_value(L, &value);
    lua_rawset(L, -3);
  }
  return 1;
}

static int refuse_buffers(lua_State *L) {
  refuse(L, "a graph's buffers cannot be replaced: write to one with b:assign(value), or save the "
            "graph with a param in its place");
}

static int get_buffers(lua_State *L) { return push_snapshot(L, list_buffers, refuse_buffers); }

static int get_name(lua_State *L) {
  lua_pushstring(L, check_graph(L, 1)->name);
  return 1;
}

static void rename_graph(lua_State *L, Graph *graph, int index) {
  char *name = NULL;
  if (!lua_isnil(L, index) && !(name = mem_string(check_text(L, index, "a name")))) raise_error(L);
  mem_free(graph->name);
  graph->name = name;
}

static int set_name(lua_State *L) {
  rename_graph(L, check_graph(L, 1), 3);
  return 0;
}

static int tostring(lua_State *L) {
  if (push_if_closed(L, &graph_class)) return 1;
  return script_forward(L, "format", "graph");
}

const Class graph_class = {
    CLASS_GRAPH,
    "gpugraph.Graph",
    "graph",
    sizeof(GraphObject),
    GRAPH_NODE_LIST,
    close_graph,
    .methods = (const Declaration[]){{"record", graph_record, "fn, ..."},
                                     {"node", find_node, "name"},
                                     {"stats", stats, ""},
                                     {NULL}},
    .getters = (const luaL_Reg[]){{"nodes", get_nodes},
                                  {"params", get_params},
                                  {"buffers", get_buffers},
                                  {"name", get_name},
                                  {NULL, NULL}},
    .setters = (const luaL_Reg[]){{"name", set_name}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {NULL, NULL}},
};

static const char *const option_names[] = {"name", "optimize"};

static int graph(lua_State *L) {
  enum { BODY = 1, OPTIONS, NAME, OPTIMIZE };
  if (!lua_isnil(L, BODY)) luaL_checktype(L, BODY, LUA_TFUNCTION);
  Graph *made = new_graph(L)->graph;
  rename_graph(L, made, NAME);
  made->no_optimize = !lua_isnil(L, OPTIMIZE) && !check_boolean(L, OPTIMIZE, "'optimize'");
  if (lua_isnil(L, BODY)) return 1;
  lua_insert(L, 1);
  lua_settop(L, 2);
  return graph_record(L);
}

static const Declaration functions[] = {
    {"graph", graph, "fn?, options?", WITH_OPTIONS(option_names)}, {NULL}};

const Binding graph_binding = {functions, {&graph_class}};
