/* Times a graph's nodes. A copy of the graph is replayed in its place, in which the nodes run one
   by one with timestamps between them. So they are not fused, and the graph's own plan is
   untouched. */
#ifndef GG_CORE_PROFILE_PROFILE_H
#define GG_CORE_PROFILE_PROFILE_H

#include "core/plan/replay.h"
#include "core/profile/timestamps.h"

enum { OWN_COUNTER = -1, SPAN_LIMIT = 1 << 16 };

/* Counters are in recorded order, depth first. A node has its own, and a conditional has one more
   before each of its bodies, which counts the passes and has the time spent deciding on them. */
typedef struct Counter {
  Node *node;
  int32_t body;   /* or OWN_COUNTER */
  int32_t parent; /* the own counter of the node that holds this one, or NO_COUNTER */
  uint64_t count;
  double time; /* nanoseconds, less the overhead; so noise can make it negative */
} Counter;

/* One interval, on the host's clock. */
typedef struct Span {
  Interval interval;
  const Device *device; /* null for a Lua step */
  uint64_t replay;
} Span;

/* All zeros when empty. */
typedef struct Profiler {
  Graph *graph, *copy;
  uint64_t edits; /* the graph's, when it was copied */
  VECTOR(Counter) counters;
  VECTOR(TimestampLog) logs;
  Map steps; /* the counter of each Lua step, by the id of its copy */
  VECTOR(Span) spans;
  bool spans_cut; /* there were more than fit */
  Replay replay;
  Counter *step; /* the one that is running */
  uint64_t step_start, replays, timestamps;
} Profiler;

/* No node may come or go until profiler_free, but they may be edited between calls. */
Status profiler_start(Profiler *profiler, Graph *graph);

/* As replay_advance, and waits for the replay's end. The time until the next call goes to the
   step that it gives. */
Status profiler_advance(Profiler *profiler, Stream *current, Node **step);

/* Adds the devices' totals to the counters, once, after the last replay. */
Status profiler_finish(Profiler *profiler);
void profiler_free(Profiler *profiler);

#endif
