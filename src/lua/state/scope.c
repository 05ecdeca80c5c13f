#include "lua/state/scope.h"

#include "core/graph/params.h"
#include "lua/state/args.h"
#include "lua/state/gc.h"
#include "lua/state/refs.h"

static bool in_finalizer(lua_State *L) { return lua_gc(L, LUA_GCISRUNNING) < 0; }

static void abort_recording(lua_State *L, Recording *recording) {
  for (Node *node = recording_first_node(recording); node;) {
    node_detach(L, node);
    node = recording->conditional ? NULL : node->next;
  }
  recording_abort(recording);
}

void abort_recordings_within(lua_State *L, Graph *graph, const Recording *recording) {
  for (Recording *newer = graph->recording, *next; newer != recording; newer = next) {
    next = newer->below;
    if (!recording || recording_is_within(newer, recording)) abort_recording(L, newer);
  }
}

static void frame_close(lua_State *L, void *object) {
  Frame *frame = object, **link = frame->list;
  while (link && *link != frame) link = &(*link)->next;
  if (link) *link = frame->next;
  stream_release(frame->stream);
  if (frame->recording.graph) {
    abort_recordings_within(L, frame->recording.graph, &frame->recording);
    abort_recording(L, &frame->recording);
  }
  if (frame->replayed) {
    active_step_end(&frame->active);
    replay_leave(frame->graph);
    if (!object_is_open(&frame->replayed->object)) free_graph(L, frame->graph);
  }
}

static const Class frame_class = {CLASS_FRAME,   "gpugraph.Frame", "frame",
                                  sizeof(Frame), FRAME_VARIABLES,  frame_close};

static bool step_is_running(const ActiveStep *active) {
  const Frame *frame = (const Frame *)((const char *)active - offsetof(Frame, active));
  return lua_status(frame->thread) == LUA_OK && frame->in_finalizer == in_finalizer(frame->thread);
}

static Frame *new_frame(lua_State *L) {
  Frame *frame = object_new(L, &frame_class);
  frame->thread = L;
  frame->active.running = step_is_running;
  frame->in_finalizer = in_finalizer(L);
  lua_pushthread(L);
  lua_setiuservalue(L, -2, FRAME_THREAD);
  return frame;
}

Frame *push_frame(lua_State *L, int graph_index) {
  Frame *frame = new_frame(L);
  if (graph_index) {
    lua_pushvalue(L, graph_index);
    lua_setiuservalue(L, -2, FRAME_GRAPH);
  }
  lua_toclose(L, -1);
  return frame;
}

/* Both lists have the newest first. */
void frame_activate(lua_State *L, Frame *frame) {
  State *state = state_of(L);
  frame->list = frame->stream ? &state->uses : &state->modes;
  frame->next = *frame->list;
  *frame->list = frame;
}

Frame *check_frame(lua_State *L, int index) {
  Frame *frame = lua_touserdata(L, index);
  if (!object_is_open(&frame->object))
    refuse(L, "the coroutine was collected, which ended this call");
  return frame;
}

void frames_reap(lua_State *L) {
  for (Frame *frame = state_of(L)->modes, *next; frame; frame = next) {
    next = frame->next;
    if (lua_status(frame->thread) > LUA_YIELD) close_object(L, &frame->object);
  }
}

static bool is_main(lua_State *L, lua_State *thread) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  bool main = lua_tothread(L, -1) == thread;
  lua_pop(L, 1);
  return main;
}

/* It has resumed another coroutine, and waits for that. */
static bool is_resuming(lua_State *thread) {
  lua_Debug call;
  return lua_status(thread) == LUA_OK && lua_getstack(thread, 0, &call);
}

/* A thread that resumes is inside coroutine.resume or a wrapper, whose frame names the other. */
static bool leads_to(lua_State *outer, const lua_State *inner) {
  for (int hops = 0; outer && outer != inner && hops < 256; hops++) {
    if (!is_resuming(outer)) return false;
    lua_State *wrapped = lua_tothread(outer, lua_upvalueindex(1));
    outer = wrapped ? wrapped : lua_tothread(outer, 1);
  }
  return outer == inner;
}

/* A finalizer interrupts code that has nothing to do with it. */
static bool applies(lua_State *L, const Frame *frame) {
  if (!frame->stream && frame->in_finalizer != in_finalizer(L)) return false;
  return frame->thread == L || is_resuming(frame->thread) || is_main(L, frame->thread);
}

/* The coroutine's own newest frame, or else that of the nearest coroutine that resumed it. */
static Frame *innermost(lua_State *L, Frame *frames) {
  Frame *best = NULL;
  for (Frame *frame = frames; frame; frame = frame->next) {
    if (!applies(L, frame)) continue;
    if (frame->thread == L) return frame;
    if (!best || (best->thread != frame->thread &&
                  (is_main(L, best->thread) || leads_to(best->thread, frame->thread))))
      best = frame;
  }
  return best;
}

Frame *lasting_frame(lua_State *L) {
  static const char lasting_key = 0; /* frames by coroutine, which go with it */
  Frame *frame = innermost(L, state_of(L)->uses);
  if (frame && frame->thread == L) return frame;
  push_registry_table(L, &lasting_key, "k");
  lua_pushthread(L);
  frame = new_frame(L);
  lua_rawset(L, -3);
  return frame;
}

void scope_apply_frames(lua_State *L, const State *state, Scope *scope) {
  Frame *use = state->uses ? innermost(L, state->uses) : NULL;
  Frame *mode = state->modes ? innermost(L, state->modes) : NULL;
  if (use) scope->stream = use->stream;
  if (mode && mode->records) scope->recording = &mode->recording;
  if (mode) scope->params = mode->params;
}

Device *current_device(lua_State *L) {
  Scope scope = scope_now(L);
  Device *device;
  check(L, scope_device(&scope, &device));
  return device;
}

bool is_readable(lua_State *L, const Buffer *buffer, size_t at, size_t bytes) {
  for (const Frame *frame = state_of(L)->modes; frame; frame = frame->next) {
    const Recording *recording = &frame->recording;
    if (recording->graph && applies(L, frame) &&
        (graph_has_written(recording->graph, buffer, at, bytes) ||
         params_have_borrowed(recording->graph, buffer)))
      return false;
  }
  return true;
}

void check_readable(lua_State *L, const Buffer *buffer, size_t at, size_t bytes) {
  if (is_readable(L, buffer, at, bytes)) return;
  const Recording *recording = scope_now(L).recording;
  if (recording && recording->graph && params_have_borrowed(recording->graph, buffer))
    refuse(L, "cannot read an argument of a graphed function on the host, since its Lua runs only "
              "once: decide on the device with gpu.if_, or read it in a gpu.host step");
  refuse(L, "cannot read on the host what the open recording has written, since nothing has run "
            "yet: read it after a replay, or in a gpu.host step");
}

void scope_begin_nodes(lua_State *L, const State *state, Scope *scope, size_t buffers) {
  if (state->spare_proxies < buffers) registry_reserve(L, buffers);
  lua_Debug call;
  if (find_caller(L, &call))
    check(L, context_place(scope->context, call.short_src, call.currentline, &scope->source));
}

void submission_begin_node(lua_State *L, State *state, Submission *submission, size_t values) {
  object_new_in(L, state, state->classes[CLASS_NODE]);
  submission->state = state;
  submission->blank = lua_gettop(L);
  scope_begin_nodes(L, state, &submission->scope, values);
}

/* A finalizer may close what the op borrows, so a copy keeps all that. */
Status issue_again(lua_State *L, const Op *op) {
  Op kept;
  Node *none;
  Scope scope = scope_now(L);
  TRY(op_copy(op, NULL, &kept));
  if (scope.stream) stream_retain(scope.stream);
  gc_reclaim(L);
  Status status = submit(&scope, &kept, &none);
  stream_release(scope.stream);
  op_clear(&kept);
  return status;
}

void submission_name(lua_State *L, Submission *submission, int index) {
  submission->scope.name = optional_text(L, index, "'name'");
}

int submission_finish(lua_State *L, const Submission *submission, Node *node) {
  if (!node) return 0;
  registry_update(L, node);
  if (!push_graph_in(L, submission->state, node->graph)) return 1;
  lua_pushvalue(L, submission->blank);
  settle_node(L, lua_gettop(L) - 1, node);
  return 1;
}

const Binding scope_binding = {.classes = {&frame_class}};
