/* A graph's named inputs, and the nodes that follow them. */
#ifndef GG_CORE_GRAPH_PARAMS_H
#define GG_CORE_GRAPH_PARAMS_H

#include "core/graph/graph.h"

/* Adds a param of a new name, whose value may have changed since `origin` was made. */
Status params_add(Graph *graph, Expr *origin, const Value *value);

/* Adds the params that `value` mentions and the graph lacks. */
Status params_declare(Graph *graph, const Value *value);

/* Whether the graph has any of the params in `expr`, which may be null. */
bool params_include(const Graph *graph, const Expr *expr);

/* Drops the params after the first `count`, from the last back to one that a node follows. */
void params_truncate(Graph *graph, size_t count);

Status params_find(const Graph *graph, const char *name, Param **out);

/* Whether `value` can replace the param's own. */
Status param_accepts(const Param *param, const Value *value);

typedef struct Assignment {
  Param *param;
  Value value; /* borrowed */
  Value old;   /* for params_assign's use */
} Assignment;

/* Applies all or none. The cost follows the nodes that use those params. */
Status params_assign(Graph *graph, Assignment *assignments, size_t count);

/* Gives the graph's params the values that they have in `outer`, which maps names to Values. */
Status params_inherit(Graph *graph, const Map *outer);

/* Declares a param whose values belong to the caller of a function, which `source` names. Giving
   them back leaves the graph with none of their memory, and it must not be lowered or replayed
   until each has been assigned again. */
Status params_borrow(Graph *graph, const Value *value, const char *source);
void params_give_back(Graph *graph);
bool params_have_borrowed(const Graph *graph, const Buffer *buffer); /* any of its bytes */

/* Works a node's values out again, and those of the graph that it nests. Without `check` it cannot
   fail on values that have been accepted before. */
Status node_refresh(Node *node, bool check);

/* Makes the node follow the params in `op`, and adds those uses to `*list` even if it fails. */
Status params_subscribe(Node *node, const Op *op, ParamUse **list);
void params_unsubscribe(ParamUse *list);

Status params_copy(const Graph *from, Graph *to);
void params_free(Graph *graph);

#endif
