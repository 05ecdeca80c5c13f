/* A conditional with n bodies has n + 1 junctions: one before its first body, and one at the end of
   each. So to run body i is to go on from junction i, and to leave the conditional is to go on from
   its last. The host reads the flag or the index as any script would, by waiting for its writers.

   Nothing here is built ahead. Each decision looks at the node as it is then, so an edit needs no
   patch. The count of a loop's passes is in the replay, and so outlasts a plan that a Lua step has
   ended. */
#include "core/plan/junction.h"

#include "core/ops/conditional.h"

enum { NO_BODY = BRANCH_LIMIT };

/* Each pass is waited for, even if its flag is not, so that an interrupt finds little queued. */
static Status test_loop(const Op *op, Stream *current, Timepoint last, int64_t made,
                        uint32_t *body) {
  bool again;
  if (made > 0) TRY(timepoint_wait(last));
  TRY(context_check_interrupt(op->device->context));
  TRY(host_test_loop(op, made, current, &again));
  *body = again ? 0 : NO_BODY;
  return OK;
}

static Status decide(Plan *plan, const Junction *junction, Stream *current, Replay *replay,
                     uint32_t *body) {
  const Node *node = junction->conditional.node;
  bool loops = node->op.type->form == FORM_WHILE;
  *body = NO_BODY;
  if (!node_runs(node) || (!loops && !junction->enters)) return OK;
  if (plan->has_after) TRY(context_sync(plan->graph->context));
  Op room;
  const Op *op;
  TRY(plan_bind(plan, &junction->conditional, 1, &room, &op));
  if (!loops) return host_choose(op, body);
  int64_t *passes = &replay->passes[node_depth(node) - 1],
          made = junction->enters ? 0 : *passes + 1;
  TRY(test_loop(op, current, replay->last, made, body));
  *passes = made;
  return OK;
}

static const Junction *junction_at(const Plan *plan, size_t stage) {
  return &plan->stages.at[stage]->junction;
}

Status junction_cross(Plan *plan, Stream *current, Replay *replay) {
  size_t at = replay->stage;
  uint32_t body;
  TRY(decide(plan, junction_at(plan, at), current, replay, &body));
  if (body == 0 && !junction_at(plan, at)->enters) at = junction_at(plan, at)->next;
  for (; body > 0 && junction_at(plan, at)->next > at; body--) at = junction_at(plan, at)->next;
  replay->stage = at;
  return OK;
}
