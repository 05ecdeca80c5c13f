#include "core/graph/params.h"

#include "base/suggest.h"
#include "core/graph/temporary.h"

Status params_add(Graph *graph, Expr *origin, const Value *value) {
  TRY(VECTOR_RESERVE(graph->params, graph->params.count + 1));
  Param *param = mem_alloc(sizeof *param);
  if (!param || map_set(&graph->by_name, origin->key, param) != OK) {
    mem_free(param);
    return FAILED;
  }
  value_copy(value, &param->value);
  param->origin = origin;
  param->index = graph->params.count;
  refs_add(&origin->refs);
  return VECTOR_PUSH(graph->params, param);
}

static void free_param(Param *param) {
  ASSERT(!param->first);
  value_clear(&param->value);
  storage_release(param->absent);
  expr_release(param->origin);
  mem_free(param);
}

static bool same_start(const Expr *a, const Expr *b) {
  if (!a->layout != !b->layout) return false;
  if (a->layout)
    return a->storage_id == b->storage_id && a->offset == b->offset &&
           layout_equal(a->layout, b->layout);
  Value x = value_number(a->number), y = value_number(b->number);
  bool integer_and_float = x.number.kind != y.number.kind && x.number.kind <= NUMBER_FLOAT &&
                           y.number.kind <= NUMBER_FLOAT;
  return integer_and_float ? number_real(x.number) == number_real(y.number) : value_equal(&x, &y);
}

static Status declare(Graph *graph, Expr *expr, const Value *user) {
  if (expr->left) TRY(declare(graph, expr->left, user));
  if (expr->right) TRY(declare(graph, expr->right, user));
  if (expr->kind != EXPR_PARAM) return OK;
  Value first = param_first_value(expr, user);
  const Param *param = map_get(&graph->by_name, expr->key);
  if (param && (same_start(param->origin, expr) || value_equal(&param->value, &first))) return OK;
  if (param)
    return fail("param '%s' is already in this graph with another first value: one name is one "
                "param",
                expr->name);
  if (graph->owner) return fail("a nested graph cannot gain a param such as '%s'", expr->name);
  return params_add(graph, expr, &first);
}

Status params_declare(Graph *graph, const Value *value) {
  return value->expr ? declare(graph, value->expr, value) : OK;
}

bool params_include(const Graph *graph, const Expr *expr) {
  if (!expr) return false;
  if (expr->kind == EXPR_PARAM) return map_get(&graph->by_name, expr->key) != NULL;
  return params_include(graph, expr->left) || params_include(graph, expr->right);
}

void params_truncate(Graph *graph, size_t count) {
  while (graph->params.count > count && !graph->params.at[graph->params.count - 1]->first) {
    Param *param = graph->params.at[--graph->params.count];
    map_remove(&graph->by_name, param->origin->key);
    free_param(param);
  }
}

Status params_copy(const Graph *from, Graph *to) {
  for (size_t i = 0; i < from->params.count; i++)
    TRY(params_add(to, from->params.at[i]->origin, &from->params.at[i]->value));
  return OK;
}

void params_free(Graph *graph) {
  for (size_t i = 0; i < graph->params.count; i++) free_param(graph->params.at[i]);
  mem_free(graph->params.at);
  map_free(&graph->by_name);
}

Status params_find(const Graph *graph, const char *name, Param **out) {
  if ((*out = map_get(&graph->by_name, key_of_string(name)))) return OK;
  Suggestion nearest = {.word = name};
  for (size_t i = 0; i < graph->params.count; i++)
    suggest_offer(&nearest, graph->params.at[i]->origin->name);
  return fail_unknown(&nearest, "param");
}

static Status subscribe(Node *node, const Op *op, size_t i, const Expr *expr, ParamUse **list) {
  if (expr->left) TRY(subscribe(node, op, i, expr->left, list));
  if (expr->right) TRY(subscribe(node, op, i, expr->right, list));
  Param *param = expr->kind == EXPR_PARAM ? map_get(&node->graph->by_name, expr->key) : NULL;
  if (!param || (*list && (*list)->param == param && (*list)->value == i)) return OK;
  ParamUse *use = mem_alloc(sizeof *use);
  if (!use) return FAILED;
  *use = (ParamUse){node, param, param->last, NULL, *list, i, op_spot(op, i)};
  *(param->last ? &param->last->next : &param->first) = use;
  *list = param->last = use;
  return OK;
}

Status params_subscribe(Node *node, const Op *op, ParamUse **list) {
  for (size_t i = 0; i < op->count; i++)
    if (op->values[i].expr) TRY(subscribe(node, op, i, op->values[i].expr, list));
  return OK;
}

void params_unsubscribe(ParamUse *list) {
  for (ParamUse *sibling; list; list = sibling) {
    sibling = list->sibling;
    *(list->previous ? &list->previous->next : &list->param->first) = list->next;
    *(list->next ? &list->next->previous : &list->param->last) = list->previous;
    mem_free(list);
  }
}

Status param_accepts(const Param *param, const Value *value) {
  const char *name = param->origin->name;
  const Value *now = &param->value;
  if (now->kind == VALUE_NUMBER)
    return value->kind == VALUE_NUMBER
               ? OK
               : fail("param '%s' takes a number, got %s", name, value_text(value).text);
  const Layout *wanted = now->buffer.layout,
               *given = value->kind == VALUE_BUFFER ? value->buffer.layout : NULL;
  if (given && given->dtype == wanted->dtype &&
      layout_has_shape(given, wanted->rank, wanted->shape) && !layout_equal(given, wanted))
    return fail("param '%s' takes a buffer with the strides of its first value, %s, got %s%s", name,
                shape_text("", wanted->rank, wanted->strides).text,
                shape_text("", given->rank, given->strides).text,
                wanted->contiguous ? ": use b:contiguous()" : "");
  if (!given || !layout_equal(given, wanted))
    return fail("param '%s' takes a buffer of the same dtype and shape, %s, got %s", name,
                layout_text(now->buffer.layout).text, value_text(value).text);
  const Device *device = buffer_device(&now->buffer), *other = buffer_device(&value->buffer);
  if (device == other) return OK;
  return fail("param '%s' takes a buffer on device %s, got one on %s", name, device->name,
              other->name);
}

/* Returns the value that it had, which is now the caller's. */
static inline Value exchange(Param *param, const Value *value) {
  Value old = param->value;
  if (value->kind == VALUE_BUFFER) buffer_retain(&value->buffer);
  param->value = *value;
  param->value.ref = 0;
  param->value.expr = NULL;
  return old;
}

/* The rest of the node has been checked, so a number with a spot need only fit there. If this
   answers false, preparing the node settles the matter, and words any refusal. */
static inline bool refresh_spot(const ParamUse *use) {
  Node *node = use->node;
  Context *context = node->graph->context;
  if (use->spot.dtype == DT_NONE || use->checked != context->epoch + 1 ||
      device_lost(node->op.device))
    return false;
  Value *value = &node->op.values[use->value];
  if (value->expr == use->param->origin) value->number = use->param->value.number;
  else if (value_refresh(value, &node->graph->by_name) != OK) return false;
  char bytes[LARGEST_ELEMENT];
  if (number_store(value->number, use->spot.dtype, bytes) != OK) return false;
  context->task->node = 0; /* which may have the old number */
  node_touch_spots(node);
  return true;
}

__attribute__((always_inline)) static inline Status refresh_users(const Param *param,
                                                                  uint64_t round, bool check) {
  FOR_PARAM_USES(use, param) {
    if (use->node->visited == round || refresh_spot(use)) continue;
    if (node_visit(use->node, round)) TRY(node_refresh(use->node, check));
  }
  return OK;
}

/* A nested graph's params take the values of its node. All change before any user looks. */
static Status pass_inward(Node *node, bool check) {
  Param **params = node->inner->params.at;
  for (size_t i = 0; i < node->op.count; i++) {
    params[i]->changed = !value_equal(&params[i]->value, &node->op.values[i]);
    Value old = exchange(params[i], &node->op.values[i]);
    value_clear(&old);
  }
  uint64_t round = context_id(node->graph->context);
  for (size_t i = 0; i < node->op.count; i++)
    if (params[i]->changed) TRY(refresh_users(params[i], round, check));
  return OK;
}

static Status refresh_values(Node *node, bool check) {
  for (ParamUse *use = node->param_uses; use; use = use->sibling) use->checked = 0;
  for (size_t i = 0; i < node->op.count; i++)
    if (node->op.values[i].expr) TRY(value_refresh(&node->op.values[i], &node->graph->by_name));
  Context *context = node->graph->context;
  Task *task = task_begin(context);
  if (!check) return OK;
  TRY(node->op.type->prepare(&node->op, task));
  task->node = node->id;
  task->epoch = context->epoch;
  for (ParamUse *use = node->param_uses; use; use = use->sibling) use->checked = context->epoch + 1;
  return OK;
}

Status node_refresh(Node *node, bool check) {
  node_touch(node);
  Status status = refresh_values(node, check);
  if (status != OK) return node_error(status, node);
  return node->inner ? pass_inward(node, check) : OK;
}

__attribute__((cold)) static void take_back(Graph *graph, Assignment *first, Assignment *end) {
  for (Assignment *a = first; a < end; a++) {
    Value refused = exchange(a->param, &a->old);
    value_clear(&refused);
  }
  uint64_t round = context_id(graph->context);
  for (Assignment *a = first; a < end; a++) refresh_users(a->param, round, false);
}

Status params_assign(Graph *graph, Assignment *assignments, size_t count) {
  Assignment *end = assignments + count;
  for (Assignment *a = assignments; a < end; a++) {
    if (a->value.kind == VALUE_NUMBER && a->param->value.kind == VALUE_NUMBER) continue;
    TRY(param_accepts(a->param, &a->value));
    if (value_is_temporary(&a->value))
      return storage_refuse_temporary(a->value.buffer.storage, "cannot be the value of a param");
  }
  for (Assignment *a = assignments; a < end; a++) {
    a->param->changed = !value_equal(&a->param->value, &a->value);
    a->old = exchange(a->param, &a->value);
  }
  Status status = OK;
  uint64_t round = context_id(graph->context);
  for (Assignment *a = assignments; a < end && status == OK; a++) {
    if (a->param->changed) status = refresh_users(a->param, round, true);
    if (status != OK) status = error_within(status, "param '%s'", a->param->origin->name);
  }
  if (status != OK) take_back(graph, assignments, end);
  for (Assignment *a = assignments; a < end; a++)
    if (a->old.kind == VALUE_BUFFER) value_clear(&a->old);
  return status;
}

Status params_borrow(Graph *graph, const Value *value, const char *source) {
  TRY(params_declare(graph, value));
  Param *param = map_get(&graph->by_name, value->expr->key);
  param->borrowed = graph->borrows = true;
  if (value->kind != VALUE_BUFFER || param->absent) return OK;
  TRY(storage_wrap(buffer_device(&value->buffer), NULL, 0, NULL, NULL, &param->absent));
  param->absent->made_in = IN_NO_BODY;
  param->absent->made_at = source;
  return OK;
}

/* The address becomes the offset, so that each view stays as aligned as it was. */
void params_give_back(Graph *graph) {
  Param **params = graph->params.at;
  for (size_t i = 0; i < graph->params.count; i++) {
    if (!params[i]->absent) continue;
    const Buffer *lent = &params[i]->value.buffer;
    Value absent =
        value_buffer((Buffer){params[i]->absent, (uintptr_t)buffer_address(lent), lent->layout});
    Value old = exchange(params[i], &absent);
    value_clear(&old);
  }
  uint64_t round = context_id(graph->context);
  for (size_t i = 0; i < graph->params.count; i++)
    if (params[i]->absent) refresh_users(params[i], round, false);
}

bool params_have_borrowed(const Graph *graph, const Buffer *buffer) {
  for (size_t i = 0; graph->borrows && i < graph->params.count; i++) {
    const Param *param = graph->params.at[i];
    if (param->absent && buffers_overlap(&param->value.buffer, buffer)) return true;
  }
  return false;
}

Status params_inherit(Graph *graph, const Map *outer) {
  for (size_t i = 0; i < graph->params.count; i++) {
    Assignment assignment = {graph->params.at[i], graph->params.at[i]->value};
    assignment.value.expr = assignment.param->origin;
    TRY(value_resolve(&assignment.value, outer, &assignment.value));
    TRY(params_assign(graph, &assignment, 1));
  }
  return OK;
}
