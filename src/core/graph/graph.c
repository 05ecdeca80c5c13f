#include "core/graph/graph.h"

#include <stdio.h>

#include "compile/store.h"
#include "core/graph/params.h"
#include "core/map/fusion.h"

Status graph_new(Context *context, Graph **out) {
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  (*out)->context = context;
  (*out)->lineage = context_id(context);
  return OK;
}

Graph *graph_root(Graph *graph) {
  while (graph->owner) graph = graph->owner->graph;
  return graph;
}

bool graph_is_unoptimized(const Graph *graph) {
  while (!graph->no_optimize && graph->owner) graph = graph->owner->graph;
  return graph->no_optimize || graph->generality == KERNELS_GENERAL;
}

Status graph_name_buffer(Graph *graph, const char *name, const Buffer *buffer) {
  TRY(VECTOR_RESERVE(graph->buffers, graph->buffers.count + 1));
  NamedBuffer named = {mem_string(name), *buffer};
  if (!named.name) return FAILED;
  buffer_retain(buffer);
  return VECTOR_PUSH(graph->buffers, named);
}

const Buffer *graph_named_buffer(const Graph *graph, const char *name) {
  for (size_t i = 0; i < graph->buffers.count; i++)
    if (strcmp(graph->buffers.at[i].name, name) == 0) return &graph->buffers.at[i].buffer;
  return NULL;
}

void graph_forget_plan(Graph *graph, const char *reason) {
  Graph *root = graph_root(graph);
  if (root->instantiations && !root->next_rebuild.text[0])
    snprintf(root->next_rebuild.text, sizeof root->next_rebuild.text, "%s", reason);
  for (; root->dirty; root->dirty = root->dirty->next_dirty) root->dirty->dirty = false;
  if (root->plan) root->free_plan(root->plan);
  root->plan = NULL;
  if (root->restore_points.count) map_free(&root->restore_points);
  root->restore_points_known = false;
  root->edits++;
  root->edges_known = false;
}

void node_touch_spots(Node *node) {
  Graph *root = graph_root(node->graph);
  root->edits++;
  root->edges_known = false;
  if (!root->plan || node->dirty) return;
  node->dirty = node->only_spots = true;
  node->next_dirty = root->dirty;
  root->dirty = node;
}

void node_touch(Node *node) {
  node_touch_spots(node);
  node->only_spots = false;
}

static Node *first_in(const Node *parent, const Body *from) {
  for (; from < parent->bodies + parent->body_count; from++)
    if (from->first) return from->first;
  return NULL;
}

Node *node_walk(const Node *node, const Node *top) {
  Node *next = node->body_count ? first_in(node, node->bodies) : NULL;
  for (; !next && node && node != top; node = node->parent) {
    next = node->next;
    if (!next && node->parent) next = first_in(node->parent, node->body + 1);
  }
  return next;
}

const char *node_name(const Node *node) {
  return node->origin.name ? node->origin.name : op_name(&node->op);
}

int node_depth(const Node *node) {
  int depth = 0;
  for (; node; node = node->parent) depth += node->body_count > 0;
  return depth;
}

Node *node_needing_host(Node *conditional) {
  FOR_SUBTREE(part, conditional) {
    if (op_needs_host(&part->op, conditional->op.device)) return part;
  }
  return NULL;
}

Status node_error(Status status, const Node *node) {
  return error_within(status, "node '%s' from %s", node_name(node), node->origin.source);
}

static void free_body(Body *body);

static void release_kept_temporaries(Graph *graph) {
  for (size_t i = 0; i < graph->kept_temporaries.capacity; i++)
    storage_release(graph->kept_temporaries.slots[i].value);
  map_free(&graph->kept_temporaries);
}

static void free_graph(Graph *graph) {
  release_kept_temporaries(graph);
  free_body(&graph->body);
  params_free(graph);
  for (size_t i = 0; i < graph->buffers.count; i++) {
    mem_free(graph->buffers.at[i].name);
    buffer_clear(&graph->buffers.at[i].buffer);
  }
  mem_free(graph->buffers.at);
  store_release(graph->store);
  mem_free(graph->name);
  mem_free(graph->edges.at);
  map_free(&graph->restore_points);
  mem_free(graph);
}

static void free_node(Node *node) {
  if (node->inner) {
    free_graph(node->inner);
  } else {
    for (uint32_t i = 0; i < node->body_count; i++) free_body(&node->bodies[i]);
    mem_free(node->bodies);
  }
  params_unsubscribe(node->param_uses);
  op_clear(&node->op);
  mem_free(node->after.at);
  mem_free(node->followers.at);
  mem_free(node->origin.name);
  mem_free(node);
}

static void free_body(Body *body) {
  for (Node *node = body->first, *next; node; node = next) {
    next = node->next;
    free_node(node);
  }
}

void graph_free(Graph *graph) {
  if (!graph) return;
  ASSERT(!graph->owner && !graph->recording);
  if (graph->plan) graph->free_plan(graph->plan);
  free_graph(graph);
}

Status node_append(Graph *graph, Node *parent, Body *body, const Op *op, const char *source,
                   Node **out) {
  Graph *root = graph_root(graph);
  if (root->size >= NODE_LIMIT) return fail("a graph has at most %d nodes", NODE_LIMIT);
  Node *node = mem_alloc(sizeof *node + op->count * sizeof(Value));
  if (!node) return FAILED;
  node->graph = graph;
  node->parent = parent;
  node->body = body;
  node->previous = body->last;
  node->origin.source = source;
  if (op_copy(op, node->room, &node->op) != OK ||
      params_subscribe(node, &node->op, &node->param_uses) != OK) {
    free_node(node);
    return FAILED;
  }
  node->id = context_id(graph->context);
  node->op.recorded = true;
  node->op.origin = &node->origin;
  *(body->last ? &body->last->next : &body->first) = node;
  body->last = node;
  root->has_restore_points |= op->type->form == FORM_RESTORE;
  root->precompiled = false;
  root->size++;
  root->version++;
  graph_forget_plan(root, "a node was added");
  *out = node;
  return OK;
}

Status node_add_bodies(Node *node, uint32_t count) {
  if (!(node->bodies = mem_array(count, sizeof(Body)))) return FAILED;
  node->body_count = count;
  return OK;
}

Status node_follow(Node *node, Node *earlier) {
  ASSERT(node->body == earlier->body && node != earlier);
  TRY(VECTOR_RESERVE(node->after, node->after.count + 1));
  TRY(VECTOR_PUSH(earlier->followers, node));
  return VECTOR_PUSH(node->after, earlier);
}

static void take_out(Nodes *nodes, const Node *node) {
  size_t i = nodes->count - 1;
  while (nodes->at[i] != node) i--;
  nodes->at[i] = nodes->at[--nodes->count];
}

void node_delete(Node *node) {
  Graph *root = graph_root(node->graph);
  graph_forget_plan(root, "a node was removed");
  release_kept_temporaries(root);
  root->precompiled = false;
  root->version++;
  FOR_SUBTREE(part, node) root->size--;
  for (size_t i = 0; i < node->followers.count; i++) take_out(&node->followers.at[i]->after, node);
  for (size_t i = 0; i < node->after.count; i++) take_out(&node->after.at[i]->followers, node);
  *(node->previous ? &node->previous->next : &node->body->first) = node->next;
  *(node->next ? &node->next->previous : &node->body->last) = node->previous;
  free_node(node);
}

static Status copy_body(const Body *from, Graph *graph, Node *parent, Body *to);

static Status copy_node(Node *from, Graph *graph, Node *parent, Body *body, Map *twins) {
  Node *node;
  TRY(node_append(graph, parent, body, &from->op, from->origin.source, &node));
  node->disabled = from->disabled;
  node->times = from->times;
  if (from->origin.name && !(node->origin.name = mem_string(from->origin.name))) return FAILED;
  if (from->followers.count) TRY(map_set(twins, from->id, node));
  for (size_t i = 0; i < from->after.count; i++)
    TRY(node_follow(node, map_get(twins, from->after.at[i]->id)));
  if (from->inner) return node_nest(node, from->inner);
  if (from->body_count) TRY(node_add_bodies(node, from->body_count));
  for (uint32_t i = 0; i < from->body_count; i++)
    TRY(copy_body(&from->bodies[i], graph, node, &node->bodies[i]));
  return OK;
}

static Status copy_body(const Body *from, Graph *graph, Node *parent, Body *to) {
  Map twins = {0};
  Status status = OK;
  for (Node *node = from->first; node && status == OK; node = node->next)
    status = copy_node(node, graph, parent, to, &twins);
  map_free(&twins);
  return status;
}

static Status copy_into(Graph *from, Graph *to) {
  if (from->name && !(to->name = mem_string(from->name))) return FAILED;
  to->no_optimize = from->no_optimize;
  to->lineage = from->lineage;
  if ((to->store = from->store)) refs_add(&to->store->refs);
  TRY(params_copy(from, to));
  return copy_body(&from->body, to, to->owner, &to->body);
}

Status node_nest(Node *node, Graph *graph) {
  TRY(graph_new(graph->context, &node->inner));
  node->inner->owner = node;
  node->op.data = node->inner;
  node->bodies = &node->inner->body;
  node->body_count = 1;
  return copy_into(graph, node->inner);
}

Status graph_copy(Graph *graph, Graph **out) {
  Graph *copy;
  TRY(graph_new(graph->context, &copy));
  Status status = copy_into(graph, copy);
  copy->precompiled = graph->precompiled;
  for (size_t i = 0; status == OK && i < graph->buffers.count; i++)
    status = graph_name_buffer(copy, graph->buffers.at[i].name, &graph->buffers.at[i].buffer);
  if (status == OK) *out = copy;
  else graph_free(copy);
  return status;
}
