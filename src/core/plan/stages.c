/* The pass that cuts the top block into stages. An executable runs on one device, and cannot call
   Lua, so a stage ends at each Lua step and at each change of device. One with collectives is
   launched in pieces, which a conditional could not span, so a stage has only one of those kinds.

   A conditional that the host drives is laid out flat, as a compiler lays out code: its bodies are
   cut into stages in the same way, with a junction before the first and after each. */
#include "core/plan/lower.h"

typedef struct Cutter {
  Lowering *lowering;
  Block *stage;    /* the latest */
  uint32_t number; /* of that stage */
  bool has_collective, has_conditional;
} Cutter;

static Status begin_stage(Cutter *c) {
  c->number++;
  c->has_collective = c->has_conditional = false;
  return lowering_add_block(c->lowering, NULL, &c->stage);
}

/* Begins another stage unless the latest can go on, on that device if there is one. */
static Status make_room(Cutter *c, const Device *device) {
  const Block *stage = c->stage;
  bool ended = stage->host_step || stage->junction.conditional.node;
  if (!ended && (!device || !stage->device || stage->device == device)) return OK;
  return begin_stage(c);
}

static Status cut_items(Cutter *c, const Item *items, size_t count);

static Status lay_out(Cutter *c, const Item *item) {
  Plan *plan = c->lowering->plan;
  Instance conditional = {item->slot.node, item->slot.bindings};
  plan->has_junctions = true;
  if (conditional.node->op.type->form == FORM_WHILE)
    TRY(VECTOR_PUSH(plan->notes, (Note){conditional.node, node_needing_host(conditional.node),
                                        "the host drives it"}));
  TRY(make_room(c, NULL));
  uint32_t entry = c->number;
  Junction *latest = &c->stage->junction;
  *latest = (Junction){conditional, .enters = true};
  for (uint32_t b = 0; b < item->body_count; b++) {
    Block *body = c->lowering->blocks.at[item->first_body + b];
    TRY(cut_items(c, body->items.at, body->items.count));
    body->items.count = 0;
    body->device = NULL;
    TRY(make_room(c, NULL));
    latest->next = c->number;
    *(latest = &c->stage->junction) = (Junction){conditional, entry};
  }
  return OK;
}

static Status cut_item(Cutter *c, const Item *item) {
  if (item->on_host && item->slot.role == ROLE_CONDITIONAL) return lay_out(c, item);
  Device *device = item->on_host ? NULL : item_device(c->lowering, item);
  TRY(make_room(c, device));
  if (item->on_host) {
    c->stage->host_step = item->slot.node;
    return OK;
  }
  bool is_collective = op_meets_ranks(&item->slot.node->op);
  bool is_conditional = item->slot.role == ROLE_CONDITIONAL;
  if ((is_collective && c->has_conditional) || (is_conditional && c->has_collective))
    TRY(begin_stage(c));
  c->has_collective |= is_collective;
  c->has_conditional |= is_conditional;
  c->stage->device = device;
  if (c->number > 0) return VECTOR_PUSH(c->stage->items, *item);
  c->stage->items.count++;
  return OK;
}

static Status cut_items(Cutter *c, const Item *items, size_t count) {
  for (size_t i = 0; i < count; i++) TRY(cut_item(c, &items[i]));
  return OK;
}

/* The top block becomes the first stage, whose items stay where they are. */
Status pass_split_stages(Lowering *lowering) {
  Block *top = lowering->blocks.at[0];
  size_t count = top->items.count;
  top->items.count = 0;
  return cut_items(&(Cutter){lowering, top}, top->items.at, count);
}
