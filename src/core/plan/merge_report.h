/* What was merged and what was not, in words. */
#ifndef GG_CORE_PLAN_MERGE_REPORT_H
#define GG_CORE_PLAN_MERGE_REPORT_H

#include "core/graph/graph.h"

/* Appends a few sentences, each on a line, or none. Nodes are numbered as print(g) numbers them.
   This brings the plan up to date, as a replay would, unless nothing in the graph could merge. */
Status graph_report_merges(Graph *graph, Text *text);

#endif
