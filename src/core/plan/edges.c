/* The pass that gives the exec nodes their edges: the hazards within each block, less those that
   others imply. A conditional answers for all the uses in its bodies. */
#include "core/plan/lower.h"

/* No GPU runs more kernels at once, and the driver's time is quadratic in a graph's width. So an
   item that would open one more branch waits for the item that opened the oldest. */
enum { WIDTH_LIMIT = 128 };

typedef struct Branches {
  int32_t opened_by[WIDTH_LIMIT]; /* a ring of items */
  size_t count;
} Branches;

/* Returns the item to wait for, or NOWHERE. */
static int32_t open_branch(Branches *branches, int32_t item) {
  int32_t *oldest = &branches->opened_by[branches->count % WIDTH_LIMIT];
  int32_t wait_for = branches->count++ >= WIDTH_LIMIT ? *oldest : NOWHERE;
  *oldest = item;
  return wait_for;
}

static Status add_edge(Plan *plan, const Item *from, const Item *to) {
  ASSERT(from < to);
  const Stage *stage = plan->stages.at[plan->slots.at[from->index].stage];
  plan->pending.nodes.at[to->index].after_count++;
  return VECTOR_PUSH(plan->pending.after, (int32_t)(from->index - stage->first_slot));
}

static Status find_in_block(const Lowering *lowering, const Block *block, Hazards *hazards) {
  Plan *plan = lowering->plan;
  const Item *items = block->items.at;
  Branches branches = {0};
  hazards_reset(hazards);
  for (int32_t i = 0; (size_t)i < block->items.count; i++) {
    const Item *item = &items[i];
    for (size_t use = plan->slots.at[item->index].first_use; use < item->end_use; use++)
      hazards_access(hazards, &plan->uses.at[use].range, 0);
    item_add_order(lowering, item, hazards);
    const Hazard *edges;
    size_t count;
    TRY(hazards_next(hazards, true, &edges, &count));
    int32_t narrowing = hazards_widened(hazards) ? open_branch(&branches, i) : NOWHERE;
    while (count-- > 0) {
      if (edges[count].from == narrowing) narrowing = NOWHERE;
      if (!edges[count].implied) TRY(add_edge(plan, &items[edges[count].from], item));
    }
    if (narrowing != NOWHERE) TRY(add_edge(plan, &items[narrowing], item));
  }
  return OK;
}

/* The edges have stopped moving, so the exec nodes can point at them, in the order of finding. */
static void point_at_edges(const Lowering *lowering) {
  ExecNodes *pending = &lowering->plan->pending;
  size_t next = 0;
  for (size_t b = 0; b < lowering->blocks.count; b++) {
    const Items *items = &lowering->blocks.at[b]->items;
    for (size_t i = 0; i < items->count; i++) {
      ExecNode *node = &pending->nodes.at[items->at[i].index];
      if (node->after_count) node->after = pending->after.at + next;
      next += node->after_count;
    }
  }
  ASSERT(next == pending->after.count);
}

Status pass_find_edges(Lowering *lowering) {
  Hazards hazards = {0};
  Status status = OK;
  for (size_t i = 0; i < lowering->blocks.count && status == OK; i++)
    status = find_in_block(lowering, lowering->blocks.at[i], &hazards);
  hazards_free(&hazards);
  if (status == OK) point_at_edges(lowering);
  return status;
}
