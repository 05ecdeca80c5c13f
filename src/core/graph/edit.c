#include "core/graph/edit.h"

#include "core/graph/params.h"
#include "core/graph/temporary.h"

Status edit_check_param(const Scope *scope, const Graph *follower, const Value *value) {
  if (!value->expr || !scope->recording || scope->recording->graph == follower) return OK;
  if (follower && !params_include(scope->recording->graph, value->expr)) return OK;
  return fail("an edit cannot use a param of the graph that is being recorded, since it would not "
              "follow that: pass it to the nested replay, as in g:replay {a = param}");
}

static bool has_expr(const Op *op, const Expr *expr) {
  for (size_t i = 0; i < op->count; i++)
    if (op->values[i].expr == expr) return true;
  return false;
}

static DType dtype_at(const Op *op, size_t i) {
  return op->values[i].kind == VALUE_BUFFER ? op->values[i].buffer.layout->dtype : DT_NONE;
}

/* Whether a formula sees the same types in both. */
static bool same_types(const Op *a, const Op *b) {
  for (size_t i = 0; a->count == b->count && i < a->count; i++)
    if (a->values[i].kind != b->values[i].kind || dtype_at(a, i) != dtype_at(b, i) ||
        (a->values[i].kind == VALUE_NUMBER &&
         value_first_kind(&a->values[i]) != value_first_kind(&b->values[i])))
      return false;
  return a->count == b->count;
}

static Status admit(const Scope *scope, Node *node, Op *op, ParamUse **list) {
  for (size_t i = 0; i < op->count; i++) {
    Value *value = &op->values[i];
    if (!value->expr || has_expr(&node->op, value->expr)) continue;
    TRY(edit_check_param(scope, node->graph, value));
    TRY(params_declare(node->graph, value));
    TRY(value_refresh(value, &node->graph->by_name));
  }
  op->compiles = op->compiles && same_types(&node->op, op);
  if (op->type->check_edit) TRY(op->type->check_edit(&node->op, op));
  bool moved;
  TRY(temporaries_check_edit(node, op, &moved));
  if (moved) graph_forget_plan(node->graph, "an edit replaced a temporary");
  TRY(op_place(op));
  if (op->device != node->op.device && !op->type->spans_devices)
    return fail("it runs on device %s, and cannot move to %s", node->op.device->name,
                op->device->name);
  if (node->parent && op_needs_host(op, op->device) != op_needs_host(&node->op, op->device))
    graph_forget_plan(node->graph, "an edit changed which devices a body uses");
  return params_subscribe(node, op, list);
}

static void swap(Op *a, Op *b) {
  Op held = *a;
  *a = *b;
  *b = held;
}

Status node_replace(const Scope *scope, Node *node, const Op *op) {
  ASSERT(op->type == node->op.type);
  size_t params = node->graph->params.count;
  Op other;
  TRY(op_copy(op, NULL, &other));
  ParamUse *others = NULL;
  Status status = node_error(admit(scope, node, &other, &others), node);
  if (status == OK) {
    swap(&node->op, &other);
    status = node_refresh(node, true);
    if (status != OK) {
      swap(&node->op, &other);
      node_refresh(node, false);
    }
  }
  params_unsubscribe(status == OK ? node->param_uses : others);
  if (status == OK) node->param_uses = others;
  op_clear(&other);
  if (status != OK) params_truncate(node->graph, params);
  return status;
}

static Status replace_launcher(const Scope *scope, Node *node, const ConfiguredKernel *configured) {
  Op op = node->op;
  size_t arguments = op.count - config_extras(&op_launcher(&op)->config); /* with their parts */
  op.count = arguments + configured->extras.count;
  op.data = configured->launcher;
  if (!(op.values = mem_array(op.count, sizeof(Value)))) return FAILED;
  for (size_t i = 0; i < op.count; i++)
    op.values[i] = i < arguments ? node->op.values[i] : configured->extras.at[i - arguments];
  Status status = node_replace(scope, node, &op);
  mem_free(op.values);
  return status;
}

Status node_relaunch(const Scope *scope, Node *node, Kernel *kernel, const LaunchOptions *options) {
  Kernel *present = op_launcher(&node->op)->kernel;
  size_t arguments = present->signature->parameters.count;
  if (kernel && kernel->signature->parameters.count != arguments)
    return fail("kernel '%s' has another signature: it takes %zu arguments, and the node has %zu",
                kernel->signature->name, kernel->signature->parameters.count, arguments);
  for (size_t i = 0; kernel && i < arguments; i++)
    if (node->op.values[i].kind == VALUE_TABLE &&
        !members_match(&present->signature->parameters.at[i], &kernel->signature->parameters.at[i]))
      return parameter_error(fail("it has other fields than the node's table"), kernel->signature,
                             i);
  ConfiguredKernel configured = {0};
  Status status = kernel_configure(kernel ? kernel : present, options, &node->op, &configured);
  if (status == OK) status = replace_launcher(scope, node, &configured);
  configured_kernel_clear(&configured);
  return status;
}

void node_enable(Node *node, bool enabled) {
  if (node->disabled != enabled) return;
  node->disabled = !enabled;
  node_touch(node);
  if (node->op.defines)
    graph_forget_plan(node->graph, "a node that makes a temporary was switched on or off");
  if (!node->inner) return;
  FOR_SUBTREE(part, node) node_touch(part);
}

/* The node itself, or the one that holds it in `body`. */
static Node *ancestor_in(Node *node, const Body *body) {
  while (node && node->body != body) node = node->parent;
  return node;
}

/* Edges join nodes of one body, so an edge into or out of a body binds the node that holds it. */
Status node_after(Node *node, Node *earlier) {
  if (graph_root(node->graph) != graph_root(earlier->graph))
    return fail("the nodes belong to different graphs");
  while (!ancestor_in(earlier, node->body)) node = node->parent;
  earlier = ancestor_in(earlier, node->body);
  if (earlier->id >= node->id)
    return fail("an edge must come from an earlier node, and '%s' is not before '%s'",
                node_name(earlier), node_name(node));
  for (size_t i = 0; i < node->after.count && i < earlier->followers.count; i++)
    if (node->after.at[i] == earlier || earlier->followers.at[i] == node) return OK;
  TRY(node_follow(node, earlier));
  graph_root(node->graph)->precompiled = false;
  graph_forget_plan(node->graph, "an edge was added");
  return OK;
}

Status node_check_removal(Node *node) {
  const Graph *root = graph_root(node->graph);
  if (!root->recording && !root->replaying) return temporaries_check_removal(node);
  return fail("a node cannot be removed while its graph is being %s",
              root->recording ? "recorded" : "replayed");
}
