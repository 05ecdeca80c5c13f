/* A graph that is replayed inside another, of which it becomes one node. */
#ifndef GG_CORE_GRAPH_SUBGRAPH_H
#define GG_CORE_GRAPH_SUBGRAPH_H

#include "core/graph/record.h"

/* Records a copy of `graph` that runs `times` times. `values` has one for each of its params. */
Status record_subgraph(const Scope *scope, Graph *graph, Value *values, int64_t times, Node **node);

#endif
