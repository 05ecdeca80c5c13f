/* Where operations go: to a stream, or into a graph. */
#ifndef GG_CORE_GRAPH_RECORD_H
#define GG_CORE_GRAPH_RECORD_H

#include "core/graph/graph.h"

/* An open stretch of recording: a call of g:record, or the bodies of one conditional. Those of a
   graph form a list, the newest first. Coroutines may end them in any order, but ending one ends
   those within it. */
typedef struct Recording {
  Graph *graph; /* null once it has ended */
  struct Recording *below;
  Node *conditional; /* or null */
  Body *body;
  Node *before;     /* the graph's last node at the start */
  uint64_t body_id; /* new for each body, and each time that a graph is recorded into */
  size_t params;    /* how many it had then */
} Recording;

typedef struct Scope {
  Context *context;
  Stream *stream;       /* the current one; null for the default device's */
  Recording *recording; /* or null, to run at once */
  const Map *params;    /* those of the graph whose Lua step is running, or null */
  const char *source;   /* where the script is, while recording */
  const char *name;     /* for the node that is recorded next, or null */
} Scope;

Status scope_device(const Scope *scope, Device **out);

/* What a value that follows params stands for here. Borrowed. */
Status scope_resolve(const Scope *scope, const Value *value, Value *out);

/* Issues the op, or records it and gives its node. Overwrites its values with what they stand for.
   After EXHAUSTED nothing has happened, and the caller may free memory and try again. */
Status submit(const Scope *scope, Op *op, Node **node);

/* Records the op, in a scope that records. `finish`, which may be null, completes the new node; if
   it fails, the graph is left as it was. */
Status record_op(const Scope *scope, Op *op, Status (*finish)(Node *), Node **node);

/* How far a recording has got, for an operation that fails part of the way to go back to. */
typedef struct RecordingMark {
  Node *last;
  size_t params, written;
} RecordingMark;

Status recording_mark(const Recording *recording,
                      RecordingMark *mark); /* fails once it has ended */
void recording_roll_back(Recording *recording, const RecordingMark *mark);

Status recording_begin(Recording *recording, Graph *graph);

/* Records a conditional, and opens its first body. A loop's own counter is added to its values. */
Status recording_begin_conditional(Recording *recording, const Scope *scope, Op *op,
                                   uint32_t bodies);
void recording_next_body(Recording *recording);

bool recording_is_within(const Recording *recording, const Recording *outer);

/* Neither may have an open recording within it. A commit that fails leaves the recording open. */
Status recording_commit(Recording *recording);
void recording_abort(Recording *recording);

/* The first of the nodes that an abort would delete; without a conditional, the rest follow it. */
Node *recording_first_node(const Recording *recording);

/* A graph remembers what its open recordings have written, since the host must not read that: the
   work has not run. The first adds a task's writes, which count until an abort deletes the new
   node, and the second asks about a buffer's bytes. */
Status node_note_writes(const Node *node, const Task *task);
bool graph_has_written(const Graph *graph, const Buffer *buffer, size_t at, size_t bytes);

#endif
