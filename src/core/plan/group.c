/* The pass that fuses: each run of neighbouring maps and reduces becomes as few groups as it can,
   and each group one item. */
#include "core/plan/group.h"

#include "core/graph/restore.h"
#include "core/map/group_launch.h"

Node *group_next_node(Node *node) {
  do node = node->next;
  while (node && op_is_restore_point(&node->op));
  return node;
}

/* An edge placed by hand keeps a node's slot to itself, and so does optimize = false around it. */
static bool may_fuse(const Node *node) {
  return !graph_is_unoptimized(node->graph) && node->after.count == 0 && node->followers.count == 0;
}

/* Only nodes that are neighbours in one body fuse, since a patch finds a group's members by walking
   from the first. */
bool group_may_follow(const Item *item, const Item *next) {
  return item->slot.role == ROLE_GROUP && next->slot.role == ROLE_GROUP &&
         next->slot.node == group_next_node(item->slot.node) && may_fuse(item->slot.node) &&
         may_fuse(next->slot.node);
}

static Status fit_scratch(Lowering *lowering, Slot *slot, const Group *group) {
  size_t bytes = group_scratch_bytes(group);
  if (bytes <= (slot->scratch ? slot->scratch->bytes : 0)) return OK;
  TRY(VECTOR_RESERVE(lowering->scratch, lowering->scratch.count + 1));
  TRY(scratch_new(slot->node->op.device, bytes, &slot->scratch));
  return VECTOR_PUSH(lowering->scratch, slot->scratch);
}

/* Grows the first item's group over as many of those before `end` as it can take. */
static Status grow_group(Lowering *lowering, Item *first, const Item *end) {
  Group group;
  group_begin(&group);
  group_add(&group, &first->slot.node->op, true);
  for (const Item *next = first + 1; next < end && group_may_follow(next - 1, next); next++)
    if (!group_add(&group, &next->slot.node->op, true)) break;
  first->slot.members = (uint8_t)group.member_count;
  return fit_scratch(lowering, &first->slot, &group);
}

static Status fuse_block(Lowering *lowering, Items *items) {
  size_t kept = 0;
  for (size_t i = 0; i < items->count; kept++) {
    Item *item = &items->at[i];
    bool is_group = item->slot.role == ROLE_GROUP;
    if (is_group) TRY(grow_group(lowering, item, items->at + items->count));
    if (kept < i) items->at[kept] = *item;
    i += is_group ? item->slot.members : 1;
  }
  items->count = kept;
  return OK;
}

Status pass_fuse(Lowering *lowering) {
  for (size_t i = 0; i < lowering->blocks.count; i++)
    TRY(fuse_block(lowering, &lowering->blocks.at[i]->items));
  return OK;
}

Status group_take_loop_test(Lowering *lowering, Slot *slot, const Node *loop) {
  ASSERT(slot->role == ROLE_GROUP);
  Node *node = slot->node;
  if (node->parent != loop || !may_fuse(node)) return OK;
  Group group;
  group_begin(&group);
  for (int i = 0; i < slot->members; i++, node = group_next_node(node))
    group_add(&group, &node->op, true);
  slot->tests_loop = !node && group_add_loop_test(&group, &loop->op, true);
  return fit_scratch(lowering, slot, &group);
}

/* After an edit this may fail where lowering did not, which leads to a new plan. */
Status slot_prepare_group(const Slot *slot, Task *task) {
  const Node *loop = slot->tests_loop ? slot->node->parent : NULL;
  Group group;
  group_begin(&group);
  bool fits = true, any_runs = loop != NULL;
  for (Node *node = slot->node; fits && group.member_count < slot->members;
       node = group_next_node(node)) {
    TRY(elementwise_use(&node->op, task));
    fits = group_add(&group, &node->op, node_runs(node));
    any_runs |= node_runs(node);
  }
  if (fits && loop) fits = group_add_loop_test(&group, &loop->op, node_runs(loop));
  if (!fits || group_scratch_bytes(&group) > (slot->scratch ? slot->scratch->bytes : 0))
    return fail_as(UNPATCHABLE, "the nodes no longer fit one kernel");
  task->idle = !any_runs;
  return group_launch(&group, slot->scratch, task);
}
