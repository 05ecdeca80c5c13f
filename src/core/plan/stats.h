/* The figures of g:stats(). */
#ifndef GG_CORE_PLAN_STATS_H
#define GG_CORE_PLAN_STATS_H

#include "core/graph/graph.h"

typedef struct Stats {
  size_t nodes, edges, launched_nodes;
  size_t bytes, temporary_bytes; /* the first includes the second */
  RebuildReason rebuild_reason;
} Stats;

Status graph_stats(Graph *graph, Stats *stats);

#endif
