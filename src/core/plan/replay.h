/* Running a root graph. */
#ifndef GG_CORE_PLAN_REPLAY_H
#define GG_CORE_PLAN_REPLAY_H

#include "core/graph/graph.h"

/* How far one replay has got. All zeros at its start. */
typedef struct Replay {
  size_t stage;
  size_t steps_passed; /* in the order of the plan, up to and with the Lua step that ran last */
  uint64_t plan;
  bool launched; /* the stage has been, and its junction is still to cross */
  Timepoint last;
  int64_t passes[DEPTH_LIMIT]; /* of the loops that the host is driving, by their depth */
} Replay;

/* Patches the plan, or else lowers the graph again. Builds no executable. */
Status graph_update_plan(Graph *graph);

/* Builds or patches the executables, as a replay first would. */
Status replay_prepare(Graph *graph);

/* Launches up to the next Lua step and gives that, ready to run; or to the end, and gives null. It
   waits where the host must decide a loop or a branch. The graph may be edited before the next
   call. After EXHAUSTED the call may be repeated. */
Status replay_advance(Graph *graph, Stream *current, Replay *replay, Node **step);

/* Makes `*times` replays as one resident loop, and counts them off, or makes none if the graph is
   not fit for that. After EXHAUSTED the call may be repeated. Fewer than WORTH_REPEATING would not
   repay the compiling. */
enum { WORTH_REPEATING = 64 };
Status replay_repeat(Graph *graph, Stream *current, int64_t *times);

/* Refuses a graph that is being recorded, or whose replay has stopped at a Lua step. Whoever starts
   a replay asks first, since replay_advance cannot tell a new replay from one that goes on. */
Status replay_refuse(const Graph *graph);
static inline Status replay_check_idle(const Graph *graph) {
  return graph->recording || graph->replaying ? replay_refuse(graph) : OK;
}

/* Between these, Lua steps run. No node may come or go, and no other replay may start. */
Status replay_enter(Graph *graph);
void replay_leave(Graph *graph);

#endif
