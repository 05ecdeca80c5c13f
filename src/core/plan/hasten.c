/* The pass that picks the slots which hasten.

   A product with few rows spends most of its short life waiting for its matrix to arrive. If no
   earlier node writes that, the kernel can load it before it waits for those ahead. And if those
   let it start as soon as they have, the memory works while a chain of small kernels takes its
   turns. So in a block with such a product, each of our kernels may do both, where its size makes
   that a gain.

   Any number of kernels ahead may still be running then. So a use is "settled" only if no earlier
   slot of the stage writes any part of its storage. That is found as the slots are emitted. A patch
   can only take it back. */
#include "core/plan/hasten.h"

#include "core/plan/lower.h"

enum { SETTLED_LIMIT = 32 }; /* the bits of Slot.settled */

static bool multiplies(const Plan *plan, const Slot *slot) {
  for (int i = 0; slot->role == ROLE_GROUP && i < slot->members; i++)
    if (op_multiplies(&slot_member(plan, slot, i).node->op)) return true;
  return false;
}

static void hasten_block(const Plan *plan, Items *items) {
  size_t first = 0;
  while (first < items->count && !multiplies(plan, &items->at[first].slot)) first++;
  for (size_t i = 0; first < items->count && i < items->count; i++) {
    Slot *slot = &items->at[i].slot;
    slot->hastens = !graph_is_unoptimized(slot->node->graph);
  }
}

/* An edge placed by hand may stand for a write that no use shows. */
Status pass_hasten(Lowering *lowering) {
  for (size_t i = 0; !lowering->plan->has_after && i < lowering->blocks.count; i++)
    hasten_block(lowering->plan, &lowering->blocks.at[i]->items);
  return OK;
}

/* While slots are being emitted, the last stage has the uses of all earlier ones and no others. */
static bool is_unwritten(const Plan *plan, const Storage *storage) {
  const StorageUses *used =
      map_get(&plan->stages.at[plan->stages.count - 1]->storages, storage->id);
  return !used || used->writes == 0;
}

static void settle(Group *group, const Storage *storage) {
  for (Field *field = group->fields; field < group->fields + group->field_count; field++)
    field->settled |= field->kind != FIELD_NUMBER && field->value->buffer.storage == storage;
}

void slot_hasten(const Plan *plan, Slot *slot, const Task *task, Group *group) {
  bool is_being_emitted = slot->use_count == 0; /* afterwards it has at least its code */
  group->hastens = true;
  for (size_t i = 0, use = 0; i < task->accesses.count && use < SETTLED_LIMIT; i++) {
    const Access *access = &task->accesses.at[i];
    if (storage_is_temporary(access->storage)) continue; /* in registers, it will be no use */
    if (is_being_emitted && !access->write && is_unwritten(plan, access->storage))
      slot->settled |= (uint32_t)1 << use;
    if (slot->settled >> use++ & 1) settle(group, access->storage);
  }
}

bool use_unsettle(Plan *plan, const StorageUses *used, int32_t use) {
  int32_t index = plan->uses.at[use].slot;
  Slot *slot = &plan->slots.at[index];
  uint32_t own = (uint32_t)use - slot->first_use;
  if (own >= SETTLED_LIMIT || !(slot->settled >> own & 1) || index <= used->first_writer)
    return false;
  slot->settled &= ~((uint32_t)1 << own);
  return true;
}
