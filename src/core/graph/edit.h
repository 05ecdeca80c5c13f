/* Changing the nodes of a live graph. An edit that is refused changes nothing. */
#ifndef GG_CORE_GRAPH_EDIT_H
#define GG_CORE_GRAPH_EDIT_H

#include "core/graph/record.h"
#include "core/ops/launch_options.h"

/* Whether an edit may use `value`. No other graph can follow a param of the one that is being
   recorded. `follower` is the graph that would try, or null if the edit keeps
   only the present value. */
Status edit_check_param(const Scope *scope, const Graph *follower, const Value *value);

/* Gives the node a copy of `op`, which has its type and may borrow from its present op. */
Status node_replace(const Scope *scope, Node *node, const Op *op);

/* Gives a kernel node another kernel, unless that is null, and whichever options are given. */
Status node_relaunch(const Scope *scope, Node *node, Kernel *kernel, const LaunchOptions *options);

void node_enable(Node *node, bool enabled);
Status node_after(Node *node, Node *earlier);
Status node_check_removal(Node *node); /* then node_delete */

#endif
