/* What the passes of lowering share. */
#include "core/graph/restore.h"
#include "core/plan/lower.h"

Status lowering_add_block(Lowering *lowering, Node *conditional, Block **out) {
  TRY(VECTOR_RESERVE(lowering->blocks, lowering->blocks.count + 1));
  if (!(*out = mem_alloc(sizeof **out))) return FAILED;
  (*out)->conditional = conditional;
  (*out)->device = conditional ? conditional->op.device : NULL;
  lowering->blocks.at[lowering->blocks.count++] = *out;
  return OK;
}

Status item_constrain(Lowering *lowering, Item *item, Range range) {
  TRY(VECTOR_PUSH(lowering->constraints, (Constraint){range, item->constraints}));
  item->constraints = (int32_t)lowering->constraints.count - 1;
  return OK;
}

Storage *item_restored(const Lowering *lowering, const Item *item) {
  return map_get(&lowering->restored, restore_storage_id(&item->slot.node->op));
}

Device *item_device(const Lowering *lowering, const Item *item) {
  if (item->slot.role == ROLE_RESTORE) return item_restored(lowering, item)->device;
  return item->slot.node->op.device;
}

Status item_prepare(const Lowering *lowering, Item *item, Task **task) {
  Slot *slot = &item->slot;
  Context *context = lowering->plan->graph->context;
  if (slot->role != ROLE_CONDITIONAL && slot->role != ROLE_RESTORE)
    return slot_prepare(lowering->plan, slot, task);
  *task = task_begin(context);
  if (slot->role == ROLE_RESTORE) {
    slot->disabled = !node_runs(slot->node);
    return restore_prepare(&slot->node->op, item_restored(lowering, item), *task);
  }
  (*task)->work.kind = slot->kind;
  (*task)->work.bodies = item->body_count;
  return OK;
}

void item_add_constraints(const Lowering *lowering, const Item *item, Hazards *hazards) {
  for (int32_t i = item->constraints; i != NOWHERE; i = lowering->constraints.at[i].next)
    hazards_access(hazards, &lowering->constraints.at[i].range, 0);
}

void item_add_order(const Lowering *lowering, const Item *item, Hazards *hazards) {
  item_add_constraints(lowering, item, hazards);
  if (item->slot.role == ROLE_CONDITIONAL) hazards_after(hazards, (int32_t)item->decider);
  if (item->after_all) hazards_after_all(hazards);
}

Status item_for_instances(const Lowering *lowering, const Item *item,
                          Status (*visit)(Instance, void *), void *data) {
  for (int i = 0; i == 0 || i < item->slot.members; i++)
    TRY(visit(slot_member(lowering->plan, &item->slot, i), data));
  for (uint32_t b = 0; b < item->body_count; b++) {
    const Items *items = &lowering->blocks.at[item->first_body + b]->items;
    for (size_t i = 0; i < items->count; i++)
      TRY(item_for_instances(lowering, &items->at[i], visit, data));
  }
  return OK;
}

typedef struct TemporaryVisit {
  const Plan *plan;
  void (*visit)(int32_t, void *);
  void *data;
} TemporaryVisit;

static Status visit_temporaries(Instance instance, void *data) {
  const TemporaryVisit *v = data;
  for (size_t i = 0; instance.bindings != NOWHERE && i < instance.node->op.count; i++) {
    int32_t number = v->plan->bindings.at[instance.bindings + (int32_t)i];
    if (number != NOWHERE) v->visit(number, v->data);
  }
  return OK;
}

void item_for_temporaries(const Lowering *lowering, const Item *item,
                          void (*visit)(int32_t, void *), void *data) {
  item_for_instances(lowering, item, visit_temporaries,
                     &(TemporaryVisit){lowering->plan, visit, data});
}

int32_t item_defines(const Lowering *lowering, const Item *item) {
  int defines = item->slot.node->op.defines;
  return defines ? lowering->plan->bindings.at[item->slot.bindings + defines - 1] : NOWHERE;
}

typedef struct RangeVisit {
  const Lowering *lowering;
  Ranges *ranges;
} RangeVisit;

/* No storage has an id with the top bit set. */
static uint64_t temporary_id(int32_t number) { return (uint64_t)1 << 63 | (uint64_t)number; }

static Status add_ranges(Instance instance, void *data) {
  const RangeVisit *v = data;
  const Plan *plan = v->lowering->plan;
  const Op *op = &instance.node->op;
  if (op_is_restore_point(op)) {
    const Storage *storage = map_get(&v->lowering->restored, restore_storage_id(op));
    return VECTOR_PUSH(*v->ranges, (Range){storage->id, 0, storage->bytes, true});
  }
  Task *task;
  TRY(node_error(op_prepare(op, plan->graph->context, &task), instance.node));
  for (size_t i = 0; i < task->accesses.count; i++) {
    const Access *access = &task->accesses.at[i];
    Range range = range_of(access);
    if (storage_is_temporary(access->storage))
      range.id = temporary_id(plan->bindings.at[instance.bindings + access->value]);
    TRY(VECTOR_PUSH(*v->ranges, range));
  }
  return OK;
}

Status item_ranges(const Lowering *lowering, const Item *item, Ranges *ranges) {
  return item_for_instances(lowering, item, add_ranges, &(RangeVisit){lowering, ranges});
}
