/* Passing objects between the host and its scripts, and the host's calls as operations. */
#include "api/handles.h"
#include "core/ops/call.h"
#include "lua/graph/graph.h"
#include "lua/state/gc.h"

gg_context *gg_lua_context(lua_State *L) {
  const State *state = lua_checkstack(L, 2) ? state_of(L) : NULL;
  if (state && state->context) return (gg_context *)state->context;
  error_set("gpugraph is not open in this Lua state");
  return NULL;
}

gg_interrupter *gg_lua_interrupter(lua_State *L) {
  return gg_context_interrupter((gg_context *)context_of(L));
}

/* Like object_check, but it gives null rather than raise. */
static void *to_object(lua_State *L, int index, const Class *class) {
  if (!gg_lua_context(L)) return NULL;
  Object *object = object_test(L, state_of(L), index, class->id);
  if (object && object_is_open(object)) return object;
  if (object) error_set("the %s is closed", class->noun);
  else error_set("expected a %s, got %s", class->noun, luaL_typename(L, index));
  return NULL;
}

gg_buffer *gg_lua_tobuffer(lua_State *L, int index) {
  const ValueObject *object = to_object(L, index, &buffer_class);
  if (!object) return NULL;
  if (value_is_temporary(&object->value)) {
    storage_refuse_temporary(object->value.buffer.storage, "is out of the host's reach");
    return NULL;
  }
  Scope scope = scope_now(L);
  Value value;
  gg_buffer *handle;
  if (scope_resolve(&scope, &object->value, &value) != OK) return NULL;
  return buffer_handle(&value.buffer, &handle) == OK ? handle : NULL;
}

gg_stream *gg_lua_tostream(lua_State *L, int index) {
  const StreamObject *object = to_object(L, index, &stream_class);
  gg_stream *handle;
  return object && stream_handle(object->stream, &handle) == OK ? handle : NULL;
}

gg_graph *gg_lua_tograph(lua_State *L, int index) {
  const GraphObject *object = to_object(L, index, &graph_class);
  gg_graph *handle;
  return object && graph_handle(object->graph, &handle) == OK ? handle : NULL;
}

static void *push_for(lua_State *L, const void *handle, const Class *class) {
  luaL_checkstack(L, 3, NULL);
  if (!handle) refuse(L, "cannot push a null %s", class->noun);
  if (!gg_lua_context(L)) raise_error(L);
  check(L, handle_check(handle, context_of(L), class->noun));
  return object_new(L, class);
}

void gg_lua_pushbuffer(lua_State *L, gg_buffer *buffer) {
  ValueObject *object = push_for(L, buffer, &buffer_class);
  buffer_retain(&buffer->buffer);
  object->value = value_buffer(buffer->buffer);
}

void gg_lua_pushstream(lua_State *L, gg_stream *stream) {
  StreamObject *object = push_for(L, stream, &stream_class);
  stream_retain(stream->stream);
  object->stream = stream->stream;
}

/* --- Calls --- */

_Static_assert(sizeof(gg_argument) == sizeof(Argument), "the two kinds of argument must agree");

/* `data` is a copy of the gg_call, with its own name. */
static Status run_call(void *data, void *stream, const void *arguments) {
  const gg_call *call = data;
  const char *failure = call->run(call->data, stream, arguments);
  return failure ? fail("call '%s' failed: %s", call->name, failure) : OK;
}

static void free_call(void *data) {
  gg_call *call = data;
  if (call->release) call->release(call->data);
  mem_free((char *)call->name);
  mem_free(call);
}

/* Whoever has `routine` owes the release; until there is one, gg_lua_call does. */
typedef struct Attempt {
  const gg_call *call;
  Storage *routine;
} Attempt;

static Status make_routine(Attempt *attempt, Device *device) {
  gg_call *call = mem_copy(attempt->call, sizeof *call);
  if (!call) return FAILED;
  Status status = FAILED;
  if ((call->name = mem_string(call->name)))
    status = routine_new(device, call->name, (Call){run_call, call}, free_call, &attempt->routine);
  if (status == OK) return OK;
  call->release = NULL;
  free_call(call);
  return status;
}

static Value check_argument(lua_State *L, const gg_call *call, int index) {
  Value value;
  bool written = index > call->reads;
  if (to_value(L, state_of(L), index, &value) != OK)
    refuse(L, "%s: argument %d: %s", call->name, index, error_message());
  if (value.kind == VALUE_BYTES || (written && value.kind == VALUE_NUMBER))
    refuse(L, "%s: argument %d must be a buffer%s, got %s", call->name, index,
           written ? "" : " or a number", value_text(&value).text);
  return value;
}

static Device *device_of_call(lua_State *L, const gg_call *call) {
  for (int i = 1; i <= call->reads + call->writes; i++) {
    Value value = check_argument(L, call, i);
    if (value.kind == VALUE_BUFFER) return buffer_device(&value.buffer);
  }
  return current_device(L);
}

/* A host was promised one that is its call's alone, so it is no slab of a plan's. */
static Status make_workspace(const Attempt *attempt, Stream *current, Value *out) {
  size_t bytes = attempt->call->workspace;
  *out = (Value){VALUE_NULL};
  if (bytes == 0) return OK;
  if (bytes > INT64_MAX) return fail("%s: the workspace is too large", attempt->call->name);
  TRY(buffer_new((Placement){attempt->routine->device, current}, DT_UINT8, 1,
                 &(int64_t){(int64_t)bytes}, &out->buffer));
  out->kind = VALUE_BUFFER;
  return OK;
}

static Status try_call(lua_State *L, const Attempt *attempt, Value *values, int *results) {
  const gg_call *call = attempt->call;
  size_t count = (size_t)call->reads + (size_t)call->writes;
  Submission submission;
  submission_begin(L, state_of(L), &submission, count + 1);
  for (size_t i = 0; i < count; i++) values[i] = check_argument(L, call, (int)i + 1);
  TRY(make_workspace(attempt, submission.scope.stream, &values[count]));
  Op op = {&call_op,
           values,
           count + 1,
           attempt->routine,
           .reads = (uint32_t)call->reads,
           .device = attempt->routine->device};
  Node *node;
  Status status = submit(&submission.scope, &op, &node);
  value_clear(&values[count]);
  TRY(status);
  *results = submission_finish(L, &submission, node);
  return OK;
}

/* The arguments are the stack, with the Attempt on top. */
static int submit_call(lua_State *L) {
  Attempt *attempt = lua_touserdata(L, -1);
  const gg_call *call = attempt->call;
  int count = call->reads + call->writes, results = 0;
  lua_settop(L, count);
  check(L, make_routine(attempt, device_of_call(L, call)));
  if (call->workspace) gc_pace(L);
  Value local[LOCAL_VALUES], *values = values_room(L, local, (size_t)count + 1);
  CHECK_RETRYING(L, try_call(L, attempt, values, &results));
  return results;
}

static Status check_call(lua_State *L, const gg_call *call) {
  if (!gg_lua_context(L)) return FAILED;
  drop_trailing_node(L);
  if (!call->name || !call->run) return fail("gg_lua_call: a call needs 'name' and 'run'");
  if (call->reads >= 0 && call->writes >= 0 && call->reads <= lua_gettop(L) - call->writes)
    return OK;
  return fail("%s: expected %d arguments to read and %d to write, got %d in all", call->name,
              call->reads, call->writes, lua_gettop(L));
}

/* Protected, so that the host's data is released however it fails. */
int gg_lua_call(lua_State *L, const gg_call *call) {
  if (!call) refuse(L, "gg_lua_call: 'call' is null");
  Attempt attempt = {call};
  bool valid = check_call(L, call) == OK;
  int outcome = LUA_OK, base = 0;
  if (valid) {
    int count = call->reads + call->writes;
    base = lua_gettop(L) - count;
    lua_pushcfunction(L, submit_call);
    lua_insert(L, base + 1);
    lua_pushlightuserdata(L, &attempt);
    outcome = lua_pcall(L, count + 1, LUA_MULTRET, 0);
  }
  if (attempt.routine) storage_release(attempt.routine);
  else if (call->release) call->release(call->data);
  if (!valid) raise_error(L);
  return outcome == LUA_OK ? lua_gettop(L) - base : lua_error(L);
}
