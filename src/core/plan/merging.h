/* What merging.c shares with runs.c. Slots count from the stage's first. */
#ifndef GG_CORE_PLAN_MERGING_H
#define GG_CORE_PLAN_MERGING_H

#include "core/plan/merged.h"

typedef struct Merger {
  Plan *plan;
  Merged *merged;
  Slot *slots;
  const ExecNode *nodes;
  int32_t count;
  struct Runs *runs; /* null until two launches are neighbours */
} Merger;

static inline Status merger_note(Merger *m, int32_t slot, const Node *culprit, const char *why) {
  return VECTOR_PUSH(m->plan->notes, (Note){m->slots[slot].node, culprit, why});
}

/* Takes the slots in order, and then `count`. A run becomes a part, not yet built, at the first
   slot that is not in it. */
Status runs_take(Merger *m, int32_t slot);
void runs_free(struct Runs *runs);

#endif
