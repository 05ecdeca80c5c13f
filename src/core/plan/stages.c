/* The pass that cuts the top block into stages. An executable runs on one device, and cannot call
   Lua, so a stage ends at each Lua step and at each change of device. */
#include "core/plan/lower.h"

/* A body cannot be cut. Recording has held its other nodes to the conditional's device. */
static Status check_body(const Lowering *lowering, const Block *body) {
  for (size_t i = 0; i < body->items.count; i++) {
    const Item *item = &body->items.at[i];
    ASSERT(item->slot.role != ROLE_HOST_STEP);
    const Device *device = item_device(lowering, item);
    if (device != body->device)
      return fail("a buffer made inside a conditional is on another device, %s", device->name);
  }
  return OK;
}

/* The top block becomes the first stage, whose items stay where they are. */
Status pass_split_stages(Lowering *lowering) {
  for (size_t i = 1; i < lowering->blocks.count; i++)
    TRY(check_body(lowering, lowering->blocks.at[i]));
  Block *top = lowering->blocks.at[0], *stage = top;
  size_t count = top->items.count;
  top->items.count = 0;
  for (size_t i = 0; i < count; i++) {
    const Item *item = &top->items.at[i];
    bool is_step = item->slot.role == ROLE_HOST_STEP;
    Device *device = is_step ? stage->device : item_device(lowering, item);
    if (stage->host_step || (stage->device && stage->device != device))
      TRY(lowering_add_block(lowering, NULL, &stage));
    if (is_step) {
      stage->host_step = item->slot.node;
      continue;
    }
    stage->device = device;
    if (stage == top) top->items.count++;
    else TRY(VECTOR_PUSH(stage->items, *item));
  }
  return OK;
}
