/* A stage's second executable, in which some launches are merged: see core/merge.

   The plain executable is built as well, and stays. An edit can break a proof, or bring a kernel
   that cannot be merged. The stage then launches the plain one, until an edit mends that. So
   merging never costs a rebuild. Only the executable in use is patched. The other falls behind, and
   catches up when its turn comes. */
#ifndef GG_CORE_PLAN_MERGED_H
#define GG_CORE_PLAN_MERGED_H

#include "core/merge/merge.h"
#include "core/plan/plan.h"

/* Where one slot of the stage has gone. */
typedef struct Home {
  int32_t node;  /* the exec node that stands for it, or NOWHERE */
  int32_t part;  /* or NOWHERE */
  int16_t step;  /* in that part, or NOWHERE if it is left out, as idle kernels are */
  bool is_stale; /* its step must be read again */
  bool is_behind;
} Home;

/* Neighbouring slots that are one merge. Slots count from the stage's first, here and below. */
typedef struct Part {
  Merge *merge;
  int32_t first, end;
  int32_t node;
  bool keeps_depth; /* it has an idle kernel beside it: see merging.c */
  bool is_stale, is_dirty;
} Part;

typedef VECTOR(int32_t) SlotList;

typedef struct Merged {
  Stage *stage;
  Handle exec;
  Home *homes;
  VECTOR(Part) parts;
  ExecNodes pending;
  size_t refused; /* how many parts are */
  bool in_use;
  SlotList stale, behind, dirty; /* the last is of parts */
  bool is_touched;
  struct Merged *next_touched;
} Merged;

void merged_free(Merged *merged);
Status merged_derive_nodes(const Plan *plan, Merged *merged); /* once each slot has its part */
Status merged_instantiate(Merged *merged);

static inline Handle stage_exec(const Stage *stage) {
  return stage->merged && stage->merged->in_use ? stage->merged->exec : stage->exec;
}

/* Takes a slot's new exec node in place of the back end. Once all are in, and the plan's uses are
   up to date, plan_update_merged finishes. */
Status merged_patch(Plan *plan, Merged *merged, int32_t slot, const ExecNode *node);
Status plan_update_merged(Plan *plan);

/* Comes before the patch of a slot whose uses have moved. Its arguments need not show that, since a
   view can grow and keep its address. */
Status merged_forget_step(Merged *merged, int32_t slot);

/* `work` is the slot's, if that is a restore. This leaves Step.decides alone. */
Status slot_read_step(Plan *plan, Slot *slot, const Work *work, Step *step);

/* Whether the slot could be merged for all that its node is, or else why not. */
const char *slot_refusal(const Slot *slot);

/* Makes the stage keep the merge's code and scratch memory, and order its launches by them. */
Status stage_hold(Stage *stage, const Merge *merge);

#endif
