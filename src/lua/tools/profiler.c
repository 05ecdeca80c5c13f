/* The measuring behind g:profile. lua/gpugraph/profile.lua makes sense of the numbers. */
#include "core/profile/profile.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"
#include "lua/state/scripts.h"

enum { GRAPH = 1, REPLAYS, FRAME, PROFILER };

typedef struct ProfilerObject {
  Object object;
  Profiler profiler;
} ProfilerObject;

static void close_profiler(lua_State *L, void *object) {
  profiler_free(&((ProfilerObject *)object)->profiler);
}

static const Class profiler_class = {CLASS_PROFILER, "gpugraph.Profiler", "profiler",
                                     sizeof(ProfilerObject), .close = close_profiler};

static void set_seconds(lua_State *L, const char *name, double nanoseconds) {
  lua_pushnumber(L, nanoseconds * 1e-9);
  lua_setfield(L, -2, name);
}

/* Positions count from 1, so that 0 stands for no parent and for a node's own counter. */
static void push_counters(lua_State *L, const Profiler *profiler) {
  lua_createtable(L, (int)profiler->counters.count, 0);
  for (size_t i = 0; i < profiler->counters.count; i++) {
    const Counter *counter = &profiler->counters.at[i];
    lua_createtable(L, 0, 6);
    set_integer(L, "parent", (size_t)counter->parent + 1);
    set_integer(L, "body", (size_t)counter->body + 1);
    set_integer(L, "count", counter->count);
    set_seconds(L, "seconds", counter->time);
    set_string(L, "source", counter->node->origin.source);
    if (!counter->node->op.type->hidden) {
      object_new(L, &node_class);
      settle_node(L, GRAPH, counter->node);
      lua_setfield(L, -2, "node");
    }
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_spans(lua_State *L, const Profiler *profiler) {
  const Span *spans = profiler->spans.at;
  uint64_t origin = UINT64_MAX;
  for (size_t i = 0; i < profiler->spans.count; i++)
    if (spans[i].interval.start < origin) origin = spans[i].interval.start;
  lua_createtable(L, (int)profiler->spans.count, 0);
  for (size_t i = 0; i < profiler->spans.count; i++) {
    lua_createtable(L, 0, 5);
    set_integer(L, "counter", spans[i].interval.counter + 1);
    set_integer(L, "start", spans[i].interval.start - origin);
    set_integer(L, "stop", spans[i].interval.end - origin);
    set_integer(L, "replay", spans[i].replay + 1);
    set_string(L, "track", spans[i].device ? spans[i].device->name : "Lua");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static int push_measurements(lua_State *L, const Profiler *profiler) {
  lua_createtable(L, 0, 5);
  push_counters(L, profiler);
  lua_setfield(L, -2, "counters");
  push_spans(L, profiler);
  lua_setfield(L, -2, "spans");
  lua_pushboolean(L, profiler->spans_cut);
  lua_setfield(L, -2, "cut");
  set_integer(L, "stamps", profiler->timestamps);
  lua_newtable(L);
  for (size_t i = 0; i < profiler->logs.count; i++) {
    const TimestampLog *log = &profiler->logs.at[i];
    set_seconds(L, log_device(log)->name, log->cost);
  }
  lua_setfield(L, -2, "overheads");
  return 1;
}

static int run_replays(lua_State *L, int status, lua_KContext unused) {
  Frame *frame = frame_after_step(L, FRAME);
  Profiler *profiler = &((ProfilerObject *)lua_touserdata(L, PROFILER))->profiler;
  while (profiler->replays < (uint64_t)lua_tointeger(L, REPLAYS)) {
    Node *step;
    check(L, context_check_interrupt(context_of(L)));
    CHECK_RETRYING(L, profiler_advance(profiler, scope_now(L).stream, &step));
    if (step) call_step(L, GRAPH, frame, step, run_replays);
  }
  check(L, profiler_finish(profiler));
  return push_measurements(L, profiler);
}

/* The graph counts as being replayed throughout, which keeps its nodes where they are. */
static int measure(lua_State *L) {
  lua_settop(L, REPLAYS);
  Frame *frame = push_frame(L, GRAPH);
  ProfilerObject *object = object_new(L, &profiler_class);
  lua_toclose(L, PROFILER);
  Graph *graph = check_graph(L, GRAPH);
  if (graph->recording) refuse(L, "the graph is still being recorded, and cannot be profiled");
  frame_begin_replay(L, frame, GRAPH);
  check(L, profiler_start(&object->profiler, graph));
  return run_replays(L, LUA_OK, 0);
}

static void provide(lua_State *L) {
  lua_pushcfunction(L, measure);
  script_provide(L, "measure");
}

const Binding profiler_binding = {.classes = {&profiler_class}, .open = provide};
