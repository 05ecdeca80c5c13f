/* One launch as merging sees it: its callable, its arguments, and which of its threads touch which
   bytes. */
#ifndef GG_CORE_MERGE_STEP_H
#define GG_CORE_MERGE_STEP_H

#include "backend/merged.h"
#include "compile/callable/footprint.h"
#include "core/map/fusion.h"

/* Bytes that a step uses, by their addresses, as is the pattern's start. */
typedef struct Reach {
  uintptr_t lo, hi;
  AccessPattern pattern;
  bool write;
  bool is_result; /* a scalar that a group's epilogue stores */
} Reach;

/* All zeros when empty. It can be read again, and then keeps its memory. */
typedef struct Step {
  const char *refusal;      /* why it cannot be merged, or null. If so, the rest means nothing. */
  const Callable *callable; /* borrowed from its code */
  Launch launch;
  VECTOR(char) arguments;
  VECTOR(Reach) reaches;
  uint32_t static_shared;
  uint32_t weight; /* how many trips to memory one of its blocks makes, one after another */
  bool disabled;
  bool is_ours;  /* gpugraph wrote the kernel */
  bool wanders;  /* any thread may touch any byte that the launch declares */
  bool can_tell; /* it is a reduce that could tell its total to every block */
  bool decides;  /* it tests the loop */
  /* The rest is its arrangement. */
  uint32_t strand, at, size; /* the last two are in the table */
  uint8_t bundle, wait;
  bool tells;
} Step;

/* From a task that is a launch. */
Status step_read(Step *step, const Task *task, Device *device, bool disabled);

/* From a copy or a fill, which becomes a launch. It uses the context's task. */
Status step_read_transfer(Step *step, Work work, Device *device, bool disabled);

/* Adds what a generated kernel's schedule says of it. */
void step_describe_group(Step *step, const Group *group);

/* Whether `work` differs from the step in nothing but numbers that no address depends on. */
bool step_is_alike(const Step *step, const Work *work);

void step_clear(Step *step);

static inline uint32_t step_threads(const Step *step) {
  return (uint32_t)volume_of(step->launch.block);
}

static inline uint32_t step_blocks(const Step *step) {
  return step->disabled ? 0 : (uint32_t)volume_of(step->launch.grid);
}

/* Whether its blocks have anything that the next to run in the same place could disturb. */
static inline bool step_shares(const Step *step) {
  return step->callable->has_shared || step->callable->has_barriers;
}

/* Whether a block is sure to take no longer than a launch does. */
static inline bool step_is_quick(const Step *step) {
  enum { QUICK_INSTRUCTIONS = 500 };
  return step->is_ours || step->disabled ||
         (!step->callable->loops && step->callable->instructions.count <= QUICK_INSTRUCTIONS);
}

static inline bool reaches_conflict(const Reach *a, const Reach *b) {
  return a->lo < b->hi && b->lo < a->hi && (a->write || b->write);
}

static inline void step_extents(const Step *step, uint32_t extents[COORDINATES]) {
  memcpy(extents + THREAD_INDEX, &step->launch.block, sizeof(Dim3));
  memcpy(extents + BLOCK_INDEX, &step->launch.grid, sizeof(Dim3));
}

#endif
