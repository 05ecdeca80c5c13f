#include "core/graph/dependencies.h"

#include "core/graph/hazards.h"

/* No storage has this id. Every node reads it, and a barrier writes it. */
#define EVERYTHING UINT64_MAX

typedef struct Finder {
  Hazards hazards;
  VECTOR(Node *) nodes;
  VECTOR(const Storage *) causes;
  /* The node in whose bodies a temporary was last made, by its id. Two copies of a nested graph
     have the same temporaries by name, but the plan gives each its own. */
  Map inner;
} Finder;

static Status add_accesses(Finder *finder, Node *top) {
  bool barrier = false;
  FOR_SUBTREE(node, top) {
    Task *task;
    TRY(node_error(op_prepare(&node->op, node->graph->context, &task), node));
    const Op *op = &node->op;
    if (node != top && op->defines)
      TRY(map_set(&finder->inner, op->values[op->defines - 1].buffer.storage->id, top));
    for (size_t i = 0; i < task->accesses.count; i++) {
      const Access *a = &task->accesses.at[i];
      if (map_get(&finder->inner, a->storage->id) == top) continue;
      Range range = range_of(a);
      hazards_access(&finder->hazards, &range, (int32_t)finder->causes.count);
      TRY(VECTOR_PUSH(finder->causes, a->storage));
    }
    barrier |= node->op.type->barrier;
  }
  hazards_access(&finder->hazards, &(Range){EVERYTHING, 0, 1, barrier}, INT32_MAX);
  return OK;
}

static Status find_in_body(Finder *finder, Graph *root, const Body *body) {
  hazards_reset(&finder->hazards);
  finder->nodes.count = finder->causes.count = 0;
  for (Node *node = body->first; node; node = node->next) {
    if (node->op.type->hidden) continue;
    node->position = (int32_t)finder->nodes.count;
    TRY(VECTOR_PUSH(finder->nodes, node));
    TRY(add_accesses(finder, node));
    for (size_t i = 0; i < node->after.count; i++)
      hazards_after(&finder->hazards, node->after.at[i]->position);
    const Hazard *found;
    size_t count;
    TRY(hazards_next(&finder->hazards, true, &found, &count));
    node->first_edge = (uint32_t)root->edges.count;
    for (const Hazard *hazard = found + count; hazard-- > found;) {
      if (hazard->implied) continue;
      bool real = hazard->cause >= 0 && hazard->cause != INT32_MAX;
      Edge edge = {finder->nodes.at[hazard->from], real ? hazard->reason : AFTER,
                   real ? finder->causes.at[hazard->cause] : NULL};
      TRY(VECTOR_PUSH(root->edges, edge));
    }
    node->edge_count = (uint32_t)root->edges.count - node->first_edge;
  }
  return OK;
}

Status graph_find_edges(Graph *graph) {
  if (graph->edges_known && graph->edges_epoch == graph->context->epoch) return OK;
  graph->edges.count = 0;
  Finder finder = {0};
  Status status = find_in_body(&finder, graph, &graph->body);
  FOR_NODES(node, graph) {
    for (uint32_t i = 0; i < node->body_count && status == OK; i++)
      status = find_in_body(&finder, graph, &node->bodies[i]);
  }
  hazards_free(&finder.hazards);
  mem_free(finder.nodes.at);
  mem_free(finder.causes.at);
  map_free(&finder.inner);
  graph->edges_known = status == OK;
  graph->edges_epoch = graph->context->epoch;
  return status;
}

static const char *storage_alias(Node *top, const Storage *storage) {
  FOR_SUBTREE(node, top) {
    for (size_t i = 0; i < node->op.count; i++) {
      const Value *value = &node->op.values[i];
      if (value->kind != VALUE_BUFFER || value->buffer.storage != storage) continue;
      if (value->expr && value->expr->name) return value->expr->name;
      const char *name = op_value_name(&node->op, i);
      if (name) return name;
    }
  }
  return "buffer";
}

void node_describe_storage(Node *node, const Storage *storage, Text *text) {
  if (storage->name) text_put(text, storage->name);
  else text_put(text, storage_is_temporary(storage) ? "temporary" : storage_alias(node, storage));
}
