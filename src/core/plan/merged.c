#include "core/plan/merged.h"

#include "core/plan/group.h"

void merged_free(Merged *merged) {
  if (!merged) return;
  Device *device = merged->stage->device;
  if (merged->exec && !device_foreign(device))
    device->backend->exec_destroy(device->handle, merged->exec);
  for (size_t i = 0; i < merged->parts.count; i++) merge_free(merged->parts.at[i].merge);
  exec_nodes_free(&merged->pending);
  mem_free(merged->parts.at);
  mem_free(merged->homes);
  mem_free(merged->stale.at);
  mem_free(merged->behind.at);
  mem_free(merged->dirty.at);
  mem_free(merged);
}

Status merged_instantiate(Merged *merged) {
  Stage *stage = merged->stage;
  ExecNodes *pending = &merged->pending;
  TRY(stage_build(stage, pending->nodes.at, pending->nodes.count, &merged->exec));
  exec_nodes_free(pending);
  return OK;
}

/* --- Steps --- */

const char *slot_refusal(const Slot *slot) {
  if (graph_is_unoptimized(slot->node->graph)) return "it is not to be optimised";
  if (slot->role == ROLE_ENTER_LOOP || slot->role == ROLE_REPEAT_LOOP) return NULL;
  for (const Node *node = slot->node; node;
       node = node->parent && node->parent->inner ? node->parent : NULL)
    if (node->after.count || node->followers.count) return "an edge was placed on it by hand";
  if (slot->role == ROLE_CHOOSE || slot->role == ROLE_CONDITIONAL)
    return "it is a loop or a branch";
  if (op_meets_ranks(&slot->node->op)) return "it is a collective";
  return slot->kind == WORK_CALL ? "it calls a library" : NULL;
}

/* A block may keep what it has read in its cache, where no write by the host would reach it. */
static bool uses_host_memory(const Plan *plan, const Slot *slot) {
  const Stage *stage = plan->stages.at[slot->stage];
  for (uint32_t i = 0; i < slot->use_count; i++) {
    const StorageUses *used =
        map_get(&stage->storages, plan->uses.at[slot->first_use + i].range.id);
    if (used && (used->storage->pinned || used->storage->device != stage->device)) return true;
  }
  return false;
}

Status slot_read_step(Plan *plan, Slot *slot, const Work *work, Step *step) {
  Device *device = plan->stages.at[slot->stage]->device;
  Task *task = NULL;
  if (slot->role != ROLE_RESTORE) TRY(slot_prepare(plan, slot, &task));
  Status status = slot->kind == WORK_LAUNCH && task
                      ? step_read(step, task, device, slot->disabled)
                      : step_read_transfer(step, task ? task->work : *work, device, slot->disabled);
  if (status == UNPATCHABLE) return step->refusal = "its kernel was not saved with the graph", OK;
  TRY(status);
  if (slot->role == ROLE_GROUP) TRY(slot_describe_group(plan, slot, step));
  if (!step->refusal && uses_host_memory(plan, slot))
    step->refusal = "it uses the memory of the host, or of another device";
  return OK;
}

static Status hold(Stage *stage, Storage *storage, bool write) {
  if (!storage || map_get(&stage->storages, storage->id)) return OK;
  StorageUses *used = mem_alloc(sizeof *used);
  if (!used || map_set(&stage->storages, storage->id, used) != OK) {
    mem_free(used);
    return FAILED;
  }
  *used = (StorageUses){storage, true, NOWHERE, write};
  storage_retain(storage);
  return OK;
}

Status stage_hold(Stage *stage, const Merge *merge) {
  TRY(hold(stage, merge->code, false));
  return hold(stage, merge->scratch, true);
}

/* --- Patches --- */

static Status enlist(SlotList *list, bool *is_listed, int32_t number) {
  if (*is_listed) return OK;
  *is_listed = true;
  return VECTOR_PUSH(*list, number);
}

static Status patch_in_use(const Merged *merged, int32_t slot, ExecNode node) {
  const Stage *stage = merged->stage;
  if (merged->in_use) {
    if (merged->homes[slot].part != NOWHERE || merged->homes[slot].node == NOWHERE) return OK;
    if (node.decides != NO_EXEC_NODE) node.decides = merged->homes[node.decides].node;
    slot = merged->homes[slot].node;
  }
  return DEVICE_CALL(stage->device, exec_patch, stage_exec(stage), (size_t)slot, &node);
}

Status merged_forget_step(Merged *merged, int32_t slot) {
  Home *home = &merged->homes[slot];
  return home->step == NOWHERE ? OK : enlist(&merged->stale, &home->is_stale, slot);
}

Status merged_patch(Plan *plan, Merged *merged, int32_t slot, const ExecNode *node) {
  Home *home = &merged->homes[slot];
  TRY(patch_in_use(merged, slot, *node));
  TRY(enlist(&merged->behind, &home->is_behind, slot));
  if (home->part == NOWHERE || home->step == NOWHERE) return OK;
  if (!merged->is_touched) {
    merged->is_touched = true;
    merged->next_touched = plan->touched;
    plan->touched = merged;
  }
  Part *part = &merged->parts.at[home->part];
  Step *step = &part->merge->steps.at[home->step];
  TRY(enlist(&merged->dirty, &part->is_dirty, home->part));
  if (home->is_stale || !step_is_alike(step, &node->work))
    return enlist(&merged->stale, &home->is_stale, slot);
  merge_set_arguments(part->merge, step, node->work.arguments);
  return OK;
}

/* The only patch of a restore is to disable it, and then its work does not matter. */
static Status read_stale_steps(Plan *plan, Merged *merged) {
  for (; merged->stale.count > 0; merged->stale.count--) {
    int32_t index = merged->stale.at[merged->stale.count - 1];
    Home *home = &merged->homes[index];
    Part *part = &merged->parts.at[home->part];
    Slot *slot = &plan->slots.at[merged->stage->first_slot + (uint32_t)index];
    TRY(slot_read_step(plan, slot, &(Work){slot->kind}, &part->merge->steps.at[home->step]));
    home->is_stale = false;
    part->is_stale = true;
  }
  return OK;
}

static Status catch_up(Plan *plan, Merged *merged) {
  for (; merged->behind.count > 0; merged->behind.count--) {
    int32_t index = merged->behind.at[merged->behind.count - 1];
    Slot *slot = &plan->slots.at[merged->stage->first_slot + (uint32_t)index];
    Task *task = NULL;
    if (slot->role != ROLE_RESTORE) TRY(slot_prepare(plan, slot, &task));
    ExecNode node = {task ? task->work : (Work){slot->kind}, .decides = slot->decides,
                     .disabled = slot->disabled};
    TRY(exec_node_stand_in(&node, merged->stage->device));
    TRY(patch_in_use(merged, index, node));
    merged->homes[index].is_behind = false;
  }
  return OK;
}

static Status update(Plan *plan, Merged *merged) {
  TRY(read_stale_steps(plan, merged));
  for (size_t i = 0; i < merged->dirty.count; i++) {
    Part *part = &merged->parts.at[merged->dirty.at[i]];
    if (!part->is_stale) continue;
    part->is_stale = false;
    merged->refused -= part->merge->refusal != NULL;
    TRY(merge_update(part->merge));
    merged->refused += part->merge->refusal != NULL;
  }
  if (merged->in_use != (merged->refused == 0)) {
    merged->in_use = !merged->in_use;
    TRY(catch_up(plan, merged));
  }
  for (; merged->in_use && merged->dirty.count > 0; merged->dirty.count--) {
    Part *part = &merged->parts.at[merged->dirty.at[merged->dirty.count - 1]];
    part->is_dirty = false;
    TRY(DEVICE_CALL(merged->stage->device, exec_patch, merged->exec, (size_t)part->node,
                    &(ExecNode){part->merge->work, .decides = NO_EXEC_NODE}));
  }
  return OK;
}

Status plan_update_merged(Plan *plan) {
  for (; plan->touched; plan->touched = plan->touched->next_touched) {
    plan->touched->is_touched = false;
    TRY(update(plan, plan->touched));
  }
  return OK;
}
