/* A loop as one kernel, whose blocks are all resident and run each step together.

   The blocks wait for each other only where no proof spares them: a step waits for all if it
   conflicts with one since the last such wait, and nothing less will do. Two things make that rare.

   - A kernel's blocks can be taken in bundles, so that a bundle covers the same elements as one
     block of a map or a reduce beside it.
   - A reduce tells its total to all blocks, and each runs the epilogue and stores its scalars. So
   none need wait for another's. To be told also shows that all have finished their reading.

   A barrier costs little in one block, more in a cluster and most in a grid. But fewer blocks must
   take more turns. So each way is estimated, and the fastest is taken if it beats separate
   launches. */
#include "core/merge/merge.h"

/* In nanoseconds. They are round estimates, from runs on an H200. */
enum {
  WHILE_PASS = 4500,
  REPLAY = 2000,
  LAUNCH = 700,
  TRIP = 300,      /* to memory */
  NEAR_TRIP = 120, /* in a lone block, which keeps its cache */
  BLOCK_BARRIER = 40
};
static const int64_t barrier_costs[] = {
    [SPAN_BLOCK] = 40, [SPAN_CLUSTER] = 500, [SPAN_GRID] = 1100};

/* With more threads on a multiprocessor, each would have too few registers. */
enum { CLUSTER_BLOCKS = 8, PROCESSOR_THREADS = 1024, PROCESSOR_BLOCKS = 4 };

static const int64_t NEVER = INT64_MAX / 2;

uint32_t resident_crowding(const Merge *merge) {
  return (uint32_t)divide_up(merge->blocks, merge->device->properties.loop_processors);
}

static bool steps_conflict(const Step *a, const Step *b) {
  for (size_t i = 0; i < a->reaches.count; i++)
    for (size_t j = 0; j < b->reaches.count; j++)
      if (reaches_conflict(&a->reaches.at[i], &b->reaches.at[j])) return true;
  return false;
}

/* The longest path through a pass. It is 0, which no merged kernel beats, if two slow steps could
   run side by side. */
static int64_t cost_apart(const Merge *merge) {
  const Step *steps = merge->steps.at;
  const DeviceProperties *device = &merge->device->properties;
  uint64_t capacity = (uint64_t)device->loop_processors * device->max_threads_per_processor;
  int64_t ends[LOOP_STEP_LIMIT], longest = 0;
  size_t follows[LOOP_STEP_LIMIT], last_slow = 0; /* 1 + the latest slow step before each */
  for (size_t i = merge->has_entry; i < merge->steps.count; i++) {
    int64_t start = 0;
    follows[i] = 0;
    for (size_t j = merge->has_entry; j < i; j++) {
      if (!steps_conflict(&steps[j], &steps[i])) continue;
      if (start < ends[j]) start = ends[j];
      if (follows[i] < follows[j]) follows[i] = follows[j];
    }
    if (!step_is_quick(&steps[i])) {
      if (follows[i] != last_slow) return 0;
      follows[i] = last_slow = i + 1;
    }
    int64_t waves =
        (int64_t)divide_up((uint64_t)step_blocks(&steps[i]) * step_threads(&steps[i]), capacity);
    ends[i] = start + LAUNCH + waves * steps[i].weight * TRIP;
    if (longest < ends[i]) longest = ends[i];
  }
  return longest + (merge->has_entry ? WHILE_PASS : REPLAY);
}

/* How many of the step's blocks cover what one block of a generated kernel does. */
static uint8_t matching_bundle(const Merge *merge, const Step *step) {
  for (const Reach *own = step->reaches.at; own < step->reaches.at + step->reaches.count; own++) {
    int32_t each = own->pattern.steps[BLOCK_INDEX];
    FOR_STEPS(other, merge) {
      for (size_t i = 0; other->is_ours && each > 0 && i < other->reaches.count; i++) {
        int32_t wanted = other->reaches.at[i].pattern.steps[BLOCK_INDEX];
        if (reaches_conflict(own, &other->reaches.at[i]) && wanted > each && wanted % each == 0 &&
            wanted / each <= BUNDLE_LIMIT)
          return (uint8_t)(wanted / each);
      }
    }
  }
  return 1;
}

static void choose_bundles(Merge *merge, bool matched) {
  FOR_STEPS(step, merge)
  step->bundle = matched && !step->is_ours ? matching_bundle(merge, step) : 1;
}

static void drop_reads(Claims *claims) {
  size_t kept = 0;
  for (size_t i = 0; i < claims->count; i++)
    if (claims->at[i].reach.write) claims->at[kept++] = claims->at[i];
  claims->count = kept;
}

/* Gives the steps their waits, for the blocks and the bundles as they are, and a pass its cost. */
static Status place_waits(Merge *merge, int64_t *cost) {
  *cost = barrier_costs[merge->span];
  merge->claims.count = 0;
  FOR_STEPS(step, merge) {
    uint32_t blocks = step_blocks(step);
    step->strand = 0;
    step->tells = step->can_tell && blocks > 1 && blocks <= merge->blocks;
    step->wait = (uint8_t)claims_wait(&merge->claims, step);
    /* A block's total says that it has done its reading, even in threads that the reduce lacks. */
    if (step->tells && step->wait == WAIT_FOR_THREAD && step_threads(step) < merge->threads)
      step->wait = WAIT_FOR_BLOCK;
    if (merge->has_entry && step == merge->steps.at) continue;
    if (step->wait == WAIT_FOR_ALL) merge->claims.count = 0;
    TRY(claims_add(&merge->claims, step));
    if (step->tells) drop_reads(&merge->claims);
    int64_t turns =
        (int64_t)divide_up(divide_up(blocks, step->bundle), merge->blocks) * step->bundle;
    if (step_threads(step) > merge->threads || (turns > 1 && !step_is_quick(step)))
      return *cost = NEVER, OK;
    *cost += turns * step->weight * (merge->span == SPAN_BLOCK ? NEAR_TRIP : TRIP);
    *cost += step->wait == WAIT_FOR_ALL ? barrier_costs[merge->span] : BLOCK_BARRIER;
  }
  return OK;
}

static uint32_t most_blocks(const Merge *merge, Span span) {
  const DeviceProperties *device = &merge->device->properties;
  uint32_t each =
      PROCESSOR_THREADS / (uint32_t)round_up(merge->threads, PROCESSOR_THREADS / PROCESSOR_BLOCKS);
  if (span == SPAN_GRID) return device->loop_processors * each;
  return span == SPAN_CLUSTER && device->clusters ? CLUSTER_BLOCKS : 1;
}

static void choose_blocks(Merge *merge, Span span) {
  uint32_t wanted = 1, most = most_blocks(merge, span);
  FOR_STEPS(step, merge) {
    uint32_t bundles = (uint32_t)divide_up(step_blocks(step), step->bundle);
    if (wanted < bundles) wanted = bundles;
  }
  merge->blocks = wanted < most ? wanted : most;
  merge->span = merge->blocks > 1 ? span : SPAN_BLOCK;
}

/* Tries with and without bundles, and leaves the steps arranged the faster way. */
static Status arrange(Merge *merge, const Span *span, int64_t *cost) {
  int64_t costs[2];
  for (int attempt = 0; attempt < 3; attempt++) {
    bool matched = attempt < 2 ? attempt : costs[1] < costs[0];
    choose_bundles(merge, matched);
    if (span) choose_blocks(merge, *span);
    TRY(place_waits(merge, &costs[matched]));
    *cost = costs[matched];
  }
  return OK;
}

Status resident_arrange(Merge *merge) {
  int64_t cost;
  TRY(arrange(merge, NULL, &cost));
  if (cost >= cost_apart(merge)) merge->refusal = "as one kernel it would be no faster";
  return OK;
}

Status resident_choose(Merge *merge) {
  enum { STEP_COMPILE_TIME = 9000 }; /* of the code around its callable */
  size_t compile_time = 0, shared = 0;
  merge->threads = WARP;
  FOR_STEPS(step, merge) {
    compile_time += STEP_COMPILE_TIME + step->callable->compile_time;
    shared += step->static_shared;
    if (merge->threads < step_threads(step))
      merge->threads = (uint32_t)round_up(step_threads(step), WARP);
  }
  if (shared > MERGED_SHARED) return merge->refusal = "its body has too much shared memory", OK;
  if (compile_time > COMPILE_BUDGET)
    return merge->refusal = "as one kernel it would take too long to compile", OK;
  Span best = SPAN_BLOCK;
  int64_t least = NEVER, cost;
  for (Span span = SPAN_BLOCK; span <= SPAN_GRID; span++) {
    TRY(arrange(merge, &span, &cost));
    if (cost < least) least = cost, best = span;
  }
  TRY(arrange(merge, &best, &cost));
  return resident_arrange(merge);
}
