/* The edges between nodes as they were recorded, for people to look at. The plan has its own. */
#ifndef GG_CORE_GRAPH_DEPENDENCIES_H
#define GG_CORE_GRAPH_DEPENDENCIES_H

#include "core/graph/graph.h"

/* Fills a root graph's `edges`, and each node's share of them. They last until an edit or a
   reload. */
Status graph_find_edges(Graph *graph);

/* Appends the storage's name, or else what the node or one under it calls it. */
void node_describe_storage(Node *node, const Storage *storage, Text *text);

#endif
