/* What a Lua step with no lists writes.

   Such a step does not say what it touches, and yet a buffer that the graph made must be restored
   if the step writes it. So the storage of every such buffer is `watched`: each write to it, from
   the host or on a stream, first calls Context.before_write. If a step is active, and the buffer's
   restore point comes before it, the snapshot is taken then, and the write is noted in the step's
   tracker. From then on the step counts as a writer of that buffer. */
#ifndef GG_CORE_GRAPH_WRITE_TRACKER_H
#define GG_CORE_GRAPH_WRITE_TRACKER_H

#include "core/graph/graph.h"

/* Owns its storage and its snapshot. */
typedef struct ObservedWrite {
  Storage *storage;
  Value snapshot; /* from just before the write, for other copies of the restore point; or null */
  uint64_t epoch; /* the context's, then */
  struct ObservedWrite *next;
} ObservedWrite;

/* All copies of a step share one, since they call the same function. */
typedef struct WriteTracker {
  Refs refs;
  ObservedWrite *observed_writes; /* the newest first */
  Map seen;                       /* the same, by storage id */
} WriteTracker;

Status write_tracker_new(WriteTracker **out);
void write_tracker_release(WriteTracker *tracker); /* any thread */

/* Null for any op but such a step. */
const ObservedWrite *op_observed_writes(const Op *op);

#define FOR_OBSERVED_WRITES(observed, op)                                                          \
  for (const ObservedWrite *observed = op_observed_writes(op); observed; observed = observed->next)

/* One call of a step, from its start until it returns. */
typedef struct ActiveStep {
  const Node *step;
  /* Whether what happens now is the step's doing: it may have yielded, or died. */
  bool (*running)(const struct ActiveStep *active);
  struct ActiveStep *next;
} ActiveStep;

void active_step_begin(ActiveStep *active, const Node *step); /* ignores a step with lists */
void active_step_end(ActiveStep *active);                     /* ignores one that has not begun */

#endif
