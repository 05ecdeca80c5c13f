#include "core/plan/plan.h"

#include <stdio.h>
#include <string.h>

#include "core/graph/write_tracker.h"
#include "core/ops/conditional.h"
#include "core/plan/group.h"
#include "core/plan/merged.h"
#include "core/plan/patch.h"
#include "core/plan/pieces.h"
#include "core/task/access_list.h"

static void free_uses(StorageUses *used) {
  if (used && used->counted) storage_release(used->storage);
  mem_free(used);
}

static void free_stage(void *owner) {
  Stage *stage = owner;
  Device *device = stage->device;
  if (stage->exec && !device_foreign(device))
    device->backend->exec_destroy(device->handle, stage->exec);
  merged_free(stage->merged);
  for (size_t i = 0; i < stage->storages.capacity; i++) free_uses(stage->storages.slots[i].value);
  map_free(&stage->storages);
  mem_free(stage);
}

Status plan_add_stage(Plan *plan, Device *device) {
  TRY(VECTOR_RESERVE(plan->stages, plan->stages.count + 1));
  Stage *stage = mem_alloc(sizeof *stage);
  if (!stage) return FAILED;
  stage->device = device;
  stage->first_slot = (uint32_t)plan->slots.count;
  if (device && storage_wrap(device, NULL, 0, free_stage, stage, &stage->storage) != OK) {
    mem_free(stage);
    return FAILED;
  }
  return VECTOR_PUSH(plan->stages, stage);
}

void stage_add_label(Stage *stage, const char *label) {
  size_t length = strlen(stage->label), size = strlen(label);
  for (const char *at = stage->label; (at = strstr(at, label)); at++)
    if ((at == stage->label || at[-1] == ' ') && (at[size] == ',' || !at[size])) return;
  snprintf(stage->label + length, LABEL_SIZE - length, "%s%s", length ? ", " : "", label);
}

void exec_nodes_free(ExecNodes *pending) {
  mem_free(pending->nodes.at);
  mem_free(pending->after.at);
  text_free(&pending->arguments);
  *pending = (ExecNodes){0};
}

void plan_free(Plan *plan) {
  if (!plan) return;
  for (size_t i = 0; i < plan->stages.count; i++) {
    Stage *stage = plan->stages.at[i];
    if (stage->storage) storage_release(stage->storage);
    else free_stage(stage);
  }
  for (size_t i = 0; i < plan->slots.count; i++) {
    storage_release(plan->slots.at[i].scratch);
    mem_free(plan->slots.at[i].kept);
  }
  for (size_t i = 0; i < plan->slabs.count; i++) storage_release(plan->slabs.at[i]);
  mem_free(plan->slabs.at);
  mem_free(plan->members.at);
  mem_free(plan->temporaries.at);
  mem_free(plan->bindings.at);
  mem_free(plan->bound.at);
  mem_free(plan->stages.at);
  mem_free(plan->slots.at);
  mem_free(plan->links.at);
  mem_free(plan->uses.at);
  map_free(&plan->slotless);
  map_free(&plan->unrestored);
  mem_free(plan->skipped.at);
  mem_free(plan->skipped_before.at);
  exec_nodes_free(&plan->pending);
  patcher_free(plan->patcher);
  mem_free(plan->notes.at);
  merge_free(plan->repeater);
  mem_free(plan);
}

Status exec_node_stand_in(ExecNode *exec_node, Device *device) {
  Work *work = &exec_node->work;
  if (!exec_node->disabled || work->kind == WORK_CALL) return OK;
  if (work->kind == WORK_LAUNCH) {
    Task *task = task_begin(device->context);
    TRY(launch_idle(device, task));
    *work = task->work;
  } else {
    if (device->backend->host_memory) return OK; /* where stand-ins would race on the spare bytes */
    void *spare;
    TRY(device_spare_bytes(device, &spare));
    if (work->kind == WORK_FILL) work->fill = (Fill){spare, 1, 0, 1};
    else work->copy = (Copy){spare, (const char *)spare + 1, 1};
  }
  exec_node->disabled = false;
  return OK;
}

Status stage_build(Stage *stage, ExecNode *nodes, size_t count, Handle *exec) {
  Handle built;
  TRY(device_usable(stage->device));
  for (size_t i = 0; i < count; i++) TRY(exec_node_stand_in(&nodes[i], stage->device));
  TRY(cut_into_pieces(nodes, count));
  TRY(DEVICE_CALL(stage->device, exec_build, nodes, count, &built));
  *exec = built;
  storage_add_overhead(stage->storage, EXEC_OVERHEAD + count * EXEC_NODE_OVERHEAD);
  return OK;
}

/* A driver may refuse a merged executable, as it does a cooperative launch in a body under MPS. The
   CPU's refusal is of a shape that could race, which the specs must hear of. */
static Status instantiate_merged(Stage *stage) {
  Status status = stage->merged ? merged_instantiate(stage->merged) : OK;
  if (status != FAILED || (ASSERTIONS && stage->device->backend->host_memory)) return status;
  merged_free(stage->merged);
  stage->merged = NULL;
  return OK;
}

Status plan_instantiate(Plan *plan) {
  ASSERT(!plan->instantiated && plan->pending.nodes.count == plan->slots.count);
  for (size_t i = 0; i < plan->stages.count; i++) {
    Stage *stage = plan->stages.at[i];
    if (stage->slot_count == 0) continue;
    TRY(stage_build(stage, plan->pending.nodes.at + stage->first_slot, stage->slot_count,
                    &stage->exec));
    TRY(instantiate_merged(stage));
  }
  exec_nodes_free(&plan->pending);
  VECTOR_TRIM(plan->slots);
  VECTOR_TRIM(plan->uses);
  plan->instantiated = true;
  return OK;
}

bool node_runs(const Node *node) {
  while (!node->disabled && node->graph->owner) node = node->graph->owner;
  return !node->disabled;
}

bool node_hides_restored_use(const Plan *plan, const Node *node) {
  if (node->link != NOWHERE || node->inner) return false;
  if (op_observed_writes(&node->op)) return true;
  for (const Value *value = node->op.values; value < node->op.values + node->op.count; value++)
    if (value->kind == VALUE_BUFFER &&
        map_get(&plan->graph->restore_points, value->buffer.storage->id))
      return true;
  return false;
}

void *node_storages_key(const Node *node) {
  uint64_t key = 0;
  for (const Value *value = node->op.values; value < node->op.values + node->op.count; value++)
    key = key_mix(key, value->kind == VALUE_BUFFER ? value->buffer.storage->id : 0);
  return (void *)(uintptr_t)(key | 1); /* NOLINT(*-int-to-ptr) */
}

static Status bind_values(const Plan *plan, Instance instance, Value *values) {
  const Op *op = &instance.node->op;
  for (size_t i = 0; i < op->count; i++) {
    values[i] = op->values[i];
    int32_t number = plan->bindings.at[instance.bindings + (int32_t)i];
    if (number == NOWHERE) continue;
    const Temporary *temporary = &plan->temporaries.at[number];
    ASSERT(values[i].buffer.storage == temporary->stand_in);
    if (node_runs(instance.node) && !node_runs(temporary->definer))
      return node_error(
          fail("it uses the temporary that node '%s' from %s makes, which is disabled",
               node_name(temporary->definer), temporary->definer->origin.source),
          instance.node);
    if (temporary->memory) values[i].buffer.storage = temporary->memory;
  }
  return OK;
}

Status plan_bind(Plan *plan, const Instance *instances, size_t count, Op *room, const Op **ops) {
  size_t values = 0;
  for (size_t i = 0; i < count; i++) {
    ops[i] = &instances[i].node->op;
    if (instances[i].bindings != NOWHERE) values += ops[i]->count;
  }
  TRY(VECTOR_RESERVE(plan->bound, values));
  for (size_t i = 0; values > 0; i++) {
    if (instances[i].bindings == NOWHERE) continue;
    room[i] = *ops[i];
    room[i].values = plan->bound.at + (values -= room[i].count);
    ops[i] = &room[i];
    TRY(bind_values(plan, instances[i], room[i].values));
  }
  return OK;
}

static Status prepare_role(const Slot *slot, const Op *op, bool disabled, Task *task) {
  switch (slot->role) {
    case ROLE_WORK: return op->type->prepare(op, task);
    case ROLE_IDLE: return launch_idle(op->device, task);
    case ROLE_CHOOSE: return launch_choice(op, slot->only, disabled, task);
    default: return launch_loop_test(op, slot->role == ROLE_ENTER_LOOP, disabled, task);
  }
}

Status slot_prepare(Plan *plan, Slot *slot, Task **out) {
  ASSERT(slot->role != ROLE_RESTORE && slot->role != ROLE_CONDITIONAL);
  Context *context = plan->graph->context;
  const Op *op = &slot->node->op;
  Op room;
  /* The commonest patch is of the one node that an edit has just checked. */
  Task *task = *out = context->task;
  bool ready = slot->role == ROLE_WORK && task->node == slot->node->id &&
               task->epoch == context->epoch && slot->bindings == NOWHERE && !slot->hastens;
  bool disabled = !node_runs(slot->node);
  if (!ready) task_begin(context);
  if (slot->role == ROLE_GROUP) {
    TRY(slot_prepare_group(plan, slot, task));
  } else if (!ready) {
    task->hastens = slot->hastens;
    TRY(plan_bind(plan, &(Instance){slot->node, slot->bindings}, 1, &room, &op));
    TRY(node_error(prepare_role(slot, op, disabled, task), slot->node));
  }
  if (task->workspace_bytes > (slot->scratch ? slot->scratch->bytes : 0))
    return fail_as(UNPATCHABLE, "it needs a larger workspace");
  if (task->workspace_bytes) TRY(task_use_workspace(task, slot->scratch));
  slot->disabled =
      (task->idle || (disabled && slot->role == ROLE_WORK)) && task->work.kind != WORK_NONE;
  if (!op->device->properties.checks) return OK;
  return task_add_access_list(task, op->device, slot->role == ROLE_GROUP ? NULL : op);
}

static Stage *stage_of(const Plan *plan, const Use *use) {
  return plan->stages.at[plan->slots.at[use->slot].stage];
}

static bool is_of_lineage(const Graph *graph, uint64_t lineage) {
  while (graph->lineage != lineage && graph->owner) graph = graph->owner->graph;
  return graph->lineage == lineage;
}

Status plan_link_use(Plan *plan, int32_t index, Storage *storage) {
  Use *use = &plan->uses.at[index];
  Map *storages = &stage_of(plan, use)->storages;
  StorageUses *used = map_get(storages, storage->id);
  if (!used) {
    used = mem_alloc(sizeof *used);
    if (!used || map_set(storages, storage->id, used) != OK) {
      mem_free(used);
      return FAILED;
    }
    *used = (StorageUses){storage, storage->is_code || storage->is_descriptor || storage->movable,
                          NOWHERE};
    if (used->counted) storage_retain(storage);
  }
  if (storage->scratch_of && use->range.write &&
      !is_of_lineage(plan->slots.at[use->slot].node->graph, storage->scratch_of))
    storage->scratch_of = 0;
  use->previous = NOWHERE;
  use->next = used->first_use;
  if (use->next != NOWHERE) plan->uses.at[use->next].previous = index;
  used->first_use = index;
  if (use->range.write && (used->writes++ == 0 || use->slot < used->first_writer))
    used->first_writer = use->slot;
  return OK;
}

void plan_unlink_use(Plan *plan, int32_t index) {
  const Use *use = &plan->uses.at[index];
  StorageUses *used = map_get(&stage_of(plan, use)->storages, use->range.id);
  *(use->previous == NOWHERE ? &used->first_use : &plan->uses.at[use->previous].next) = use->next;
  if (use->next != NOWHERE) plan->uses.at[use->next].previous = use->previous;
  ASSERT(used->writes >= use->range.write);
  used->writes -= use->range.write;
}

void stage_drop_if_unused(Stage *stage, uint64_t id) {
  StorageUses *used = map_get(&stage->storages, id);
  if (!used || used->first_use != NOWHERE) return;
  map_remove(&stage->storages, id);
  free_uses(used);
}
