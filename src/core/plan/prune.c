/* The pass that drops the items whose only effect is a temporary that nothing reads. It goes from
   the end, so that dropping one may free those that it read. */
#include "core/plan/group.h"

static void count_in(int32_t temporary, void *mentions) { ((int32_t *)mentions)[temporary]++; }
static void count_out(int32_t temporary, void *mentions) { ((int32_t *)mentions)[temporary]--; }

static void prune_block(const Lowering *lowering, Items *items, int32_t *mentions) {
  size_t first_kept = items->count;
  for (size_t i = items->count; i-- > 0;) {
    const Item *item = &items->at[i];
    int32_t made = item_defines(lowering, item);
    if (made != NOWHERE && mentions[made] == 1 && item_may_move(item) &&
        !item->slot.node->op.type->has_state)
      item_for_temporaries(lowering, item, count_out, mentions);
    else items->at[--first_kept] = *item;
  }
  items->count -= first_kept;
  if (first_kept) memmove(items->at, items->at + first_kept, items->count * sizeof(Item));
}

Status pass_prune(Lowering *lowering) {
  if (lowering->plan->temporaries.count == 0) return OK;
  int32_t *mentions = mem_array(lowering->plan->temporaries.count, sizeof *mentions);
  if (!mentions) return FAILED;
  const Items *top = &lowering->blocks.at[0]->items;
  for (size_t i = 0; i < top->count; i++)
    item_for_temporaries(lowering, &top->at[i], count_in, mentions);
  for (size_t i = lowering->blocks.count; i-- > 0;)
    prune_block(lowering, &lowering->blocks.at[i]->items, mentions);
  mem_free(mentions);
  return OK;
}
