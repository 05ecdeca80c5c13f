/* Changing the nodes of a live graph. An edit that is refused changes nothing. */
#ifndef GG_CORE_GRAPH_EDIT_H
#define GG_CORE_GRAPH_EDIT_H

#include "core/graph/graph.h"

/* Gives the node a copy of `op`, which has its type and may borrow from its present op. */
Status node_replace(Node *node, const Op *op);

void node_enable(Node *node, bool enabled);
Status node_after(Node *node, Node *earlier);
Status node_check_removal(Node *node); /* then node_delete */

#endif
