/* A graph is our own tree of operations. Its edges and its executables are derived from that. */
#ifndef GG_CORE_GRAPH_GRAPH_H
#define GG_CORE_GRAPH_GRAPH_H

#include "core/task/expr.h"
#include "core/task/op.h"

typedef struct Graph Graph;
typedef struct Node Node;
typedef struct ParamUse ParamUse;

enum { NODE_LIMIT = 1 << 20, DEPTH_LIMIT = 32 };

typedef VECTOR(Node *) Nodes;

typedef struct Body {
  Node *first, *last;
} Body;

struct Node {
  Op op;
  uint64_t id;  /* rises in recorded order */
  Graph *graph; /* whose params its values follow */
  Node *parent; /* the conditional or nested graph that holds it */
  Body *body;
  Node *previous, *next;
  Body *bodies;
  Graph *inner; /* a nested graph's own copy; `bodies` is then its body */
  Origin origin;
  Nodes after;          /* earlier nodes of the same body */
  Nodes followers;      /* those that have it in `after` */
  uint64_t visited;     /* see node_visit */
  ParamUse *param_uses; /* the params that its values follow */
  int64_t times;        /* how often a nested graph runs */
  uint32_t body_count;
  uint32_t first_edge, edge_count; /* its share of Graph.edges */
  int32_t link;                    /* the first of its slots: see Link in the plan */
  int32_t position;                /* scratch, for whoever walks the graph */
  bool disabled, dirty;
  bool only_spots; /* if it is dirty: nothing has changed but numbers that have a Spot */
  Node *next_dirty;
  void *handle; /* the binding's */
  Value room[]; /* for the values of its first op */
};

typedef struct Param {
  Value value; /* first, so that Graph.by_name maps to Values */
  Expr *origin;
  size_t index;           /* in Graph.params */
  ParamUse *first, *last; /* the nodes that follow it */
  bool changed;           /* by the latest assignment */
  bool borrowed;          /* see params_borrow */
  Storage *absent;        /* what a borrowed buffer is between calls: a temporary of no body */
} Param;

/* That one value of a node follows one param. It is in two lists, so that either can find the
   other. */
struct ParamUse {
  Node *node;
  Param *param;
  ParamUse *previous, *next; /* of the param */
  ParamUse *sibling;         /* the node's next */
  size_t value;              /* which of the node's it is */
  Spot spot;
  uint64_t checked; /* 1 + the context's epoch when the node's values last passed `prepare`, or 0 */
};

#define FOR_PARAM_USES(use, param) for (const ParamUse *use = (param)->first; use; use = use->next)

typedef struct Edge {
  Node *from;
  int reason;
  const Storage *cause; /* or null */
} Edge;

/* Why an executable had to be built again, or empty. Noting one cannot fail. */
typedef struct RebuildReason {
  char text[200];
} RebuildReason;

/* A buffer that was saved with a graph, for whoever loads it. Its holder owns both parts. */
typedef struct NamedBuffer {
  char *name;
  Buffer buffer;
} NamedBuffer;

struct Graph {
  Context *context;
  uint64_t lineage;            /* an id that its copies share */
  struct Store *store;         /* the code that it was loaded with, or null */
  VECTOR(NamedBuffer) buffers; /* in order of name */
  Node *owner; /* the node that nests it. The fields after `by_name` count in the root only. */
  Body body;
  VECTOR(Param *) params;
  Map by_name;
  char *name;
  bool no_optimize;        /* its plan has no fusion, merging or PDL */
  bool has_restore_points; /* or has had */
  bool borrows;            /* some of its params do */
  bool precompiled;        /* its nodes are those for which its store has this device's code */
  uint8_t generality;      /* of its plan's generated kernels: see core/map/fusion.h */
  bool restore_points_known;
  Map restore_points;   /* the first for each storage, by its id: see graph_index_restore_points */
  Map kept_temporaries; /* the memory of those that outlast a Lua step, and so maybe a plan */
  size_t size;
  uint64_t version;  /* rises when nodes come or go */
  uint64_t edits;    /* rises with any change */
  struct Plan *plan; /* or null. Plans are a layer above, so each comes with its destructor. */
  void (*free_plan)(struct Plan *plan);
  Node *dirty; /* changed since the plan last saw them */
  VECTOR(Edge) edges;
  bool edges_known;
  uint64_t edges_epoch;           /* new code may have other globals */
  struct Recording *recording;    /* the innermost that is open */
  VECTOR(struct Written) written; /* by the open recordings */
  Map written_ids;                /* has at least their storages: see node_note_writes */
  bool replaying;                 /* a replay has stopped at a Lua step, and will go on */
  uint64_t instantiations, replays;
  RebuildReason last_rebuild, next_rebuild;
};

Status graph_new(Context *context, Graph **out);
Status graph_copy(Graph *graph, Graph **out); /* with its params' current values */
void graph_free(Graph *graph);                /* any thread; queued replays go on */

Graph *graph_root(Graph *graph);
bool graph_is_unoptimized(const Graph *graph); /* it is, or one that nests it */

/* Names must come in order. The graph gets copies. */
Status graph_name_buffer(Graph *graph, const char *name, const Buffer *buffer);
const Buffer *graph_named_buffer(const Graph *graph, const char *name); /* or null */

/* The node after `node`, depth first, among those in and under `top`; null `top` stands for a root
   graph's whole tree. */
Node *node_walk(const Node *node, const Node *top);
#define FOR_NODES(node, graph)                                                                     \
  for (Node *node = (graph)->body.first; node; node = node_walk(node, (graph)->owner))
#define FOR_SUBTREE(node, top) for (Node *node = (top); node; node = node_walk(node, top))

/* Copies `op`, whose params must have been declared, to the end of a body. */
Status node_append(Graph *graph, Node *parent, Body *body, const Op *op, const char *source,
                   Node **out);
Status node_add_bodies(Node *node, uint32_t count);
Status node_nest(Node *node, Graph *graph);    /* gives it its own copy of `graph` */
Status node_follow(Node *node, Node *earlier); /* adds a new edge to `after` */
void node_delete(Node *node);

/* True only the first time in a round, which is numbered by context_id. */
static inline bool node_visit(Node *node, uint64_t round) {
  bool first = node->visited != round;
  node->visited = round;
  return first;
}

const char *node_name(const Node *node);
int node_depth(const Node *node);
Node *node_needing_host(Node *conditional); /* the first in it, or null: see op_needs_host */
Status node_error(Status status, const Node *node); /* says which node failed */

/* Marks a node whose values have changed, for the next replay to patch. */
void node_touch(Node *node);
void node_touch_spots(Node *node); /* the same, if they were only numbers that have a Spot */

/* Drops all that is derived from the graph, after a change that no patch could follow. The first
   `reason` since the graph was last built is kept, for g:stats(). */
void graph_forget_plan(Graph *graph, const char *reason);

#endif
