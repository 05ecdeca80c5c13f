/* The slots of a plan that hold maps and reduces. */
#include "core/graph/restore.h"
#include "core/map/group_launch.h"
#include "core/plan/plan.h"

Node *group_next_node(Node *node) {
  do node = node->next;
  while (node && node->op.type == &restore_op);
  return node;
}

/* An edge placed by hand keeps a node's slot to itself, and so does optimize = false around it. */
static bool may_fuse(const Node *node) {
  return !graph_is_unoptimized(node->graph) && op_is_elementwise(&node->op) &&
         node->after.count == 0 && node->followers.count == 0;
}

static bool restores_before(const Node *node, const Node *next, const Map *restored) {
  for (node = node->next; node != next; node = node->next)
    if (map_get(restored, (uint64_t)node->op.tag)) return true;
  return false;
}

Status slot_gather_group(Slot *slot, const Map *restored, int32_t loop) {
  Node *node = slot->node;
  Group group;
  group_begin(&group);
  group_add(&group, &node->op, true);
  slot->decides = NO_EXEC_NODE;
  for (Node *next; may_fuse(node); node = next) {
    next = group_next_node(node);
    if (restores_before(node, next, restored)) break;
    if (!next && loop != NO_EXEC_NODE && group_add_loop_test(&group, &node->parent->op, true))
      slot->decides = loop;
    if (!next || !may_fuse(next) || !group_add(&group, &next->op, true)) break;
  }
  slot->members = (uint8_t)group.member_count;
  size_t bytes = group_scratch_bytes(&group);
  return bytes ? scratch_new(node->op.device, bytes, &slot->scratch) : OK;
}

/* After an edit this may fail where the layout did not, which leads to a new plan. */
Status slot_prepare_group(const Slot *slot, Task *task) {
  const Node *loop = slot->decides == NO_EXEC_NODE ? NULL : slot->node->parent;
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
    return fail("the nodes no longer fit one kernel");
  /* With nothing to run, the step is disabled and keeps the kernel that it will need again. */
  task->idle = !any_runs;
  for (size_t i = 0; task->idle && i < group.member_count; i++) group.members[i].runs = true;
  return group_launch(&group, slot->scratch, task);
}
