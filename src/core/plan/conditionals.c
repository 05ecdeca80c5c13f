/* The pass that gives conditionals the launches that decide them.

   CUDA's conditional nodes read no memory. Each has a value, which a kernel must set. So a loop
   gets one test before it and another at the end of its body, and a branch gets a launch that
   chooses. */
#include "core/plan/lower.h"

/* It inherits the conditional's constraints, since it is the first to read the flag. */
static Status add_decider(Items *items, const Item *conditional, Role role, int only) {
  Item decider = item_of(conditional->slot.node, role);
  decider.slot.only = (int16_t)only;
  decider.slot.bindings = conditional->slot.bindings;
  decider.constraints = conditional->constraints;
  return VECTOR_PUSH(*items, decider);
}

static Status add_conditional(Items *items, Item conditional, WorkKind kind, size_t decider) {
  conditional.slot.kind = (uint8_t)kind;
  conditional.decider = (uint32_t)decider;
  return VECTOR_PUSH(*items, conditional);
}

/* Without SWITCH nodes, each body is an IF of its own. All are decided before any runs, since a
   body may change what decides. */
static Status add_ifs(Items *items, const Item *branch) {
  size_t first_decider = items->count;
  for (uint32_t i = 0; i < branch->body_count; i++)
    TRY(add_decider(items, branch, ROLE_CHOOSE, (int)i));
  for (uint32_t i = 0; i < branch->body_count; i++) {
    Item one = *branch;
    one.first_body += i;
    one.body_count = 1;
    TRY(add_conditional(items, one, WORK_IF, first_decider + i));
  }
  return OK;
}

static Status add_loop(const Lowering *lowering, Items *items, const Item *loop) {
  Item test = item_of(loop->slot.node, ROLE_REPEAT_LOOP);
  test.slot.bindings = loop->slot.bindings;
  test.after_all = true;
  TRY(VECTOR_PUSH(lowering->blocks.at[loop->first_body]->items, test));
  TRY(add_decider(items, loop, ROLE_ENTER_LOOP, 0));
  return add_conditional(items, *loop, WORK_WHILE, items->count - 1);
}

static Status expand(const Lowering *lowering, Items *items, const Item *item) {
  if (item->slot.role != ROLE_CONDITIONAL) return VECTOR_PUSH(*items, *item);
  const Op *op = &item->slot.node->op;
  if (op->type->form == FORM_WHILE) return add_loop(lowering, items, item);
  if (item->body_count == 1 || !op->device->properties.switches) return add_ifs(items, item);
  TRY(add_decider(items, item, ROLE_CHOOSE, -1));
  return add_conditional(items, *item, WORK_SWITCH, items->count - 1);
}

static bool has_conditional(const Block *block) {
  for (size_t i = 0; i < block->items.count; i++)
    if (block->items.at[i].slot.role == ROLE_CONDITIONAL) return true;
  return false;
}

static Status expand_block(const Lowering *lowering, Block *block) {
  Items old = block->items;
  block->items = (Items){0};
  Status status = OK;
  for (size_t i = 0; i < old.count && status == OK; i++)
    status = expand(lowering, &block->items, &old.at[i]);
  mem_free(old.at);
  return status;
}

Status pass_decide_conditionals(Lowering *lowering) {
  for (size_t i = 0; i < lowering->blocks.count; i++) {
    Block *block = lowering->blocks.at[i];
    if (has_conditional(block)) TRY(expand_block(lowering, block));
  }
  return OK;
}
