#include "core/graph/subgraph.h"

#include "core/graph/params.h"
#include "core/ops/conditional.h"

/* A nested graph that would repeat into more nodes than this becomes a loop, if a device can
   hold that. One that the host would drive waits for each pass, and is the last resort. */
enum { UNROLL_LIMIT = 4096 };

static Status subgraph_prepare(const Op *op, Task *task) {
  const Graph *inner = op->data;
  for (size_t i = 0; i < op->count; i++) TRY(param_accepts(inner->params.at[i], &op->values[i]));
  return OK;
}

static const char *subgraph_value_name(const Op *op, size_t i) {
  return ((const Graph *)op->data)->params.at[i]->origin->name;
}

static const char *subgraph_name(const Op *op) {
  const Graph *inner = op->data;
  return inner->name ? inner->name : "graph";
}

/* data: the nested Graph. values: one for each of its params. */
static const OpType subgraph_op = {"graph",       subgraph_prepare,      subgraph_value_name,
                                   subgraph_name, .form = FORM_SUBGRAPH, .spans_devices = true};

/* Gives the node its copy of the graph, and notes what that writes. */
static Status adopt(Node *node) {
  TRY(node_nest(node, node->op.data));
  TRY(node_refresh(node, true));
  FOR_SUBTREE(part, node) {
    Task *task;
    if (node_depth(part) > DEPTH_LIMIT) return fail("graphs nest at most %d deep", DEPTH_LIMIT);
    TRY(op_prepare(&part->op, node->graph->context, &task));
    TRY(node_note_writes(node, task));
  }
  return OK;
}

static Status record_unrolled(const Scope *scope, Op *op, int64_t times, Node **node) {
  TRY(record_op(scope, op, adopt, node));
  (*node)->times = times;
  return OK;
}

static Status record_loop(const Scope *scope, Op *op, int64_t times, Device *device, Node **node) {
  Value limits[WHILE_VALUES] = {[WHILE_MAX] = value_number(number_integer(times))};
  Op repeat = {&while_op, limits, WHILE_VALUES, .device = device};
  Recording loop;
  TRY(recording_begin_conditional(&loop, scope, &repeat, 1));
  Scope inside = *scope;
  inside.recording = &loop;
  Status status = record_unrolled(&inside, op, 1, node);
  *node = loop.conditional;
  if (status == OK) return recording_commit(&loop);
  recording_abort(&loop);
  return status;
}

/* The device that could hold the graph as a loop's body, or null. */
static Device *sole_device(Graph *graph) {
  Device *device = NULL;
  FOR_NODES(node, graph) {
    if (!device && !node->op.type->spans_devices) device = node->op.device;
    if (op_needs_host(&node->op, device)) return NULL;
  }
  return device;
}

/* With each nested graph counted as often as it runs. */
static int64_t unrolled_size(const Body *body) {
  int64_t size = 0;
  for (const Node *node = body->first; node; node = node->next) {
    size++;
    for (uint32_t i = 0; i < node->body_count; i++)
      size += unrolled_size(&node->bodies[i]) * (node->inner ? node->times : 1);
  }
  return size;
}

Status record_subgraph(const Scope *scope, Graph *graph, Value *values, int64_t times,
                       Node **node) {
  if (graph->recording) return fail("the graph is still being recorded, and cannot be replayed");
  const Graph *outer = scope->recording->graph;
  if (outer && outer->size + graph->size >= NODE_LIMIT)
    return fail("a graph has at most %d nodes", NODE_LIMIT);
  if (graph->size == 0) times = 1;
  Op op = {&subgraph_op, values, graph->params.count, graph};
  int64_t size = unrolled_size(&graph->body) + 1;
  Device *device = times > 1 && times > UNROLL_LIMIT / size ? sole_device(graph) : NULL;
  if (!device && times > 1 && times > NODE_LIMIT / size) TRY(scope_device(scope, &device));
  return device ? record_loop(scope, &op, times, device, node)
                : record_unrolled(scope, &op, times, node);
}
