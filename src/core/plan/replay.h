/* Running a root graph. */
#ifndef GG_CORE_PLAN_REPLAY_H
#define GG_CORE_PLAN_REPLAY_H

#include "core/graph/graph.h"

/* How far one replay has got. All zeros at its start. */
typedef struct Replay {
  size_t stage, steps_passed;
  uint64_t plan;
  Timepoint last;
} Replay;

/* Builds or patches the executables, as a replay first would. */
Status replay_prepare(Graph *graph);

/* Launches up to the next Lua step and gives that, ready to run; or to the end, and gives null. The
   graph may be edited before the next call. After EXHAUSTED the call may be repeated. */
Status replay_advance(Graph *graph, Stream *current, Replay *replay, Node **step);

typedef struct Stats {
  size_t nodes, edges, launched_nodes, bytes;
} Stats;

Status graph_stats(Graph *graph, Stats *stats);

#endif
