/* g:set and g:replay, with its Lua steps and nesting. */
#include "core/graph/edit.h"
#include "core/graph/params.h"
#include "core/graph/subgraph.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"
#include "lua/state/refs.h"
#include "lua/state/snapshot.h"

enum { GRAPH = 1, VALUES, FRAME };
enum { FEW_PARAMS = 8 };

/* For a graph that check_graph has passed, which a finalizer may have closed since. */
static Graph *still_open(lua_State *L, const GraphObject *object) {
  return object_is_open(&object->object) ? object->graph : check_graph(L, GRAPH);
}

/* To compare a few short names takes less than to hash one. */
static inline Param *check_param(lua_State *L, int index, const Graph *graph) {
  if (graph->params.count <= FEW_PARAMS && lua_type(L, index) == LUA_TSTRING) {
    size_t size;
    const char *wanted = lua_tolstring(L, index, &size);
    for (size_t i = 0; i < graph->params.count; i++) {
      const char *name = graph->params.at[i]->origin->name;
      size_t same = 0;
      while (name[same] && name[same] == wanted[same]) same++;
      if (same == size && !name[same]) return graph->params.at[i];
    }
  }
  Param *param;
  check(L, params_find(graph, check_text(L, index, "the name of a param"), &param));
  return param;
}

/* Reads the entry that lua_next has pushed, and pops its value. */
__attribute__((always_inline)) static inline void
check_assignment(lua_State *L, const State *state, const Graph *graph, Assignment *out) {
  out->param = check_param(L, -2, graph);
  if (!to_plain_number(L, -1, &out->value) && to_value(L, state, -1, &out->value) != OK)
    check(L, error_within(FAILED, "param '%s'", out->param->origin->name));
  lua_pop(L, 1);
}

/* A graph keeps only the value of a param that it is given. */
static void resolve(lua_State *L, const Scope *scope, Assignment *assignment) {
  check(L, error_within(edit_check_param(scope, NULL, &assignment->value), "param '%s'",
                        assignment->param->origin->name));
  check(L, scope_resolve(scope, &assignment->value, &assignment->value));
}

static void assign(lua_State *L, const GraphObject *object, const Scope *scope) {
  const State *state = object->object.state;
  Assignment local[FEW_PARAMS + 1], *assignments = local;
  size_t room = still_open(L, object)->params.count, count = 0;
  if (room > FEW_PARAMS) {
    room = 0;
    for (lua_pushnil(L); lua_next(L, VALUES); lua_pop(L, 1)) room++;
    if (room > FEW_PARAMS) assignments = lua_newuserdatauv(L, (room + 1) * sizeof *assignments, 0);
  }
  if (state->spare_proxies < room) registry_reserve(L, room);
  Graph *graph = still_open(L, object);
  for (lua_pushnil(L); lua_next(L, VALUES); count++) {
    Assignment *assignment = &assignments[count]; /* one more fits, to name an unknown param */
    check_assignment(L, state, graph, assignment);
    if (count == room) refuse(L, "a finalizer changed the values meanwhile");
    if (assignment->value.expr) resolve(L, scope, assignment);
  }
  if (count == 0 && open_snapshot(L, VALUES)) assign(L, object, scope); /* it only looked empty */
  check(L, params_assign(graph, assignments, count));
  uint64_t round = context_id(graph->context);
  for (size_t i = 0; i < count; i++) {
    const Param *param = assignments[i].param;
    if (param->value.kind != VALUE_BUFFER || !param->changed) continue;
    FOR_PARAM_USES(use, param) {
      if (node_visit(use->node, round)) registry_update(L, use->node);
    }
  }
}

int graph_set(lua_State *L) {
  const GraphObject *object = check_graph_object(L, GRAPH);
  luaL_checktype(L, VALUES, LUA_TTABLE);
  Scope scope = scope_now(L);
  assign(L, object, &scope);
  lua_settop(L, GRAPH);
  return 1;
}

/* Each Lua step of a nested copy gets its own entry in the graph that now holds it. */
static void adopt_steps(lua_State *L, const Node *nested) {
  int top = lua_gettop(L);
  if (!nested->inner) nested = nested->bodies->first; /* it repeats as a loop */
  if (push_graph(L, nested->graph)) {
    lua_getiuservalue(L, top + 1, GRAPH_STEPS);
    lua_getiuservalue(L, GRAPH, GRAPH_STEPS);
    const Node *original = ((GraphObject *)lua_touserdata(L, GRAPH))->graph->body.first;
    FOR_NODES(copy, nested->inner) {
      ASSERT(original && original->op.type == copy->op.type);
      if (op_is_host_step(&copy->op)) {
        lua_rawgeti(L, top + 3, (lua_Integer)original->id);
        lua_rawseti(L, top + 2, (lua_Integer)copy->id);
      }
      original = node_walk(original, NULL);
    }
  }
  lua_settop(L, top);
}

static Status nest(lua_State *L, const Submission *submission, Value *values, size_t count,
                   int64_t times, Node **node) {
  Graph *graph = check_graph(L, GRAPH);
  if (graph->params.count != count) return fail("a finalizer changed the graph meanwhile");
  for (size_t i = 0; i < count; i++) values[i] = graph->params.at[i]->value;
  if (lua_istable(L, VALUES))
    for (lua_pushnil(L); lua_next(L, VALUES);) {
      Assignment assignment;
      check_assignment(L, state_of(L), graph, &assignment);
      values[assignment.param->index] = assignment.value;
    }
  return record_subgraph(&submission->scope, graph, values, times, node);
}

static int replay_nested(lua_State *L, int64_t times) {
  lua_settop(L, VALUES);
  open_snapshot(L, VALUES);
  size_t count = check_graph(L, GRAPH)->params.count;
  Value local[LOCAL_VALUES], *values = values_room(L, local, count);
  Submission submission;
  submission_begin(L, state_of(L), &submission, count);
  Node *node;
  CHECK_RETRYING(L, nest(L, &submission, values, count, times, &node));
  adopt_steps(L, node);
  return submission_finish(L, &submission, node);
}

/* Goes on until a Lua step is due, and returns it, or until no passes are left. After the first
   step, the replay goes on even if the handle is closed. */
static inline Node *advance(lua_State *L, const GraphObject *object, bool stepped, Stream *stream,
                            Replay *replay, int64_t *times) {
  for (; *times > 0; --*times, *replay = (Replay){0}) {
    Node *step;
    CHECK_RETRYING(
        L, replay_advance(stepped ? object->graph : still_open(L, object), stream, replay, &step));
    if (step) return step;
    if (*times > 1) check(L, context_check_interrupt(context_of(L)));
  }
  return NULL;
}

static Node *advance_frame(lua_State *L, Frame *frame) {
  return advance(L, frame->replayed, true, scope_now(L).stream, &frame->replay, &frame->times);
}

void frame_begin_replay(lua_State *L, Frame *frame, int graph_index) {
  check(L, replay_enter(check_graph(L, graph_index)));
  frame->replayed = lua_touserdata(L, graph_index);
  frame->graph = frame->replayed->graph;
  frame_activate(L, frame);
}

void call_step(lua_State *L, int graph_index, Frame *frame, const Node *step, lua_KFunction then) {
  frame->params = &step->graph->by_name;
  lua_getiuservalue(L, graph_index, GRAPH_STEPS);
  lua_rawgeti(L, -1, (lua_Integer)step->id);
  lua_remove(L, -2);
  active_step_begin(&frame->active, step);
  lua_callk(L, 0, 0, 0, then);
  active_step_end(&frame->active);
}

Frame *frame_after_step(lua_State *L, int index) {
  Frame *frame = check_frame(L, index);
  active_step_end(&frame->active);
  return frame;
}

static int finish_step(lua_State *L, int status, lua_KContext unused);

static int run_steps(lua_State *L, Node *step) {
  Frame *frame = lua_touserdata(L, FRAME);
  for (; step; step = advance_frame(L, frame)) call_step(L, GRAPH, frame, step, finish_step);
  return 0;
}

static int finish_step(lua_State *L, int status, lua_KContext unused) {
  Frame *frame = frame_after_step(L, FRAME);
  return run_steps(L, advance_frame(L, frame));
}

static int64_t check_times(lua_State *L) {
  admit(L);
  if (!lua_isnoneornil(L, VALUES) && !lua_istable(L, VALUES)) {
    if (lua_type(L, VALUES) != LUA_TNUMBER && !object_test(L, state_of(L), VALUES, CLASS_PARAM))
      luaL_typeerror(L, VALUES, "table of values or number of times");
    if (!lua_isnoneornil(L, 3)) refuse(L, "the values come before the number of times");
    lua_settop(L, VALUES);
    lua_pushnil(L);
    lua_insert(L, VALUES);
  }
  int64_t times = lua_isnoneornil(L, 3) ? 1 : check_whole(L, 3, "the number of times");
  if (times < 0) refuse(L, "the number of times cannot be negative, got %lld", (long long)times);
  lua_settop(L, VALUES);
  return times;
}

int graph_replay(lua_State *L) {
  const GraphObject *object = check_graph_object(L, GRAPH);
  const Graph *graph = object->graph;
  int top = lua_gettop(L);
  bool only_values = top == VALUES && lua_istable(L, VALUES);
  int64_t times = top == GRAPH || only_values ? 1 : check_times(L);
  Scope scope;
  scope_find(L, object->object.state, &scope);
  if (scope.recording) return replay_nested(L, times);
  check(L, replay_check_idle(graph));
  if (only_values || (top > GRAPH && lua_istable(L, VALUES))) assign(L, object, &scope);
  if (times >= WORTH_REPEATING)
    CHECK_RETRYING(L, replay_repeat(still_open(L, object), scope.stream, &times));
  Replay replay = {0};
  Node *step = advance(L, object, false, scope.stream, &replay, &times);
  if (!step) return 0;

  uint64_t version = graph->version;
  lua_settop(L, VALUES);
  Frame *frame = push_frame(L, GRAPH);
  check_unchanged(L, GRAPH, version);
  frame->replay = replay;
  frame->times = times;
  frame_begin_replay(L, frame, GRAPH);
  return run_steps(L, step);
}

static const Declaration methods[] = {
    {"replay", graph_replay, "values?, times?", .hot = true}, {"set", graph_set, "values"}, {NULL}};

const Binding replay_binding = {.extensions = {{CLASS_GRAPH, methods}}};
