/* Patching. Building an executable takes time in proportion to the graph, while giving one node new
   arguments takes about a microsecond. But a patch cannot change edges, so it is right only if the
   edited graph would get the edges that the executable has.

   An edit marks its node dirty. Before the next launch, each dirty node's slots are prepared again
   and handed to the back end. If only numbers changed, every use is where it was, and that is all.
   A use that is now on other bytes is a "move". Edges follow from which pairs of slots conflict,
   and a move can change those only on the storage that it left and the one that it entered. So the
   conflicts on just those storages are listed, before and after the moves. If the lists agree, so
   do the edges. Swapping two buffers, or giving a param a fresh one, passes this test.

   The commonest edit is a new number for a kernel's argument, and even preparing is too slow for
   that. So a slot whose node has numbers that follow params to a Spot keeps the work of its last
   patch. While only those numbers change, they are stored at their spots, and the same work goes to
   the back end again.

   Anything else is UNPATCHABLE, and the graph is lowered again. The back end may have been
   patched in part by then, which is harmless, since that executable is never launched again. */
#include "core/plan/patch.h"

#include <stdlib.h>
#include <string.h>

#include "core/graph/restore.h"
#include "core/graph/write_tracker.h"
#include "core/plan/hasten.h"
#include "core/plan/merged.h"
#include "core/plan/pdl.h"

typedef struct Move {
  int32_t use;
  Access to;
} Move;

typedef struct KeptWork {
  Work work;
  char arguments[];
} KeptWork;

typedef VECTOR(uint64_t) Keys;

/* A storage that a move left or entered. */
typedef struct Affected {
  uint64_t id;
  uint64_t stage;
} Affected;

/* Kept between patches, so that the usual one allocates nothing. */
typedef struct Patcher {
  VECTOR(Move) moves;
  VECTOR(Affected) affected;
  Keys uses, slots, before, after;
  Hazards hazards;
  uint64_t round;
} Patcher;

void patcher_free(Patcher *patcher) {
  if (!patcher) return;
  mem_free(patcher->moves.at);
  mem_free(patcher->affected.at);
  mem_free(patcher->uses.at);
  mem_free(patcher->slots.at);
  mem_free(patcher->before.at);
  mem_free(patcher->after.at);
  hazards_free(&patcher->hazards);
  mem_free(patcher);
}

#define rebuild(reason) fail_as(UNPATCHABLE, reason)
#define RESTORES_CHANGE "the buffers to restore may have changed"
#define ORDER_CHANGE "an edit joined buffers that the order of fused nodes took to be apart"

static int by_key(const void *a, const void *b) {
  uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
  return (x > y) - (x < y);
}

static int by_storage(const void *a, const void *b) {
  const Affected *x = a, *y = b;
  return x->id != y->id ? by_key(&x->id, &y->id) : by_key(&x->stage, &y->stage);
}

/* Returns how many are left. */
static size_t sort_unique(void *array, size_t count, size_t size,
                          int (*order)(const void *, const void *)) {
  if (count < 2) return count;
  qsort(array, count, size, order);
  char *last = array, *end = last + count * size;
  for (char *at = last + size; at < end; at += size)
    if (order(last, at) != 0) memmove(last += size, at, size);
  return (size_t)(last - (char *)array) / size + 1;
}

static Status patch_exec_node(Plan *plan, int32_t index, const Work *work) {
  const Slot *slot = &plan->slots.at[index];
  const Stage *stage = plan->stages.at[slot->stage];
  if (work->kind == WORK_NONE) return OK;
  ExecNode exec_node = {*work, .decides = slot->decides, .disabled = slot->disabled};
  TRY(device_usable(stage->device));
  TRY(exec_node_stand_in(&exec_node, stage->device));
  if (!slot_keeps_order(slot, &exec_node.work)) return rebuild("its kernel cannot use PDL");
  index -= (int32_t)stage->first_slot;
  if (stage->merged) return merged_patch(plan, stage->merged, index, &exec_node);
  return DEVICE_CALL(stage->device, exec_patch, stage->exec, (size_t)index, &exec_node);
}

static Status keep_work(Slot *slot, const Work *work) {
  const ParamUse *use = slot->role == ROLE_WORK ? slot->node->param_uses : NULL;
  while (use && use->spot.dtype == DT_NONE) use = use->sibling;
  if (!use) return OK;
  KeptWork *kept = slot->kept;
  if (!kept || kept->work.arguments_size != work->arguments_size) {
    if (!(kept = mem_resize(kept, sizeof *kept + work->arguments_size))) return FAILED;
    slot->kept = kept;
  }
  kept->work = *work;
  kept->work.arguments = memcpy(kept->arguments, work->arguments, work->arguments_size);
  return OK;
}

static Status patch_spots(Plan *plan, int32_t index) {
  const Slot *slot = &plan->slots.at[index];
  const Node *node = slot->node;
  for (const ParamUse *use = node->param_uses; use; use = use->sibling)
    if (use->spot.dtype != DT_NONE)
      TRY(number_store(node->op.values[use->value].number, use->spot.dtype,
                       slot->kept->arguments + use->spot.offset));
  return patch_exec_node(plan, index, &slot->kept->work);
}

/* Nothing writes a descriptor, so one can replace another with no look at the edges. That is done
   at once, since the next slot that is prepared may drop one that the plan does not have. */
static Status replace_descriptor(Plan *plan, int32_t index, int32_t use, const Access *to) {
  Stage *stage = plan->stages.at[plan->slots.at[index].stage];
  uint64_t old = plan->uses.at[use].range.id;
  const StorageUses *used = map_get(&stage->storages, old);
  if (!used->counted || !used->storage->is_descriptor) return rebuild("it uses other memory");
  plan_unlink_use(plan, use);
  plan->uses.at[use].range = range_of(to);
  stage_drop_if_unused(stage, old);
  return plan_link_use(plan, use, to->storage);
}

/* Out of line, like apply_moves, so that a new number does not fetch its instructions. */
__attribute__((noinline)) static Status patch_slot(Plan *plan, int32_t index) {
  Slot *slot = &plan->slots.at[index];
  if (slot->role == ROLE_CONDITIONAL || slot->patched == plan->patcher->round) return OK;
  slot->patched = plan->patcher->round;
  if (slot->role == ROLE_RESTORE) return rebuild(RESTORES_CHANGE);
  Task *task;
  TRY(slot_prepare(plan, slot, &task));
  if (task->work.kind != slot->kind) return rebuild("it does another kind of work");
  if (task->accesses.count != slot->use_count) return rebuild("it uses other memory");
  for (uint32_t i = 0; i < slot->use_count; i++) {
    const Access *to = &task->accesses.at[i];
    const Range *from = &plan->uses.at[slot->first_use + i].range;
    if (from->id == to->storage->id && from->lo == to->lo && from->hi == to->hi &&
        from->write == to->write)
      continue;
    if (to->storage->is_descriptor) {
      TRY(replace_descriptor(plan, index, (int32_t)(slot->first_use + i), to));
      continue;
    }
    if (plan->reordered && to->write && !from->write) return rebuild(ORDER_CHANGE);
    /* Nothing would hold the new handle until the moves are applied. */
    if (slot->kind == WORK_CALL && to->storage->is_code)
      return rebuild("its library has another plan");
    Patcher *patcher = plan->patcher;
    TRY(VECTOR_PUSH(patcher->moves, (Move){(int32_t)(slot->first_use + i), *to}));
    TRY(VECTOR_PUSH(patcher->affected, (Affected){from->id, slot->stage}));
    TRY(VECTOR_PUSH(patcher->affected, (Affected){to->storage->id, slot->stage}));
    Stage *stage = plan->stages.at[slot->stage];
    if (to->storage->is_code && task->label) stage_add_label(stage, task->label);
    if (stage->merged) TRY(merged_forget_step(stage->merged, index - (int32_t)stage->first_slot));
  }
  TRY(keep_work(slot, &task->work));
  return patch_exec_node(plan, index, &task->work);
}

static const StorageUses *uses_of(const Plan *plan, const Affected *affected) {
  return map_get(&plan->stages.at[affected->stage]->storages, affected->id);
}

static bool restores(const Plan *plan, int32_t use) {
  return plan->slots.at[plan->uses.at[use].slot].role == ROLE_RESTORE;
}

/* Appends the pairs of slots that conflict on one storage. Restores are left to update_restore. */
static Status list_conflicts(const Plan *plan, const StorageUses *used, Keys *pairs) {
  Patcher *patcher = plan->patcher;
  const Use *uses = plan->uses.at;
  if (!used || used->writes == 0 || uses[used->first_use].next == NOWHERE) return OK;
  patcher->uses.count = patcher->slots.count = 0;
  for (int32_t use = used->first_use; use != NOWHERE; use = uses[use].next)
    if (!restores(plan, use)) TRY(VECTOR_PUSH(patcher->uses, (uint64_t)use));
  sort_unique(patcher->uses.at, patcher->uses.count, sizeof(uint64_t), by_key);
  hazards_reset(&patcher->hazards);
  for (size_t i = 0; i < patcher->uses.count; i++) {
    const Use *use = &uses[patcher->uses.at[i]];
    hazards_access(&patcher->hazards, &use->range, 0);
    if (i + 1 < patcher->uses.count && uses[patcher->uses.at[i + 1]].slot == use->slot) continue;
    const Hazard *edges;
    size_t count;
    TRY(hazards_next(&patcher->hazards, false, &edges, &count));
    TRY(VECTOR_PUSH(patcher->slots, (uint64_t)use->slot));
    for (size_t e = 0; e < count; e++)
      TRY(VECTOR_PUSH(*pairs, patcher->slots.at[edges[e].from] << 32 | (uint64_t)use->slot));
  }
  return OK;
}

static Status list_all_conflicts(const Plan *plan, Keys *pairs) {
  pairs->count = 0;
  for (size_t i = 0; i < plan->patcher->affected.count; i++)
    TRY(list_conflicts(plan, uses_of(plan, &plan->patcher->affected.at[i]), pairs));
  pairs->count = sort_unique(pairs->at, pairs->count, sizeof(uint64_t), by_key);
  return OK;
}

/* A buffer that the graph made is restored only while the graph uses it. Leaving it altogether,
   as a param does its first buffer, just switches the restore off. */
static Status update_restore(Plan *plan, const Affected *affected) {
  const StorageUses *used = uses_of(plan, affected);
  const Node *point = map_get(&plan->graph->restore_points, affected->id);
  if (!used || !point || (used->writes == 0 && !restore_is_needed(&point->op))) return OK;
  int32_t use = used->first_use;
  if (plan->stages.count > 1 || plan->hides_restored_use) return rebuild(RESTORES_CHANGE);
  if (use == NOWHERE) return OK;
  if (!restores(plan, use) || plan->uses.at[use].next != NOWHERE) return rebuild(RESTORES_CHANGE);
  int32_t index = plan->uses.at[use].slot;
  Slot *slot = &plan->slots.at[index];
  slot->disabled = true;
  plan_unlink_use(plan, use);
  return patch_exec_node(plan, index, &(Work){slot->kind});
}

/* Whether a storage that is written has come to stand for two. Equal edges do not show which of two
   nodes was recorded first, so nodes that changed places as strangers might now be the wrong way
   round. */
static bool has_merged(const Plan *plan, const StorageUses *used) {
  if (!used || used->writes == 0) return false;
  const Use *uses = plan->uses.at;
  for (int32_t use = used->first_use; use != NOWHERE; use = uses[use].next)
    if (uses[use].first_id != uses[used->first_use].first_id) return true;
  return false;
}

/* The edges can stay the same while a kernel that loads a storage early comes to follow a write. */
static Status stop_early_loads(Plan *plan, const StorageUses *used) {
  if (!used || used->writes == 0) return OK;
  for (int32_t use = used->first_use; use != NOWHERE; use = plan->uses.at[use].next) {
    if (!use_unsettle(plan, used, use)) continue;
    int32_t index = plan->uses.at[use].slot;
    Task *task;
    TRY(slot_prepare(plan, &plan->slots.at[index], &task));
    TRY(patch_exec_node(plan, index, &task->work));
  }
  return OK;
}

__attribute__((noinline)) static Status apply_moves(Plan *plan) {
  Patcher *patcher = plan->patcher;
  patcher->affected.count =
      sort_unique(patcher->affected.at, patcher->affected.count, sizeof(Affected), by_storage);
  TRY(list_all_conflicts(plan, &patcher->before));
  for (size_t i = 0; i < patcher->moves.count; i++) {
    const Move *move = &patcher->moves.at[i];
    plan_unlink_use(plan, move->use);
    plan->uses.at[move->use].range = range_of(&move->to);
    TRY(plan_link_use(plan, move->use, move->to.storage));
  }
  TRY(list_all_conflicts(plan, &patcher->after));
  size_t count = patcher->before.count;
  if (count != patcher->after.count ||
      (count && memcmp(patcher->before.at, patcher->after.at, count * sizeof(uint64_t)) != 0))
    return rebuild("an edit changed the edges");
  for (size_t i = 0; i < patcher->affected.count; i++) {
    const Affected *affected = &patcher->affected.at[i];
    if (plan->reordered && has_merged(plan, uses_of(plan, affected))) return rebuild(ORDER_CHANGE);
    TRY(stop_early_loads(plan, uses_of(plan, affected)));
    TRY(update_restore(plan, affected));
    stage_drop_if_unused(plan->stages.at[affected->stage], affected->id);
  }
  return OK;
}

static bool code_has_changed(const Plan *plan) {
  for (size_t i = 0; i < plan->stages.count; i++) {
    const Map *storages = &plan->stages.at[i]->storages;
    for (size_t j = 0; j < storages->capacity; j++) {
      const StorageUses *used = storages->slots[j].value;
      if (used && used->storage->changed > plan->epoch) return true;
    }
  }
  return false;
}

/* What a Lua step has since been seen to write may be restored already, for another writer. */
static Status take_in_observed_writes(Plan *plan, const Node *step) {
  FOR_OBSERVED_WRITES(observed, &step->op) {
    if (observed->epoch <= plan->epoch) break;
    Node *point = map_get(&plan->graph->restore_points, observed->storage->id);
    if (!point) continue;
    if (point->link == NOWHERE || plan->slots.at[plan->links.at[point->link].slot].disabled)
      TRY(map_set(&plan->unrestored, observed->storage->id, point));
    plan->hides_restored_use = true;
  }
  return OK;
}

/* Each observed write raises the epoch by one. Where a step's own account for the whole rise, the
   rest of the plan needs no search, which after each of many steps would be quadratic. */
static bool explains_epoch(const Plan *plan, const Node *step) {
  uint64_t epoch = plan->graph->context->epoch;
  FOR_OBSERVED_WRITES(observed, &step->op) {
    if (observed->epoch != epoch || epoch == plan->epoch) break;
    epoch--;
  }
  return epoch == plan->epoch;
}

static Status catch_up(Plan *plan, const Node *step) {
  if (step && explains_epoch(plan, step)) return take_in_observed_writes(plan, step);
  if (code_has_changed(plan)) return rebuild("a module was reloaded, or a kernel's attribute set");
  for (size_t i = 0; i < plan->stages.count; i++)
    if (plan->stages.at[i]->host_step)
      TRY(take_in_observed_writes(plan, plan->stages.at[i]->host_step));
  return OK;
}

static Status patch_node(Plan *plan, const Node *node) {
  void *storages = node->link == NOWHERE ? map_get(&plan->slotless, node->id) : NULL;
  if (storages && storages != node_storages_key(node) &&
      (plan->hides_restored_use || node_hides_restored_use(plan, node)))
    return rebuild(RESTORES_CHANGE);
  bool only_spots = node->only_spots && plan->epoch == plan->graph->context->epoch;
  for (int32_t link = node->link; link != NOWHERE; link = plan->links.at[link].next) {
    int32_t index = plan->links.at[link].slot;
    TRY(only_spots && plan->slots.at[index].kept ? patch_spots(plan, index)
                                                 : patch_slot(plan, index));
  }
  return OK;
}

static Status patch_dirty_nodes(Plan *plan) {
  Graph *graph = plan->graph;
  if (!plan->instantiated) return rebuild("it was edited before it was built");
  if (!plan->patcher && !(plan->patcher = mem_alloc(sizeof(Patcher)))) return FAILED;
  plan->patcher->round++;
  plan->patcher->moves.count = plan->patcher->affected.count = 0;
  for (; graph->dirty; graph->dirty = graph->dirty->next_dirty) {
    Node *node = graph->dirty;
    node->dirty = false;
    Status status = patch_node(plan, node);
    if (status == UNPATCHABLE) error_prefix("node '%s' was edited", node_name(node));
    TRY(status);
  }
  return plan->patcher->moves.count ? apply_moves(plan) : OK;
}

Status plan_patch(Plan *plan, const Node *step) {
  const Graph *graph = plan->graph;
  if (graph->dirty) TRY(patch_dirty_nodes(plan));
  if (plan->epoch != graph->context->epoch) {
    TRY(catch_up(plan, step));
    plan->epoch = graph->context->epoch;
  }
  return plan->touched ? plan_update_merged(plan) : OK;
}

bool plan_lacks_restore(const Plan *plan, size_t steps_passed) {
  if (plan->unrestored.count == 0) return false;
  if (steps_passed == 0) return true;   /* a new replay starts with a whole plan */
  if (plan->has_junctions) return true; /* any restore point may come next */
  const size_t *marks = plan->skipped_before.at;
  size_t end =
      steps_passed < plan->skipped_before.count ? marks[steps_passed] : plan->skipped.count;
  for (size_t i = marks[steps_passed - 1]; i < end; i++)
    if (map_get(&plan->unrestored, plan->skipped.at[i])) return true;
  return false;
}
