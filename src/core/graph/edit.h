/* Changing the nodes of a live graph. An edit that is refused changes nothing. */
#ifndef GG_CORE_GRAPH_EDIT_H
#define GG_CORE_GRAPH_EDIT_H

#include "core/graph/graph.h"
#include "core/ops/launch_options.h"

/* Gives the node a copy of `op`, which has its type and may borrow from its present op. */
Status node_replace(Node *node, const Op *op);

/* Gives a kernel node another kernel, unless that is null, and whichever options are given. */
Status node_relaunch(Node *node, Kernel *kernel, const LaunchOptions *options);

void node_enable(Node *node, bool enabled);
Status node_after(Node *node, Node *earlier);
Status node_check_removal(Node *node); /* then node_delete */

#endif
