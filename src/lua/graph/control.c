/* gpu.while_, gpu.if_, gpu.switch and gpu.host. */

#include "core/graph/host_step.h"
#include "core/graph/params.h"
#include "core/ops/conditional.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"

static int finish_call(lua_State *L, int status, lua_KContext unused) { return 0; }

/* Inside a Lua step, params stand for what they are in the graph that is being replayed. */
static int replay_once(lua_State *L, int status, lua_KContext unused) {
  Graph *graph = check_graph(L, -1);
  const Map *params = scope_now(L).params;
  if (params) check(L, params_inherit(graph, params));
  lua_pushcfunction(L, graph_replay);
  lua_insert(L, -2);
  lua_callk(L, 1, 0, 0, finish_call);
  return 0;
}

/* Records the call that is under way into a graph of its own, and replays that. */
static int run_at_once(lua_State *L, lua_CFunction call) {
  int count = lua_gettop(L);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  new_graph(L);
  lua_toclose(L, -1);
  lua_pushcfunction(L, graph_record);
  lua_pushvalue(L, -2);
  lua_pushcfunction(L, call);
  for (int i = 1; i <= count; i++) lua_pushvalue(L, i);
  lua_callk(L, count + 2, 1, 0, replay_once);
  return replay_once(L, LUA_OK, 0);
}

/* The stack has the list of bodies, the frame and the node on top. `done` bodies have run. */
static int record_bodies(lua_State *L, int status, lua_KContext done) {
  int frame = lua_gettop(L) - 1;
  Recording *recording = &((Frame *)lua_touserdata(L, frame))->recording;
  for (;; done++) {
    if (done > 0) variables_check(L, frame);
    if (recording->graph) abort_recordings_within(L, recording->graph, recording);
    if (!recording->graph || done == recording->conditional->body_count) break;
    if (done > 0) recording_next_body(recording);
    lua_rawgeti(L, -3, done + 1);
    variables_watch(L, frame, frame + 2, 1);
    lua_callk(L, 0, 0, done + 1, record_bodies);
  }
  check(L, recording_commit(recording));
  return 1;
}

/* `places` has the stack index of each value, or 0 for none. */
static Status begin(lua_State *L, Frame *frame, const Scope *scope, const OpType *type,
                    const int places[WHILE_VALUES], uint32_t bodies) {
  Value values[WHILE_VALUES] = {{VALUE_NULL}};
  Op op = {type, values, type->form == FORM_WHILE ? WHILE_VALUES : 1};
  for (size_t i = 0; i < op.count; i++)
    if (places[i] && !lua_isnil(L, places[i]))
      values[i] = check_value(L, places[i], op_value_name(&op, i));
  return recording_begin_conditional(&frame->recording, scope, &op, bodies);
}

/* The list of bodies is on top, and the option "name" at `name`. */
static int record_conditional(lua_State *L, const OpType *type, const int places[WHILE_VALUES],
                              int name) {
  int list = lua_gettop(L);
  Submission submission;
  submission_begin(L, state_of(L), &submission, WHILE_VALUES);
  submission_name(L, &submission, name);
  if (!submission.scope.recording) refuse(L, "a finalizer ended the recording meanwhile");
  push_graph(L, submission.scope.recording->graph);
  lua_pushvalue(L, list);
  Frame *frame = push_frame(L, list + 2);
  int frame_index = lua_gettop(L);
  CHECK_RETRYING(L,
                 begin(L, frame, &submission.scope, type, places, (uint32_t)lua_rawlen(L, list)));
  frame->records = true;
  frame_activate(L, frame);
  submission_finish(L, &submission, frame->recording.conditional);
  lua_copy(L, -1, frame_index + 1);
  lua_settop(L, frame_index + 1);
  return record_bodies(L, LUA_OK, 0);
}

static void push_bodies(lua_State *L, int first, int count) {
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    luaL_checktype(L, first + i, LUA_TFUNCTION);
    lua_pushvalue(L, first + i);
    lua_rawseti(L, -2, i + 1);
  }
}

static const char *const while_options[] = {"max", "count", "name"};

static int while_(lua_State *L) {
  enum { FLAG = 1, BODY, OPTIONS, MAX, COUNT, NAME };
  check_buffer(L, FLAG);
  luaL_checktype(L, BODY, LUA_TFUNCTION);
  if (!scope_now(L).recording) return run_at_once(L, while_);
  push_bodies(L, BODY, 1);
  return record_conditional(L, &while_op, (int[WHILE_VALUES]){FLAG, MAX, COUNT}, NAME);
}

static int if_(lua_State *L) {
  enum { FLAG = 1, YES, NO, OPTIONS, NAME };
  check_buffer(L, FLAG);
  push_bodies(L, YES, lua_isnil(L, NO) ? 1 : 2);
  if (!scope_now(L).recording) return run_at_once(L, if_);
  return record_conditional(L, &if_op, (int[WHILE_VALUES]){FLAG}, NAME);
}

static int switch_(lua_State *L) {
  enum { INDEX = 1, CASES, OPTIONS, NAME };
  check_buffer(L, INDEX);
  if (!scope_now(L).recording) return run_at_once(L, switch_);
  size_t count = check_list(L, CASES, "the cases of a switch");
  if (count < 1 || count > BRANCH_LIMIT)
    refuse(L, "a switch has 1 to %d cases, got %zu", BRANCH_LIMIT, count);
  lua_createtable(L, (int)count, 0);
  for (int i = 1; i <= (int)count; i++) {
    if (lua_rawgeti(L, CASES, i) != LUA_TFUNCTION)
      refuse(L, "case %d of the switch must be a function, got %s", i, type_name(L, -1));
    lua_rawseti(L, -2, i);
  }
  return record_conditional(L, &switch_op, (int[WHILE_VALUES]){INDEX}, NAME);
}

static void gather_buffers(lua_State *L, int index, const char *what, Value *values, size_t count) {
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    if (!object_test(L, state_of(L), -1, CLASS_BUFFER))
      refuse(L, "%s lists buffers, got %s", what, type_name(L, -1));
    values[i] = *check_buffer(L, -1);
  }
}

static const char *const host_options[] = {"reads", "writes", "name"};

static int host(lua_State *L) {
  enum { STEP = 1, OPTIONS, READS, WRITES, NAME };
  luaL_checktype(L, STEP, LUA_TFUNCTION);
  size_t reads = optional_list(L, READS, "reads"),
         count = reads + optional_list(L, WRITES, "writes");
  Value local[LOCAL_VALUES], *values = values_room(L, local, count);
  Submission submission;
  submission_begin(L, state_of(L), &submission, count);
  submission_name(L, &submission, NAME);
  gather_buffers(L, READS, "reads", values, reads);
  gather_buffers(L, WRITES, "writes", values + reads, count - reads);
  bool listed = !lua_isnil(L, READS) || !lua_isnil(L, WRITES);
  Node *node;
  check(L, host_step_submit(&submission.scope, listed ? &(StepLists){values, count, reads} : NULL,
                            &node));
  if (!node) {
    lua_pushvalue(L, STEP);
    lua_callk(L, 0, 0, 0, finish_call);
    return 0;
  }
  if (push_graph(L, node->graph)) {
    lua_getiuservalue(L, -1, GRAPH_STEPS);
    lua_pushvalue(L, STEP);
    lua_rawseti(L, -2, (lua_Integer)node->id);
  }
  return submission_finish(L, &submission, node);
}

static const Declaration functions[] = {
    {"while_", while_, "flag, body, options?", WITH_OPTIONS(while_options)},
    {"if_", if_, "flag, yes, no?, options?", WITH_OPTIONS(name_option)},
    {"switch", switch_, "index, cases, options?", WITH_OPTIONS(name_option)},
    {"host", host, "fn, options?", WITH_OPTIONS(host_options)},
    {NULL}};

const Binding control_binding = {functions};
