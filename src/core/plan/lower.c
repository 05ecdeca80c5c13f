#include "core/plan/lower.h"

#include <string.h>

#include "core/graph/restore.h"

static const struct {
  const char *name;
  Status (*run)(Lowering *lowering);
} passes[] = {
    {"inline", pass_inline},
    {"fuse", pass_fuse},
    {"stages", pass_split_stages},
    {"conditionals", pass_decide_conditionals},
    {"cuda_races", pass_avoid_cuda_races},
    {"emit", pass_emit},
    {"edges", pass_find_edges},
    {"pdl", pass_mark_pdl},
};

/* Runs the first `count` passes. The caller frees the lowering and its plan, even after a failure.
 */
static Status run_passes(Lowering *lowering, Graph *graph, size_t count) {
  ASSERT(!graph->owner && !graph->plan && !graph->dirty);
  Plan *plan = lowering->plan = mem_alloc(sizeof *plan);
  if (!plan) return FAILED;
  plan->graph = graph;
  plan->id = context_id(graph->context);
  for (size_t i = 0; i < count; i++) TRY(passes[i].run(lowering));
  plan->epoch = graph->context->epoch;
  return OK;
}

static void lowering_free(Lowering *lowering) {
  for (size_t i = 0; i < lowering->blocks.count; i++) {
    mem_free(lowering->blocks.at[i]->items.at);
    mem_free(lowering->blocks.at[i]);
  }
  for (size_t i = 0; i < lowering->scratch.count; i++) storage_release(lowering->scratch.at[i]);
  mem_free(lowering->blocks.at);
  mem_free(lowering->constraints.at);
  mem_free(lowering->scratch.at);
  map_free(&lowering->restored);
}

Status graph_lower(Graph *graph, Plan **out) {
  Lowering lowering = {0};
  Status status = run_passes(&lowering, graph, COUNT_OF(passes));
  lowering_free(&lowering);
  if (status == OK) *out = lowering.plan;
  else plan_free(lowering.plan);
  return status;
}

Status graph_list_lowered(Graph *graph, const char *last_pass, Text *text) {
  size_t last = 0;
  while (last < COUNT_OF(passes) && strcmp(passes[last].name, last_pass) != 0) last++;
  if (last == COUNT_OF(passes)) return fail("there is no pass '%s'", last_pass);
  /* Lowering rewrites the links from nodes to slots. */
  graph_forget_plan(graph, "a pass was listed");
  Lowering lowering = {0};
  Status status = run_passes(&lowering, graph, last + 1);
  if (status == OK) lowering_list(&lowering, text);
  lowering_free(&lowering);
  plan_free(lowering.plan);
  return status;
}

Status lowering_add_block(Lowering *lowering, Node *conditional, Block **out) {
  TRY(VECTOR_RESERVE(lowering->blocks, lowering->blocks.count + 1));
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  (*out)->conditional = conditional;
  (*out)->device = conditional ? conditional->op.device : NULL;
  lowering->blocks.at[lowering->blocks.count++] = *out;
  return OK;
}

Status item_constrain(Lowering *lowering, Item *item, Range range) {
  TRY(VECTOR_PUSH(lowering->constraints, (Constraint){range, item->constraints}));
  item->constraints = (int32_t)lowering->constraints.count - 1;
  return OK;
}

Storage *item_restored(const Lowering *lowering, const Item *item) {
  return map_get(&lowering->restored, restore_storage_id(&item->slot.node->op));
}

Status item_prepare(const Lowering *lowering, Item *item, Task **task) {
  Slot *slot = &item->slot;
  Context *context = lowering->plan->graph->context;
  if (slot->role != ROLE_CONDITIONAL && slot->role != ROLE_RESTORE)
    return slot_prepare(slot, context, task);
  *task = task_begin(context);
  if (slot->role == ROLE_RESTORE) {
    slot->disabled = !node_runs(slot->node);
    return restore_prepare(&slot->node->op, item_restored(lowering, item), *task);
  }
  (*task)->work.kind = slot->kind;
  (*task)->work.bodies = item->body_count;
  return OK;
}

void item_add_order(const Lowering *lowering, const Item *item, Hazards *hazards) {
  for (int32_t i = item->constraints; i != NOWHERE; i = lowering->constraints.at[i].next)
    hazards_access(hazards, &lowering->constraints.at[i].range, 0);
  if (item->slot.role == ROLE_CONDITIONAL) hazards_after(hazards, (int32_t)item->decider);
  if (item->after_all) hazards_after_all(hazards);
}
