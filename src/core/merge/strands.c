/* Merging a straight line of launches, with no barrier between blocks.

   Steps that conflict share a strand, in which block b of the kernel runs block b of each step, in
   order. That is right only if it is proved that no byte passes from one block to another. Steps
   that do not conflict get strands, and so blocks, of their own, and run side by side. */
#include "core/merge/merge.h"

enum { STEP_LIMIT = 400 };

/* Gives the step its wait, which is WAIT_FOR_ALL if it cannot follow the claims. */
static void find_wait(const Claims *claims, Step *step) {
  step->bundle = 1;
  step->tells = false;
  step->wait = !step->disabled && step_shares(step) ? WAIT_FOR_BLOCK : WAIT_FOR_THREAD;
  Wait proved = claims_wait(claims, step);
  if (step->wait < proved) step->wait = (uint8_t)proved;
}

static void join_strands(Merge *merge, const Step *last, uint32_t from, uint32_t to) {
  for (Step *step = merge->steps.at; step < last; step++)
    if (step->strand == from) step->strand = to;
  for (size_t i = 0; i < merge->claims.count; i++)
    if (merge->claims.at[i].strand == from) merge->claims.at[i].strand = to;
}

/* A strand is named by its first step. A step that conflicts with several makes them one. */
static Status place(Merge *merge, Step *step) {
  uint32_t own = step->strand = (uint32_t)(step - merge->steps.at);
  for (const Reach *reach = step->reaches.at; reach < step->reaches.at + step->reaches.count;
       reach++)
    for (size_t i = 0; i < merge->claims.count; i++) {
      uint32_t other = merge->claims.at[i].strand, joined = step->strand;
      if (other == joined || !reaches_conflict(&merge->claims.at[i].reach, reach)) continue;
      step->strand = other < joined ? other : joined;
      if (joined != own) join_strands(merge, step, other < joined ? joined : other, step->strand);
    }
  return claims_add(&merge->claims, step);
}

/* Whether the kernel has room for one more step, and for its callable if that is new. */
static bool has_room(const Merge *merge, const Step *step) {
  const Callable *seen[CALLABLE_LIMIT] = {step->callable};
  size_t callables = 1, compile_time = step->callable->compile_time;
  size_t shared = step->static_shared, bytes = sizeof(TableHead) + TABLE_ALIGNMENT;
  bytes += step_table_size(step) + (merge->steps.count + 1) * sizeof(TableStrand);
  FOR_STEPS(other, merge) {
    bytes += step_table_size(other);
    size_t i = 0;
    while (i < callables && seen[i] != other->callable) i++;
    if (i < callables) continue;
    if (callables == CALLABLE_LIMIT) return false;
    seen[callables++] = other->callable;
    compile_time += other->callable->compile_time;
    shared += other->static_shared;
  }
  return merge->steps.count < STEP_LIMIT && bytes <= TABLE_LIMIT &&
         compile_time <= COMPILE_BUDGET && shared <= MERGED_SHARED;
}

#define UNPROVED "it is not proved to use only what its own block has written"

Status strands_admit(Merge *merge, Step *step, const char **refusal) {
  if (merge->steps.count == 0) merge->claims.count = 0;
  find_wait(&merge->claims, step);
  *refusal = step->wait == WAIT_FOR_ALL ? UNPROVED
             : !has_room(merge, step)   ? "the kernel before it is full"
                                        : NULL;
  if (*refusal) return OK;
  TRY(VECTOR_PUSH(merge->steps, *step));
  *step = (Step){0};
  return place(merge, &merge->steps.at[merge->steps.count - 1]);
}

Status strands_arrange(Merge *merge) {
  merge->claims.count = 0;
  FOR_STEPS(step, merge) {
    find_wait(&merge->claims, step);
    if (step->wait == WAIT_FOR_ALL) return merge->refusal = UNPROVED, OK;
    TRY(place(merge, step));
  }
  return OK;
}
