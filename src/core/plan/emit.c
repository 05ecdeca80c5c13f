/* The pass that fills the plan. Each item is prepared, which may compile its kernel, and becomes a
   slot, that slot's uses, and an exec node with no edges yet. A conditional's bodies follow it. */
#include "core/plan/lower.h"

enum { ARGUMENT_ALIGNMENT = 16 };

static Status link_slot(Plan *plan, Node *node, int32_t slot) {
  TRY(VECTOR_PUSH(plan->links, (Link){slot, node->link}));
  node->link = (int32_t)plan->links.count - 1;
  return OK;
}

/* Links the slot to each node whose edit must patch it. */
static Status link_nodes(Plan *plan, const Slot *slot, int32_t index) {
  for (int i = 0; i == 0 || i < slot->members; i++)
    TRY(link_slot(plan, slot_member(plan, slot, i).node, index));
  return slot->loop == NOWHERE ? OK : link_slot(plan, plan->members.at[slot->loop].node, index);
}

static Status add_slot(Plan *plan, Slot slot, const Task *task) {
  int32_t index = (int32_t)plan->slots.count;
  if (index >= SLOT_LIMIT) return fail("the graph unrolls into more than %d steps", SLOT_LIMIT);
  slot.stage = (uint32_t)plan->stages.count - 1;
  slot.kind = (uint8_t)task->work.kind;
  slot.first_use = (uint32_t)plan->uses.count;
  slot.use_count = (uint32_t)task->accesses.count;
  TRY(VECTOR_PUSH(plan->slots, slot));
  if (slot.scratch) storage_retain(slot.scratch);
  for (size_t i = 0; i < task->accesses.count; i++) {
    const Access *access = &task->accesses.at[i];
    TRY(VECTOR_PUSH(plan->uses, (Use){range_of(access), access->storage->id, index}));
    TRY(plan_link_use(plan, (int32_t)plan->uses.count - 1, access->storage));
  }
  return link_nodes(plan, &slot, index);
}

/* `parent` and `body` say where the block is, as in ExecNode. */
static Status emit_block(Lowering *lowering, Block *block, int32_t parent, uint32_t body) {
  Plan *plan = lowering->plan;
  Stage *stage = plan->stages.at[plan->stages.count - 1];
  const char *added = NULL; /* the latest label, which the next is likely to repeat */
  for (size_t i = 0; i < block->items.count; i++) {
    Item *item = &block->items.at[i];
    Slot *slot = &item->slot;
    Task *task;
    TRY(item_prepare(lowering, item, &task));
    if (slot->role == ROLE_REPEAT_LOOP || slot->loop != NOWHERE) slot->decides = parent;
    item->index = (uint32_t)plan->slots.count;
    TRY(add_slot(plan, *slot, task));
    TRY(VECTOR_PUSH(plan->pending.nodes,
                    (ExecNode){task->work, .parent = parent, .body = body, .decides = slot->decides,
                               .disabled = slot->disabled}));
    text_add(&plan->pending.arguments, task->work.arguments,
             round_up(task->work.arguments_size, ARGUMENT_ALIGNMENT));
    if (task->label && task->label != added && slot->role <= ROLE_GROUP)
      stage_add_label(stage, added = task->label);
    int32_t in_stage = (int32_t)stage->slot_count++;
    if (slot->role == ROLE_CONDITIONAL) {
      ASSERT(item->decider < i);
      uint32_t decider = block->items.at[item->decider].index;
      plan->slots.at[decider].decides = plan->pending.nodes.at[decider].decides = in_stage;
    }
    for (uint32_t b = 0; b < item->body_count; b++)
      TRY(emit_block(lowering, lowering->blocks.at[item->first_body + b], in_stage, b));
    item->end_use = (uint32_t)plan->uses.count;
  }
  return OK;
}

/* Clears the nodes' links, and makes room: growing step by step would touch twice the memory. */
static Status begin(const Lowering *lowering) {
  Plan *plan = lowering->plan;
  size_t slots = 0, buffers = 0;
  for (size_t i = 0; i < lowering->blocks.count; i++) slots += lowering->blocks.at[i]->items.count;
  FOR_NODES(node, plan->graph) {
    node->link = NOWHERE;
    for (size_t i = 0; i < node->op.count; i++) buffers += node->op.values[i].kind == VALUE_BUFFER;
  }
  TRY(VECTOR_RESERVE(plan->slots, slots));
  TRY(VECTOR_RESERVE(plan->links, slots));
  TRY(VECTOR_RESERVE(plan->uses, slots + buffers)); /* a launch also uses its code */
  return VECTOR_RESERVE(plan->pending.nodes, slots);
}

/* The arguments have stopped moving, so the exec nodes can point at them. */
static Status point_at_arguments(ExecNodes *pending) {
  TRY(text_status(&pending->arguments));
  const char *arguments = text_string(&pending->arguments);
  for (size_t i = 0; i < pending->nodes.count; i++) {
    Work *work = &pending->nodes.at[i].work;
    work->arguments = arguments;
    arguments += round_up(work->arguments_size, ARGUMENT_ALIGNMENT);
  }
  return OK;
}

static Status note_slotless_nodes(Plan *plan) {
  FOR_NODES(node, plan->graph) {
    if (node->link != NOWHERE || node->inner || node->op.type->hidden) continue;
    plan->hides_restored_use |= node_hides_restored_use(plan, node);
    TRY(map_set(&plan->slotless, node->id, node_storages_key(node)));
  }
  return OK;
}

Status pass_emit(Lowering *lowering) {
  Plan *plan = lowering->plan;
  TRY(begin(lowering));
  for (size_t i = 0, steps = 0; i < lowering->blocks.count; i++) {
    Block *block = lowering->blocks.at[i];
    if (block->conditional) continue;
    TRY(plan_add_stage(plan, block->device));
    Stage *stage = plan->stages.at[plan->stages.count - 1];
    stage->host_step = block->host_step;
    stage->steps = steps += block->host_step != NULL;
    stage->junction = block->junction;
    TRY(emit_block(lowering, block, NO_EXEC_NODE, 0));
  }
  if (plan->graph->restore_points.count) TRY(note_slotless_nodes(plan));
  return point_at_arguments(&plan->pending);
}
