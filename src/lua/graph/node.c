/* Nodes: their fields, and the edits of a live graph. */
#include <string.h>

#include "base/suggest.h"
#include "core/graph/dependencies.h"
#include "core/graph/edit.h"
#include "core/graph/hazards.h"
#include "lua/code/arguments.h"
#include "lua/graph/graph.h"
#include "lua/state/refs.h"
#include "lua/state/scripts.h"
#include "lua/state/snapshot.h"

Node *check_node(lua_State *L, int index) {
  Node *node = ((NodeObject *)object_check(L, index, &node_class))->node;
  if (!node) refuse(L, "attempt to use a node that was removed, or whose graph is closed");
  return node;
}

static Node *self(lua_State *L) { return check_node(L, 1); }

void push_nodes(lua_State *L, int graph_index, Node *parent) {
  Graph *graph = check_graph(L, graph_index);
  uint64_t version = graph->version;
  const Body *body = parent ? parent->bodies : &graph->body;
  const Body *end = body + (parent ? parent->body_count : 1);
  lua_newtable(L);
  check_unchanged(L, graph_index, version);
  for (lua_Integer count = 0; body < end; body++)
    for (Node *node = body->first; node; node = node->next) {
      if (node->op.type->hidden) continue;
      object_new(L, &node_class);
      check_unchanged(L, graph_index, version);
      settle_node(L, graph_index, node);
      lua_rawseti(L, -2, ++count);
    }
}

static int push_own_graph(lua_State *L) {
  frames_reap(L); /* now, since it may delete the node */
  self(L);
  lua_getiuservalue(L, 1, 1);
  return lua_gettop(L);
}

static int get_graph(lua_State *L) {
  push_own_graph(L);
  return 1;
}

static int get_nodes(lua_State *L) {
  push_nodes(L, push_own_graph(L), self(L));
  return 1;
}

/* The same nodes, as a list for each body. */
static int get_bodies(lua_State *L) {
  push_nodes(L, push_own_graph(L), self(L));
  int nodes = lua_gettop(L);
  lua_newtable(L);
  lua_Integer next = 1;
  for (uint32_t body = 0; body < self(L)->body_count; body++) {
    lua_newtable(L);
    for (; lua_rawgeti(L, nodes, next) != LUA_TNIL; next++) {
      if (check_node(L, -1)->body != &self(L)->bodies[body]) break;
      lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
    lua_pop(L, 1);
    lua_rawseti(L, -2, body + 1);
  }
  return 1;
}

static int get_times(lua_State *L) {
  if (!self(L)->inner) return 0;
  lua_pushinteger(L, self(L)->times);
  return 1;
}

static int get_formula(lua_State *L) {
  const Op *op = &self(L)->op;
  if (!op->type->text) return 0;
  lua_pushstring(L, op->type->text(op));
  return 1;
}

static int get_kind(lua_State *L) {
  lua_pushstring(L, self(L)->op.type->kind);
  return 1;
}

static int get_name(lua_State *L) {
  lua_pushstring(L, node_name(self(L)));
  return 1;
}

static int set_name(lua_State *L) {
  Node *node = self(L);
  char *name = mem_string(check_text(L, 3, "a name"));
  if (!name) raise_error(L);
  mem_free(node->origin.name);
  node->origin.name = name;
  return 0;
}

static int get_source(lua_State *L) {
  lua_pushstring(L, self(L)->origin.source);
  return 1;
}

static int get_device(lua_State *L) {
  if (self(L)->op.type->spans_devices) return 0;
  push_device(L, self(L)->op.device);
  return 1;
}

static int push_uses(lua_State *L, bool written) {
  lua_settop(L, 1);
  lua_pushboolean(L, written);
  return script_forward(L, "format", "uses");
}

static int get_reads(lua_State *L) { return push_uses(L, false); }
static int get_writes(lua_State *L) { return push_uses(L, true); }

static int get_enabled(lua_State *L) {
  lua_pushboolean(L, !self(L)->disabled);
  return 1;
}

static int set_enabled(lua_State *L) {
  node_enable(self(L), check_boolean(L, 3, "'enabled'"));
  return 0;
}

static const Launcher *own_launcher(lua_State *L, const char *what) {
  const Op *op = &self(L)->op;
  if (!op_launcher(op)) refuse(L, "%s needs a kernel node, and this is a %s", what, op->type->kind);
  return op_launcher(op);
}

static int get_kernel(lua_State *L) {
  if (!op_launcher(&self(L)->op)) return 0;
  Kernel **kernel = new_kernel(L);
  kernel_retain(*kernel = own_launcher(L, "node.kernel")->kernel);
  return 1;
}

/* The values that have positions: all but the parts and the extras of a launch. */
static size_t argument_count(const Op *op) {
  return op_launcher(op) ? op_launcher(op)->kernel->signature->parameters.count : op->count;
}

/* Pushes the `i`th value as the user would give it, and its name; false if it has none. */
static bool push_argument(lua_State *L, size_t i) {
  if (op_launcher(&self(L)->op)) {
    push_launch_argument(L, 1, i);
  } else {
    new_buffer(L);
    const Op *op = &self(L)->op;
    if (i >= op->count || !op_value_name(op, i) || op->values[i].kind == VALUE_NULL) return false;
    settle_value(L, &op->values[i]);
  }
  lua_pushstring(L, op_value_name(&self(L)->op, i));
  return true;
}

static int list_args(lua_State *L) {
  lua_newtable(L);
  int table = lua_gettop(L);
  for (size_t i = 0; i < argument_count(&self(L)->op); i++, lua_settop(L, table)) {
    if (!push_argument(L, i)) continue;
    lua_pushvalue(L, -2);
    lua_rawset(L, table);
    lua_rawseti(L, table, (lua_Integer)i + 1);
  }
  return 1;
}

/* Around an edit that may change the node's buffers. */
#define CHECK_EDIT(L, node, edit)                                                                  \
  do {                                                                                             \
    registry_release(L, node);                                                                     \
    Status edited_ = (edit);                                                                       \
    registry_update(L, node);                                                                      \
    check(L, edited_);                                                                             \
  } while (0)

/* The value that the key below the top of the stack names. */
static size_t check_key(lua_State *L, const Op *op) {
  if (lua_isinteger(L, -2)) {
    size_t i = (size_t)lua_tointeger(L, -2) - 1;
    if (i < argument_count(op) && op_value_name(op, i)) return i;
    refuse(L, "the node has no argument %lld", lua_tointeger(L, -2));
  }
  Suggestion nearest = {.word = check_text(L, -2, "the name of an argument")};
  for (size_t i = 0; i < op->count; i++) {
    const char *name = op_value_name(op, i);
    if (name && strcmp(name, nearest.word) == 0) return i;
  }
  for (size_t i = 0; i < op->count; i++)
    if (op_value_name(op, i)) suggest_offer(&nearest, op_value_name(op, i));
  suggest_error(&nearest, "parameter");
  raise_error(L);
}

/* As arguments_read does, for a node of any kind. */
static size_t read_edit(lua_State *L, int changes, Value *values, size_t room) {
  const Op *op = &self(L)->op;
  const Launcher *launcher = op_launcher(op);
  if (launcher) {
    const Value *extras = op->values + op->count - config_extras(&launcher->config);
    return arguments_read(L, &(Arguments){launcher, changes, op, extras}, values, room);
  }
  for (size_t i = 0; i < room; i++, lua_pop(L, 1))
    values[i] = lua_rawgeti(L, changes, (lua_Integer)i + 1) == LUA_TNIL
                    ? op->values[i]
                    : check_value(L, -1, op_value_name(op, i));
  return op->count;
}

/* A change to a part would be lost in one to what holds it. */
static void check_apart(lua_State *L, int changes) {
  const Op *op = &self(L)->op;
  for (lua_pushnil(L); lua_next(L, changes); lua_pop(L, 1)) {
    size_t part = (size_t)lua_tointeger(L, -2) - 1;
    for (size_t i = part; argument_outer(op, i, &i); lua_pop(L, 1))
      if (lua_rawgeti(L, changes, (lua_Integer)i + 1) != LUA_TNIL)
        refuse(L, "'%s' is given by itself, and also with what holds it", op_value_name(op, part));
  }
}

int node_set(lua_State *L) {
  enum { GIVEN = 2, CHANGES };
  size_t count = self(L)->op.count;
  luaL_checktype(L, GIVEN, LUA_TTABLE);
  open_snapshot(L, GIVEN);
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, GIVEN);) {
    const Op *op = &self(L)->op;
    size_t i = check_key(L, op);
    if (op_launcher(op)) convert_string(L, lua_gettop(L), op_launcher(op)->kernel, i, op->device);
    lua_rawseti(L, CHANGES, (lua_Integer)i + 1);
  }
  size_t total = read_edit(L, CHANGES, NULL, 0);
  Value local[LOCAL_VALUES], *values = values_room(L, local, total);
  registry_reserve(L, total);
  Op op = self(L)->op;
  if (op.count != count) refuse(L, "a finalizer changed the node meanwhile");
  check_apart(L, CHANGES);
  op.count = read_edit(L, CHANGES, values, total);
  op.values = values;
  Scope scope = scope_now(L);
  Node *node = self(L);
  CHECK_EDIT(L, node, node_replace(&scope, node, &op));
  lua_settop(L, 1);
  return 1;
}

static int get_args(lua_State *L) { return push_snapshot(L, list_args, node_set); }

/* Gives the node a new launcher. The indices are on the stack, or 0 to keep what it has. */
static void relaunch(lua_State *L, int kernel_index, int options_index, const char *what) {
  own_launcher(L, what);
  LaunchTable table;
  LaunchOptions options;
  launch_table_open(L, options_index, &table);
  registry_reserve(L, self(L)->op.count + table.reads + table.writes);
  launch_table_read(L, &table, &options);
  Kernel *kernel = kernel_index ? check_kernel(L, kernel_index) : NULL;
  Scope scope = scope_now(L);
  Node *node = self(L);
  CHECK_EDIT(L, node, node_relaunch(&scope, node, kernel, &options));
}

static int configure(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  relaunch(L, 0, 2, "configure");
  lua_pushvalue(L, 1);
  return 1;
}

static const Op *own_launch(lua_State *L) {
  own_launcher(L, "node.config");
  return &self(L)->op;
}

static int list_config(lua_State *L) {
  push_launch_table(L, own_launch);
  return 1;
}

static int get_config(lua_State *L) {
  return op_launcher(&self(L)->op) ? push_snapshot(L, list_config, configure) : 0;
}

static int set_kernel(lua_State *L) {
  if (!object_test(L, state_of(L), 3, CLASS_KERNEL))
    refuse(L, "node.kernel must be a kernel, got %s", type_name(L, 3));
  relaunch(L, 3, 0, "node.kernel");
  return 0;
}

static int after(lua_State *L) {
  Node *node = self(L);
  check(L, node_after(node, check_node(L, 2)));
  lua_settop(L, 1);
  return 1;
}

static int remove_node(lua_State *L) {
  check_graph(L, push_own_graph(L));
  Node *node = self(L);
  check(L, node_check_removal(node));
  node_detach(L, node);
  node_delete(node);
  return 0;
}

/* Null past the last. */
static const Edge *own_edge(lua_State *L, size_t i) {
  const Node *node = self(L);
  Graph *root = graph_root(node->graph);
  check(L, graph_find_edges(root));
  return i < node->edge_count ? &root->edges.at[node->first_edge + i] : NULL;
}

static int dependencies(lua_State *L) {
  int graph = push_own_graph(L);
  lua_newtable(L);
  for (size_t i = 0; own_edge(L, i); i++) {
    lua_createtable(L, 0, 3);
    Text *cause = new_text(L);
    object_new(L, &node_class);
    const Edge *edge = own_edge(L, i);
    if (!edge) refuse(L, "a finalizer changed the graph meanwhile");
    int reason = edge->reason;
    if (edge->cause) node_describe_storage(self(L), edge->cause, cause);
    settle_node(L, graph, edge->from);
    lua_setfield(L, -3, "node");
    settle_text(L);
    if (reason == AFTER) lua_pop(L, 1);
    else lua_setfield(L, -2, "buffer");
    set_string(L, "reason", reason_names[reason]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int tostring(lua_State *L) {
  const Node *node = ((NodeObject *)object_check(L, 1, &node_class))->node;
  if (!node) lua_pushliteral(L, "closed node");
  else
    lua_pushfstring(L, "%s node '%s' from %s", node->op.type->kind, node_name(node),
                    node->origin.source);
  return 1;
}

static const luaL_Reg getters[] = {
    {"kind", get_kind},       {"name", get_name},     {"source", get_source}, {"args", get_args},
    {"enabled", get_enabled}, {"kernel", get_kernel}, {"nodes", get_nodes},   {"graph", get_graph},
    {"reads", get_reads},     {"writes", get_writes}, {"bodies", get_bodies}, {"times", get_times},
    {"formula", get_formula}, {"device", get_device}, {"config", get_config}, {NULL, NULL}};

const Class node_class = {
    CLASS_NODE,
    "gpugraph.Node",
    "node",
    sizeof(NodeObject),
    1,
    .methods = (const Declaration[]){{"set", node_set, "arguments"},
                                     {"configure", configure, "config"},
                                     {"after", after, "earlier"},
                                     {"remove", remove_node, ""},
                                     {"dependencies", dependencies, ""},
                                     {NULL}},
    .getters = getters,
    .setters =
        (const luaL_Reg[]){
            {"enabled", set_enabled}, {"kernel", set_kernel}, {"name", set_name}, {NULL, NULL}},
    .metamethods = (const luaL_Reg[]){{"__tostring", tostring}, {NULL, NULL}},
};

const Binding node_binding = {.classes = {&node_class}};
