/* Lua steps: nodes at which a replay stops, so that the host can run something. The core never
   calls it. The front end finds a step's function by the id of its node. */
#ifndef GG_CORE_GRAPH_HOST_STEP_H
#define GG_CORE_GRAPH_HOST_STEP_H

#include "core/graph/record.h"
#include "core/graph/write_tracker.h"

/* The buffers that a step lists: the first `reads` are read, and the others written. */
typedef struct StepLists {
  Value *buffers;
  size_t count, reads;
} StepLists;

/* Records a step and gives its node, or else waits until it may run and gives null. With null
   `lists` it is a barrier. */
Status host_step_submit(const Scope *scope, const StepLists *lists, Node **node);

/* Waits until a recorded step may run. */
Status host_step_wait(const Op *op, Context *context);

/* Null for any op but a recorded step with no lists. */
WriteTracker *op_write_tracker(const Op *op);

#endif
