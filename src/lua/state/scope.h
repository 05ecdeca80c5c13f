/* What is current for a coroutine: its stream, and whether it records or runs a Lua step. */
#ifndef GG_LUA_STATE_SCOPE_H
#define GG_LUA_STATE_SCOPE_H

#include "core/graph/record.h"
#include "core/graph/write_tracker.h"
#include "core/plan/replay.h"
#include "lua/state/handles.h"

/* One setting of one coroutine. It sits in a to-be-closed slot there, so that it ends with the call
   that made it, however that ends. */
typedef struct Frame {
  Object object;
  struct Frame *next, **list;
  lua_State *thread;
  bool in_finalizer;
  Stream *stream; /* gpu.use */
  bool records;   /* g:record, or a conditional's bodies */
  Recording recording;
  GraphObject *replayed; /* a replay with Lua steps */
  Graph *graph;
  const Map *params;
  ActiveStep active;
  Replay replay;
  int64_t times;
} Frame;

/* Its user values: the coroutine, the graph, and the variables of the body that it records. */
enum { FRAME_THREAD = 1, FRAME_GRAPH, FRAME_VARIABLES };

/* Pushes a frame, to be closed, that takes effect with frame_activate. */
Frame *push_frame(lua_State *L, int graph_index);
void frame_activate(lua_State *L, Frame *frame);

/* The frame that gpu.use without a function changes: the coroutine's newest, or else a new one that
   lasts as long as the coroutine does. */
Frame *lasting_frame(lua_State *L);

/* Ends the recordings that are open within `recording`, or all of the graph's if that is null. */
void abort_recordings_within(lua_State *L, Graph *graph, const Recording *recording);

/* For a call that goes on after a yield: a finalizer may have revived its coroutine. */
Frame *check_frame(lua_State *L, int index);

/* Closes the frames of coroutines that died of an error, which Lua leaves open. */
void frames_reap(lua_State *L);

void scope_apply_frames(lua_State *L, const State *state, Scope *scope);
static inline void scope_find(lua_State *L, const State *state, Scope *scope) {
  *scope = (Scope){state->context ? state->context : context_of(L), .source = "?"};
  if (state->uses || state->modes) scope_apply_frames(L, state, scope);
}

static inline Scope scope_now(lua_State *L) {
  Scope scope;
  scope_find(L, state_of(L), &scope);
  return scope;
}
Device *current_device(lua_State *L);

/* Refuses a host read of bytes that a recording in effect has written. */
void check_readable(lua_State *L, const Buffer *buffer, size_t at, size_t bytes);
bool is_readable(lua_State *L, const Buffer *buffer, size_t at, size_t bytes);

/* Readies a scope that records, for nodes on so many buffers. May run finalizers. */
void scope_begin_nodes(lua_State *L, const State *state, Scope *scope, size_t buffers);

/* The making of one operation. `begin` does all that may run a finalizer, so the op's values are
   gathered after it. */
typedef struct Submission {
  Scope scope;
  int blank;          /* the stack index of the node's handle to be, or 0 */
  const State *state; /* set along with that */
} Submission;

void submission_begin_node(lua_State *L, State *state, Submission *submission, size_t values);
static inline void submission_begin(lua_State *L, State *state, Submission *submission,
                                    size_t values) {
  scope_find(L, state, &submission->scope);
  submission->blank = 0;
  if (submission->scope.recording) submission_begin_node(L, state, submission, values);
}

/* Gives the node to be the value of the option "name", which is at `index` and stays there. */
void submission_name(lua_State *L, Submission *submission, int index);

/* For a call that has no other option. */
static const char *const name_option[] = {"name"};

/* Pushes the node's handle and returns 1; returns 0 for the null node of an op that was issued. */
int submission_finish(lua_State *L, const Submission *submission, Node *node);

/* Collects garbage, and issues an op that ran out of memory once more. */
__attribute__((cold)) Status issue_again(lua_State *L, const Op *op);

static inline int submission_run(lua_State *L, const Submission *submission, Op *op) {
  Node *node;
  Status status = submit(&submission->scope, op, &node);
  if (status == EXHAUSTED && !submission->scope.recording) status = issue_again(L, op);
  check(L, status);
  return node ? submission_finish(L, submission, node) : 0;
}

#endif
