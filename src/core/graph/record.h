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
  Node *before;  /* the graph's last node at the start */
  size_t params; /* how many it had then */
} Recording;

typedef struct Scope {
  Context *context;
  Stream *stream;       /* the current one; null for the default device's */
  Recording *recording; /* or null, to run at once */
  const Map *params;    /* those of the graph whose Lua step is running, or null */
  const char *source;   /* where the script is, while recording */
} Scope;

Status scope_device(const Scope *scope, Device **out);

/* What a value that follows params stands for here. Borrowed. */
Status scope_resolve(const Scope *scope, const Value *value, Value *out);

/* Issues the op, or records it and gives its node. Overwrites its values with what they stand for.
 */
Status submit(const Scope *scope, Op *op, Node **node);

/* Notes that a buffer was just made and initialised, if the scope records. */
Status record_birth(const Scope *scope, const Buffer *buffer, const void *element);

/* Records a copy of `graph` that runs `times` times. `values` has one for each of its params. */
Status record_subgraph(const Scope *scope, Graph *graph, Value *values, int64_t times, Node **node);

Status recording_begin(Recording *recording, Graph *graph);

/* Records a conditional, and opens its first body. A loop's own counter is added to its values. */
Status recording_begin_conditional(Recording *recording, const Scope *scope, Op *op,
                                   uint32_t bodies);
static inline void recording_next_body(Recording *recording) { recording->body++; }

bool recording_is_within(const Recording *recording, const Recording *outer);

/* Neither may have an open recording within it. A commit that fails leaves the recording open. */
Status recording_commit(Recording *recording);
void recording_abort(Recording *recording);

/* The first of the nodes that an abort would delete; without a conditional, the rest follow it. */
Node *recording_first_node(const Recording *recording);

/* Whether the graph's open recordings have written any of these bytes of the buffer. */
bool graph_has_written(const Graph *graph, const Buffer *buffer, size_t at, size_t bytes);

/* Whether a node's op could sit where the node does. */
Status node_check_place(const Node *parent, const Op *op);

#endif
