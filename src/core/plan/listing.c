/* The blocks of a lowering as one line of text, for the specs of each pass and for debugging.

   Stages are parted by " | ", and a conditional's bodies follow it in braces. A group is its nodes'
   names, joined by "+". Once the plan is filled, each item has its number in its stage, then "<"
   and those that it waits for, or "~" if its edges are programmatic: "0:a 1:b<0 2:c~0,1".
   Junctions are in square brackets. "@2" is an item's piece, if not the first, and "@3-2" one that
   runs beside the two calls before it. */
#include "core/plan/lower.h"

static void list_name(const Plan *plan, const Item *item, Text *text) {
  static const char *const roles[] = {[ROLE_ENTER_LOOP] = "enter",
                                      [ROLE_REPEAT_LOOP] = "repeat",
                                      [ROLE_CHOOSE] = "choose",
                                      [ROLE_IDLE] = "idle",
                                      [ROLE_HOST_STEP] = NULL};
  const Slot *slot = &item->slot;
  Node *node = slot->node;
  text_put(text, roles[slot->role] ? roles[slot->role] : node_name(node));
  for (int i = 1; i < slot->members; i++)
    text_format(text, "+%s", node_name(slot_member(plan, slot, i).node));
  if (slot->loop != NOWHERE) text_put(text, "+repeat");
}

static void list_block(const Lowering *lowering, const Block *block, Text *text) {
  const Plan *plan = lowering->plan;
  for (size_t i = 0; i < block->items.count; i++) {
    const Item *item = &block->items.at[i];
    const ExecNode *node = plan->slots.count ? &plan->pending.nodes.at[item->index] : NULL;
    if (i > 0) text_put(text, " ");
    if (node)
      text_format(text, "%u:",
                  item->index - plan->stages.at[plan->slots.at[item->index].stage]->first_slot);
    list_name(plan, item, text);
    for (uint32_t e = 0; node && e < node->after_count; e++)
      text_format(text, "%c%d", e ? ',' : node->pdl ? '~' : '<', node->after[e]);
    if (node && node->piece) text_format(text, "@%u", node->piece);
    if (node && node->beside) text_format(text, "-%u", node->beside);
    for (uint32_t b = 0; b < item->body_count; b++) {
      text_put(text, "{");
      list_block(lowering, lowering->blocks.at[item->first_body + b], text);
      text_put(text, "}");
    }
  }
  const char *gap = block->items.count ? " " : "";
  const Node *driven = block->junction.conditional.node;
  if (block->host_step) text_format(text, "%s%s", gap, node_name(block->host_step));
  if (driven) text_format(text, "%s[%s]", gap, block->junction.enters ? node_name(driven) : "end");
}

void lowering_list(const Lowering *lowering, Text *text) {
  for (size_t i = 0; i < lowering->blocks.count; i++) {
    if (lowering->blocks.at[i]->conditional) continue;
    if (i > 0) text_put(text, " | ");
    list_block(lowering, lowering->blocks.at[i], text);
  }
}
