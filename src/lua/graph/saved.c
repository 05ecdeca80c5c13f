/* g:save, and gpu.load of a graph. */
#include "core/saved/saved.h"

#include "lua/data/data.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"
#include "lua/state/snapshot.h"

static size_t count_entries(lua_State *L, int index) {
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) count++;
  return count;
}

static void check_targets(lua_State *L, int list, const char **targets, SaveOptions *options) {
  options->targets = targets;
  if (lua_isnil(L, list)) return;
  if (lua_type(L, list) == LUA_TSTRING) {
    targets[options->target_count++] = check_text(L, list, "'targets'");
    return;
  }
  size_t count = check_list(L, list, "'targets'");
  if (count == 0 || count > TARGET_LIMIT)
    refuse(L, "'targets' must list from 1 to %d targets, got %zu", TARGET_LIMIT, count);
  for (; options->target_count < count; lua_pop(L, 1)) {
    lua_rawgeti(L, list, (lua_Integer)options->target_count + 1);
    targets[options->target_count++] = check_text(L, -1, "each of 'targets'");
  }
}

/* Pushes the room that they take. That is the last thing here that can run a finalizer. */
static void check_buffers(lua_State *L, int table, SaveOptions *options) {
  if (lua_isnil(L, table)) return;
  if (!lua_istable(L, table))
    refuse(L, "'buffers' must be a table of buffers by name, got %s", type_name(L, table));
  open_snapshot(L, table);
  size_t room = count_entries(L, table);
  NamedBuffer *buffers = lua_newuserdatauv(L, room * sizeof *buffers, 0);
  options->buffers = buffers;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    if (options->buffer_count == room) refuse(L, "a finalizer changed 'buffers' meanwhile");
    const char *name = check_text(L, -2, "each key of 'buffers'");
    if (!object_test(L, state_of(L), -1, CLASS_BUFFER))
      refuse(L, "'%s' of 'buffers' must be a buffer, got %s", name, type_name(L, -1));
    buffers[options->buffer_count++] =
        (NamedBuffer){(char *)name, check_buffer_now(L, lua_gettop(L))};
  }
}

/* With what the script calls the graph's buffers, so that it prints the same once it is loaded. */
static Status save_with_aliases(lua_State *L, Graph *graph, const char *path, SaveOptions options) {
  Map aliases = {0};
  Status status = OK;
  if (lua_getiuservalue(L, 1, GRAPH_NAMES) == LUA_TTABLE)
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
      if (status == OK && lua_type(L, -1) == LUA_TSTRING)
        status = map_set(&aliases, (uint64_t)lua_tointeger(L, -2), (void *)lua_tostring(L, -1));
  options.aliases = &aliases;
  if (status == OK) status = graph_save(graph, path, &options);
  map_free(&aliases);
  return status;
}

static const char *const option_names[] = {"targets", "buffers"};

static int save(lua_State *L) {
  enum { SELF = 1, PATH, OPTIONS, TARGETS, BUFFERS };
  check_graph(L, SELF); /* which may end the recording of a dead coroutine, and run finalizers */
  SaveOptions options = {0};
  const char *targets[TARGET_LIMIT];
  check_buffers(L, BUFFERS, &options);
  check_targets(L, TARGETS, targets, &options);
  Graph *graph = ((GraphObject *)object_check(L, SELF, &graph_class))->graph;
  check(L, save_with_aliases(L, graph, check_text(L, PATH, "a path"), options));
  lua_settop(L, SELF);
  return 1;
}

static void push_loaded(lua_State *L, const char *path, Device *device) {
  GraphObject *object = push_blank_graph(L);
  CHECK_RETRYING(L, graph_load(device, path, &object->graph));
  register_graph(L, lua_gettop(L));
}

static void provide(lua_State *L) { state_of(L)->push_loaded_graph = push_loaded; }

static const Declaration methods[] = {{"save", save, "path, options?", WITH_OPTIONS(option_names)},
                                      {NULL}};

const Binding saved_binding = {.extensions = {{CLASS_GRAPH, methods}}, provide};
