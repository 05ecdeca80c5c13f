/* A Lua step with no lists does not say what it writes. Its witness sees it write a buffer that the
   graph made before it, and from then on the step is as one that lists that buffer. */
#ifndef GG_CORE_GRAPH_WRITE_TRACKER_H
#define GG_CORE_GRAPH_WRITE_TRACKER_H

#include "core/graph/graph.h"

/* Owns its storage and its snapshot. */
typedef struct ObservedWrite {
  Storage *storage;
  Value snapshot; /* as in a birth, from just before the write */
  uint64_t epoch; /* the context's, then */
  struct ObservedWrite *next;
} ObservedWrite;

/* All copies of a step share one, since they call the same function. */
typedef struct WriteTracker {
  Refs refs;
  ObservedWrite *observed_writes;
  Map seen; /* the same, by storage id */
} WriteTracker;

Status write_tracker_new(WriteTracker **out);
void write_tracker_release(WriteTracker *tracker); /* any thread */

/* Null for any op but such a step. */
const ObservedWrite *op_observed_writes(const Op *op);

#define FOR_OBSERVED_WRITES(observed, op)                                                          \
  for (const ObservedWrite *observed = op_observed_writes(op); observed; observed = observed->next)

/* One call of a step. */
typedef struct ActiveStep {
  const Node *step;
  /* Whether what happens now is the step's doing: it may have yielded, or died. */
  bool (*running)(const struct ActiveStep *active);
  struct ActiveStep *next;
} ActiveStep;

void active_step_begin(ActiveStep *active, const Node *step); /* ignores a step with lists */
void active_step_end(ActiveStep *active);                     /* or one that has not begun */

/* For a storage that was made while recording, and is about to be written. */
Status witness_write(Storage *storage);

#endif
