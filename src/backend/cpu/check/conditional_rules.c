#include "backend/cpu/check/conditional_rules.h"

/* What the edges say of one exec node. In a body, conditionals and the launches that decide them
   take turns. A turn is given as its node's index plus one, or 0 for none. */
typedef struct Reach {
  size_t latest;     /* the latest turn among it and those that lead to it */
  size_t last_inner; /* of a conditional: the latest turn so far in its bodies */
  uint32_t launches; /* the most on any path that leads away from it */
  bool preceded;     /* by a launch or a conditional */
  bool followed;     /* by anything */
} Reach;

static Status racy(const char *reason) { return fail("the graph could race in CUDA: %s", reason); }

static Status check_forward(const ExecNode *exec_nodes, Reach *reach, size_t i) {
  const ExecNode *exec_node = &exec_nodes[i];
  Reach *own = &reach[i];
  for (uint32_t e = 0; e < exec_node->after_count; e++) {
    const Reach *earlier = &reach[exec_node->after[e]];
    if (earlier->latest > own->latest) own->latest = earlier->latest;
    own->preceded |= earlier->preceded || earlier->latest ||
                     work_launches(&exec_nodes[exec_node->after[e]].work);
  }
  bool takes_turn = work_is_conditional(&exec_node->work) || exec_node->decides != NO_EXEC_NODE;
  if (!takes_turn || exec_node->parent == NO_EXEC_NODE) return OK;
  size_t previous = reach[exec_node->parent].last_inner;
  if (previous && exec_nodes[previous - 1].body == exec_node->body && own->latest != previous)
    return racy("two conditionals, or their deciders, run side by side in a body");
  own->latest = reach[exec_node->parent].last_inner = i + 1;
  return OK;
}

static Status check_backward(const ExecNode *exec_nodes, Reach *reach, size_t i) {
  const ExecNode *exec_node = &exec_nodes[i];
  const Reach *own = &reach[i];
  bool launch = work_launches(&exec_node->work);
  if (exec_node->parent == NO_EXEC_NODE) {
    if (work_is_conditional(&exec_node->work) && !own->launches)
      return racy("no launch follows a conditional");
  } else if (exec_nodes[exec_node->parent].work.kind == WORK_WHILE) {
    if (!own->followed && exec_node->decides != exec_node->parent)
      return racy("a loop's test does not wait for the whole pass");
    if (launch && !own->preceded && own->launches < 2)
      return racy("a loop's test is less than two kernels deep");
  }
  for (uint32_t e = 0; e < exec_node->after_count; e++) {
    Reach *earlier = &reach[exec_node->after[e]];
    earlier->followed = true;
    if (own->launches + launch > earlier->launches) earlier->launches = own->launches + launch;
  }
  return OK;
}

Status cpu_check_conditional_rules(const ExecNode *exec_nodes, size_t count) {
  Reach *reach = mem_array(count, sizeof *reach);
  if (!reach) return FAILED;
  Status status = OK;
  for (size_t i = 0; i < count && status == OK; i++) status = check_forward(exec_nodes, reach, i);
  for (size_t i = count; i > 0 && status == OK; i--)
    status = check_backward(exec_nodes, reach, i - 1);
  mem_free(reach);
  return status;
}
