/* import "inspect": what printing, help and completion need to see, and scripts cannot. */
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "core/graph/dependencies.h"
#include "core/map/map.h"
#include "core/plan/merge_report.h"
#include "lua/graph/graph.h"
#include "lua/state/scripts.h"

static void add_field(lua_State *L, const char *name) {
  lua_pushboolean(L, true);
  lua_setfield(L, -2, name);
}

/* Methods are taken from the metatable, so that they are the very functions that scripts hold. */
static void push_members(lua_State *L, const Class *class) {
  lua_newtable(L);
  for (const luaL_Reg *getter = class->getters; getter && getter->name; getter++)
    add_field(L, getter->name);
  for (size_t i = 0; i < class->other_key_count; i++) add_field(L, class->other_keys[i]);
  int members = lua_gettop(L);
  push_class_members(L, class);
  for (lua_pushnil(L); lua_next(L, members + 1);) {
    if (lua_isfunction(L, -1)) lua_setfield(L, members, lua_tostring(L, -2));
    else lua_pop(L, 1);
  }
  lua_settop(L, members);
}

/* The members of each public class, by its __name: a method is its function, and a field true. */
static int classes(lua_State *L) {
  lua_newtable(L);
  for (ClassId id = 0; id < CLASS_COUNT; id++) {
    const Class *class = state_of(L)->classes[id];
    if (!class || !class->metamethods) continue; /* what scripts can hold, they can print */
    push_members(L, class);
    lua_setfield(L, -2, class->name);
  }
  return 1;
}

/* The text of each file of definitions. */
static int definitions(lua_State *L) {
  static const char folder[] = "lua/gpugraph/definitions/";
  lua_newtable(L);
  for (const Embedded *file = embedded_scripts; file->path; file++) {
    if (strncmp(file->path, folder, sizeof folder - 1) != 0) continue;
    lua_pushstring(L, file->text);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return 1;
}

static void put_string(Text *text, const char *string) {
  text_add(text, string ? string : "", string ? strlen(string) + 1 : 1);
}

/* As string.unpack reads "=jjjjjjzzz". */
static void put_access(Text *text, const Op *op, const Access *access) {
  const Storage *storage = access->storage;
  const Value *value = access->value >= 0 ? &op->values[access->value] : NULL;
  if ((!value && !storage->name) || storage->is_code) return; /* the library's own */
  const Layout *layout = value && value->kind == VALUE_BUFFER ? value->buffer.layout : NULL;
  lua_Integer size = layout ? dtypes[layout->dtype].size : 1;
  lua_Integer numbers[] = {(lua_Integer)storage->id,
                           access->write,
                           (lua_Integer)access->lo / size + 1,
                           (lua_Integer)access->hi / size,
                           access->hi - access->lo == storage->bytes,
                           storage_is_temporary(storage)};
  text_add(text, numbers, sizeof numbers);
  put_string(text, value && value->expr && value->expr->name ? value->expr->name : storage->name);
  put_string(text, value ? op_value_name(op, (size_t)access->value) : NULL);
  put_string(text, layout ? layout_text(layout).text : NULL);
}

/* What a node itself reads and writes. It comes packed, since making tables could run a finalizer
   that changes the node. */
static int accesses(lua_State *L) {
  Text *text = new_text(L);
  const Node *node = check_node(L, 1);
  Task *task;
  check(L, node_error(op_prepare(&node->op, node->graph->context, &task), node));
  for (size_t i = 0; i < task->accesses.count; i++)
    put_access(text, &node->op, &task->accesses.at[i]);
  return settle_text(L);
}

/* The storage behind each of node:dependencies(), or 0, as string.unpack reads "=j". */
static int causes(lua_State *L) {
  Text *text = new_text(L);
  const Node *node = check_node(L, 1);
  Graph *root = graph_root(node->graph);
  check(L, graph_find_edges(root));
  for (size_t i = 0; i < node->edge_count; i++) {
    const Storage *cause = root->edges.at[node->first_edge + i].cause;
    text_add(text, &(lua_Integer){cause ? (lua_Integer)cause->id : 0}, sizeof(lua_Integer));
  }
  return settle_text(L);
}

/* For a node with one of the library's own formulas: true, and the reduction that it does, if any.
   A reduce of all of one buffer, as b:sum() is, reads like a user's. */
static int own_formula(lua_State *L) {
  const Op *op = &check_node(L, 1)->op;
  if (op->type->form != FORM_MAP || !op_formula(op)->name) return 0;
  if (op_formula(op)->bare && op_reduces(op) && !op->options && !op_mentions_temporary(op))
    return 0;
  lua_pushboolean(L, true);
  lua_pushstring(L, op_reduces(op) ? reduction_names[op_formula(op)->reduction] : NULL);
  return 2;
}

/* What was merged and what was not, as lines of text. */
static int merges(lua_State *L) {
  Text *text = new_text(L);
  check(L, graph_report_merges(check_graph(L, 1), text));
  return settle_text(L);
}

/* What the script calls a graph's buffers, by storage, or nil. */
static int variables(lua_State *L) {
  check_graph(L, 1);
  lua_getiuservalue(L, 1, GRAPH_NAMES);
  return 1;
}

/* The name of the current device, or nothing where finding out would start a driver. */
static int current(lua_State *L) {
  Scope scope = scope_now(L);
  const Device *device = scope.stream ? scope.stream->device : scope.context->default_device;
  lua_pushstring(L, device ? device->name : NULL);
  return 1;
}

static int is_terminal(lua_State *L) {
  const luaL_Stream *stream = luaL_testudata(L, 1, LUA_FILEHANDLE);
  lua_pushboolean(L, stream && stream->closef && isatty(fileno(stream->f)));
  return 1;
}

static void provide(lua_State *L) {
  static const luaL_Reg functions[] = {{"classes", classes},         {"definitions", definitions},
                                       {"accesses", accesses},       {"causes", causes},
                                       {"current", current},         {"is_terminal", is_terminal},
                                       {"own_formula", own_formula}, {"variables", variables},
                                       {"merges", merges},           {NULL, NULL}};
  luaL_newlib(L, functions);
  script_provide(L, "inspect");
}

const Binding inspect_binding = {.open = provide};
