#include "backend/cpu/check/conditional_rules.h"

/* What the edges say of one step. A conditional is given as its step's index plus one, or 0. */
typedef struct Reach {
  size_t latest;     /* the latest conditional among it and those that lead to it */
  size_t last_inner; /* of a conditional: the latest one so far in its bodies */
  uint32_t launches; /* the most on any path that leads away from it */
  bool preceded;     /* by a launch or a conditional */
  bool followed;     /* by anything */
} Reach;

static Status racy(const char *shape) { return fail("the graph could race in CUDA: %s", shape); }

static Status check_forward(const ExecNode *steps, Reach *reach, size_t i) {
  const ExecNode *step = &steps[i];
  Reach *own = &reach[i];
  for (uint32_t e = 0; e < step->after_count; e++) {
    const Reach *earlier = &reach[step->after[e]];
    if (earlier->latest > own->latest) own->latest = earlier->latest;
    own->preceded |=
        earlier->preceded || earlier->latest || steps[step->after[e]].work.kind == WORK_LAUNCH;
  }
  if (!work_is_conditional(&step->work) || step->parent == NO_EXEC_NODE) return OK;
  size_t previous = reach[step->parent].last_inner;
  if (previous && steps[previous - 1].body == step->body && own->latest != previous)
    return racy("two conditionals run side by side in a body");
  own->latest = reach[step->parent].last_inner = i + 1;
  return OK;
}

static Status check_backward(const ExecNode *steps, Reach *reach, size_t i) {
  const ExecNode *step = &steps[i];
  const Reach *own = &reach[i];
  bool launch = step->work.kind == WORK_LAUNCH;
  if (step->parent == NO_EXEC_NODE) {
    if (work_is_conditional(&step->work) && !own->launches)
      return racy("no launch follows a conditional");
  } else if (steps[step->parent].work.kind == WORK_WHILE) {
    if (!own->followed && step->decides != step->parent)
      return racy("a loop's test does not wait for the whole pass");
    if (launch && !own->preceded && own->launches < 2)
      return racy("a loop's test is less than two kernels deep");
  }
  for (uint32_t e = 0; e < step->after_count; e++) {
    Reach *earlier = &reach[step->after[e]];
    earlier->followed = true;
    if (own->launches + launch > earlier->launches) earlier->launches = own->launches + launch;
  }
  return OK;
}

Status cpu_check_shapes(const ExecNode *steps, size_t count) {
  Reach *reach = mem_array(count, sizeof *reach);
  if (!reach) return FAILED;
  Status status = OK;
  for (size_t i = 0; i < count && status == OK; i++) status = check_forward(steps, reach, i);
  for (size_t i = count; i > 0 && status == OK; i--) status = check_backward(steps, reach, i - 1);
  mem_free(reach);
  return status;
}
