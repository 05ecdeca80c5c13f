#include "core/plan/lower.h"

#include <string.h>

#include "core/plan/pieces.h"

static const struct {
  const char *name;
  Status (*run)(Lowering *lowering);
} passes[] = {
    {"inline", pass_inline},
    {"prune", pass_prune},
    {"sink", pass_sink},
    {"fuse", pass_fuse},
    {"temporaries", pass_place_temporaries},
    {"stages", pass_split_stages},
    {"conditionals", pass_decide_conditionals},
    {"cuda_races", pass_avoid_cuda_races},
    {"hasten", pass_hasten},
    {"emit", pass_emit},
    {"edges", pass_find_edges},
    {"pdl", pass_mark_pdl},
    {"merge", pass_merge},
};

/* Runs the first `count` passes. The caller frees the lowering and its plan, even after a
   failure. */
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
  for (size_t i = 0; status == OK && i < lowering.plan->stages.count; i++) {
    const Stage *stage = lowering.plan->stages.at[i];
    if (stage->slot_count)
      status =
          cut_into_pieces(lowering.plan->pending.nodes.at + stage->first_slot, stage->slot_count);
  }
  if (status == OK) lowering_list(&lowering, text);
  lowering_free(&lowering);
  plan_free(lowering.plan);
  return status;
}
