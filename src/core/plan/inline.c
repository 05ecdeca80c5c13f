/* The first pass: one item for each time that a node runs, in program order.

   Nested graphs disappear here. Their nodes go straight into the block around them, as many times
   as they repeat, so they get edges to their neighbours like any others. Restore points that have
   nothing to restore disappear too. A conditional stays one item, with a block for each body,
   and what is in those settles whether a device or the host drives it. */
#include "core/graph/restore.h"
#include "core/map/fusion.h"
#include "core/plan/group.h"

typedef struct Inliner {
  Lowering *lowering;
  size_t items, repeats; /* so far, in all blocks */
  size_t unfusable;      /* items that are sure to need a slot of their own */
  uint32_t runs, run;    /* how many runs of bodies have begun, and the one under way */
  Map temporaries;       /* 1 + the number of the latest for each stand-in, by its id */
} Inliner;

static Status inline_body(Inliner *inliner, Block *block, const Body *body);

/* An edge from node:after becomes a hazard on a made-up storage, the earlier node's id. Each item
   of that node writes one byte there, at its own number, and each item of the later node reads all
   of those from the latest run. Items of a nested graph do the same for the nodes that nest
   them. */
static Status constrain_placed_edges(Inliner *inliner, Item *item) {
  Lowering *lowering = inliner->lowering;
  size_t number = inliner->items;
  for (const Node *node = item->slot.node; node;
       node = node->parent && node->parent->inner ? node->parent : NULL) {
    if (node->followers.count)
      TRY(item_constrain(lowering, item, (Range){node->id, number, number + 1, true}));
    for (size_t i = 0; i < node->after.count; i++) {
      const Node *earlier = node->after.at[i];
      TRY(item_constrain(lowering, item, (Range){earlier->id, (size_t)earlier->position, number}));
    }
  }
  return OK;
}

static Status bind_value(Inliner *inliner, const Node *node, size_t i) {
  Plan *plan = inliner->lowering->plan;
  if (!value_is_temporary(&node->op.values[i])) return VECTOR_PUSH(plan->bindings, NOWHERE);
  const Storage *stand_in = node->op.values[i].buffer.storage;
  if (node->op.defines == i + 1) {
    TRY(VECTOR_PUSH(plan->temporaries, (Temporary){stand_in, node}));
    TRY(map_set(&inliner->temporaries, stand_in->id,
                (void *)plan->temporaries.count)); /* NOLINT(*-int-to-ptr) */
  }
  uintptr_t latest = (uintptr_t)map_get(&inliner->temporaries, stand_in->id);
  if (!latest) return node_error(storage_refuse_temporary(stand_in, "has no value here"), node);
  return VECTOR_PUSH(plan->bindings, (int32_t)latest - 1);
}

/* Each run of a node that starts a temporary starts a new one, so runs do not wait for each
   other. */
static Status bind_temporaries(Inliner *inliner, Slot *slot) {
  if (!op_mentions_temporary(&slot->node->op)) return OK;
  slot->bindings = (int32_t)inliner->lowering->plan->bindings.count;
  for (size_t i = 0; i < slot->node->op.count; i++) TRY(bind_value(inliner, slot->node, i));
  return OK;
}

/* Refuses a graph as soon as no fusion could bring it within the limit. */
static Status add_item(Inliner *inliner, Block *block, Item item) {
  Items *items = &block->items;
  item.run = inliner->run;
  TRY(bind_temporaries(inliner, &item.slot));
  inliner->unfusable += items->count == 0 || !group_may_follow(&items->at[items->count - 1], &item);
  if (inliner->unfusable > SLOT_LIMIT || inliner->items / MEMBER_LIMIT >= SLOT_LIMIT)
    return fail("the graph unrolls into more than %d steps", SLOT_LIMIT);
  TRY(constrain_placed_edges(inliner, &item));
  inliner->lowering->calls_library |= item_calls_library(&item);
  inliner->items++;
  return VECTOR_PUSH(*items, item);
}

/* The conditional's bodies have been inlined. */
static void choose_driver(const Lowering *lowering, Item *conditional) {
  Node *node = conditional->slot.node;
  for (uint32_t b = 0; b < conditional->body_count; b++) {
    const Items *items = &lowering->blocks.at[conditional->first_body + b]->items;
    for (const Item *item = items->at; item < items->at + items->count; item++) {
      conditional->has_step |= item->has_step;
      conditional->on_host |= item->on_host || item_device(lowering, item) != node->op.device ||
                              op_needs_host(&item->slot.node->op, node->op.device);
    }
  }
}

static Status inline_conditional(Inliner *inliner, Block *block, Node *node) {
  Lowering *lowering = inliner->lowering;
  Item item = item_of(node, ROLE_CONDITIONAL);
  item.first_body = (uint32_t)lowering->blocks.count;
  item.body_count = node->body_count;
  Block *body;
  for (uint32_t i = 0; i < item.body_count; i++) TRY(lowering_add_block(lowering, node, &body));
  TRY(add_item(inliner, block, item));
  for (uint32_t i = 0; i < item.body_count; i++)
    TRY(inline_body(inliner, lowering->blocks.at[item.first_body + i], &node->bodies[i]));
  choose_driver(lowering, &block->items.at[block->items.count - 1]);
  return OK;
}

static Status inline_subgraph(Inliner *inliner, Block *block, const Node *node) {
  for (int64_t i = 0; i < node->times; i++) {
    if (++inliner->repeats > SLOT_LIMIT) return fail("the nested graphs repeat too often");
    TRY(inline_body(inliner, block, node->bodies));
  }
  return OK;
}

static Status skip_restore_point(Plan *plan, const Node *point) {
  if (plan->skipped_before.count == 0) return OK;
  return VECTOR_PUSH(plan->skipped, restore_storage_id(&point->op));
}

static Status inline_node(Inliner *inliner, Block *block, Node *node) {
  Plan *plan = inliner->lowering->plan;
  node->position = (int32_t)inliner->items;
  plan->has_after |= node->followers.count > 0;
  Item item = item_of(node, ROLE_WORK);
  switch (node->op.type->form) {
    case FORM_WORK: break;
    case FORM_MAP:
    case FORM_PRODUCT:
      if (op_is_generated(&node->op)) item.slot.role = ROLE_GROUP, item.slot.members = 1;
      break;
    case FORM_HOST_STEP:
      TRY(VECTOR_PUSH(plan->skipped_before, plan->skipped.count));
      item.slot.role = ROLE_HOST_STEP;
      item.on_host = item.has_step = true;
      break;
    case FORM_RESTORE:
      if (!item_restored(inliner->lowering, &item)) return skip_restore_point(plan, node);
      item.slot.role = ROLE_RESTORE;
      break;
    case FORM_WHILE:
    case FORM_IF:
    case FORM_SWITCH: return inline_conditional(inliner, block, node);
    case FORM_SUBGRAPH: return inline_subgraph(inliner, block, node);
  }
  return add_item(inliner, block, item);
}

static Status inline_body(Inliner *inliner, Block *block, const Body *body) {
  uint32_t run = ++inliner->runs;
  for (Node *node = body->first; node; node = node->next) {
    inliner->run = run;
    TRY(inline_node(inliner, block, node));
  }
  return OK;
}

Status pass_inline(Lowering *lowering) {
  Graph *graph = lowering->plan->graph;
  TRY(graph_index_restore_points(graph));
  if (graph->restore_points.count)
    TRY(restore_find_written(graph->body.first, &lowering->restored));
  Block *top;
  TRY(lowering_add_block(lowering, NULL, &top));
  TRY(VECTOR_RESERVE(top->items, graph->size)); /* growing to that would touch twice the memory */
  Inliner inliner = {lowering};
  Status status = inline_body(&inliner, top, &graph->body);
  map_free(&inliner.temporaries);
  return status;
}
