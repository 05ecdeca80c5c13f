/* Two steps that use the same bytes need no barrier if each of those bytes belongs to one thread in
   both. Then that thread's own order is all the order there is. If each belongs to one block, the
   block's own barrier will do.

   So take one pattern that covers both steps, and see whether it keeps its owners apart. It does if
   its steps are like the places of a number: in rising order, each goes past all that the earlier
   ones can reach, and the period goes past them all. For blocks as owners, a block's threads are
   first folded into the width, and so are the blocks of a bundle. */
#include "core/merge/proof.h"

#include <stdlib.h>

_Atomic Wait longest_wait = WAIT_FOR_ALL;

static Claim claim_of(const Step *step, const Reach *reach) {
  Claim claim = {*reach, .strand = step->strand, .bundle = step->bundle,
                 .by_all = step->tells && reach->is_result};
  step_extents(step, claim.extents);
  return claim;
}

static bool is_linear(const uint32_t *xyz) { return xyz[1] == 1 && xyz[2] == 1; }

/* Whether equal coordinates are the same thread, or block, in both. */
static bool count_alike(const uint32_t *a, const uint32_t *b) {
  return (is_linear(a) && is_linear(b)) || memcmp(a, b, sizeof(Dim3)) == 0;
}

/* Takes `count` neighbouring values of one coordinate as a single owner. */
static void fold(Claim *claim, int coordinate, uint32_t count) {
  AccessPattern *p = &claim->reach.pattern;
  uint32_t *extent = &claim->extents[coordinate];
  if (count > *extent) count = *extent;
  int64_t step = p->steps[coordinate], width = p->width + llabs(step) * (count - 1);
  if (step < 0) p->start += step * (count - 1);
  *extent = (*extent - 1) / count + 1;
  bool fits = p->width && width < INT32_MAX / 2 && llabs(step) * count < INT32_MAX / 2;
  p->width = fits ? (int32_t)width : 0;
  p->steps[coordinate] = fits ? (int32_t)(step * count) : 0;
}

static bool keeps_owners_apart(const Claim *a, const Claim *b) {
  AccessPattern x = a->reach.pattern, y = b->reach.pattern;
  uint32_t extents[COORDINATES];
  for (int i = 0; i < COORDINATES; i++) {
    extents[i] = a->extents[i] > b->extents[i] ? a->extents[i] : b->extents[i];
    if (a->extents[i] == 1) x.steps[i] = y.steps[i]; /* the coordinate is only ever 0 */
    else if (b->extents[i] == 1) y.steps[i] = x.steps[i];
  }
  AccessPattern both = access_union(x, y);
  for (int64_t reached = both.width; both.width;) {
    int least = -1;
    for (int i = 0; i < COORDINATES; i++)
      if (extents[i] > 1 && (least < 0 || abs(both.steps[i]) < abs(both.steps[least]))) least = i;
    if (least < 0) return !both.period || both.period >= reached;
    if (abs(both.steps[least]) < reached) break;
    reached += llabs(both.steps[least]) * (extents[least] - 1);
    extents[least] = 1;
  }
  return false;
}

static bool is_in_first_block(const Claim *claim) {
  const uint32_t *grid = claim->extents + BLOCK_INDEX;
  return !claim->by_all && (uint64_t)grid[0] * grid[1] * grid[2] <= claim->bundle;
}

static Wait prove(Claim a, Claim b) {
  if (b.by_all) return a.reach.write ? WAIT_FOR_ALL : WAIT_FOR_THREAD;
  if (a.by_all) return b.reach.write ? WAIT_FOR_ALL : WAIT_FOR_BLOCK;
  Wait otherwise = is_in_first_block(&a) && is_in_first_block(&b) ? WAIT_FOR_BLOCK : WAIT_FOR_ALL;
  const uint32_t *grid_a = a.extents + BLOCK_INDEX, *grid_b = b.extents + BLOCK_INDEX;
  bool linear = is_linear(grid_a) && is_linear(grid_b);
  if (!a.reach.pattern.width || !b.reach.pattern.width) return otherwise;
  if (a.bundle == b.bundle ? !count_alike(grid_a, grid_b) : !linear) return otherwise;
  if (a.bundle == b.bundle && count_alike(a.extents, b.extents) && keeps_owners_apart(&a, &b))
    return WAIT_FOR_THREAD;
  for (int i = THREAD_INDEX; i < BLOCK_INDEX; i++) fold(&a, i, UINT32_MAX), fold(&b, i, UINT32_MAX);
  if (linear) fold(&a, BLOCK_INDEX, a.bundle), fold(&b, BLOCK_INDEX, b.bundle);
  return keeps_owners_apart(&a, &b) ? WAIT_FOR_BLOCK : otherwise;
}

/* What must come between two claims of one strand, which conflict. */
static Wait wait_between(const Claim *earlier, const Claim *later) {
  Wait wait = prove(*earlier, *later), longest = longest_wait;
  return wait < longest ? wait : longest;
}

static bool same_claim(const Claim *a, const Claim *b) {
  return a->reach.lo == b->reach.lo && a->reach.hi == b->reach.hi &&
         a->reach.write == b->reach.write && a->strand == b->strand && a->bundle == b->bundle &&
         a->by_all == b->by_all && memcmp(a->extents, b->extents, sizeof a->extents) == 0 &&
         memcmp(&a->reach.pattern, &b->reach.pattern, sizeof(AccessPattern)) == 0;
}

Wait claims_wait(const Claims *claims, const Step *step) {
  Wait longest = WAIT_FOR_THREAD;
  for (size_t r = 0; r < step->reaches.count; r++)
    for (size_t i = 0; i < claims->count && longest < WAIT_FOR_ALL; i++) {
      if (!reaches_conflict(&claims->at[i].reach, &step->reaches.at[r])) continue;
      Claim own = claim_of(step, &step->reaches.at[r]);
      Wait wait = wait_between(&claims->at[i], &own);
      if (longest < wait) longest = wait;
    }
  return longest;
}

Status claims_add(Claims *claims, const Step *step) {
  for (size_t r = 0; r < step->reaches.count; r++) {
    Claim claim = claim_of(step, &step->reaches.at[r]);
    size_t i = claims->count;
    while (i > 0 && !same_claim(&claims->at[i - 1], &claim)) i--;
    if (i == 0) TRY(VECTOR_PUSH(*claims, claim));
  }
  return OK;
}
