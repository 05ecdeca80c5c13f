/* Runs the threads of one block on one worker. */
#ifndef GG_BACKEND_CPU_BLOCK_H
#define GG_BACKEND_CPU_BLOCK_H

#include "backend/cpu/check/races.h"
#include "backend/cpu/device.h"
#include "backend/cpu/fiber.h"

/* A guard region costs two memory mappings, so a group of stacks shares one, just below the stack
   that is used first. A stack has an odd number of pages, so that the tops spread over the sets of
   the TLB. */
enum {
  FIBER_STACK = 260 << 10,
  STACKS_PER_GUARD = 16,
  STACK_GUARD = 256 << 10,
  FIBER_STACKS = (FIBER_STACK + STACK_GUARD / STACKS_PER_GUARD) * GG_BLOCK_THREADS
};

typedef struct Warp {
  GgWarp outcome;
  unsigned at_barrier, at_warp_sync; /* lanes that wait */
  unsigned masks[GG_WARP];
  unsigned long long values[GG_WARP];
} Warp;

/* How far down a stack the functions that call themselves have been. It starts as zeros. */
typedef struct Descent {
  uintptr_t deepest; /* the lowest frame */
  size_t step;       /* how far that is below the one before */
  size_t bytes;      /* of the steps in a row that have repeated that one */
} Descent;

typedef struct Block {
  GgBlock abi;
  const GgKernel *kernel;
  unsigned threads, first, started, votes;
  bool abandoned;    /* a thread on some fiber has faulted */
  bool at_grid_sync; /* the barrier that its threads are coming to is one */
  bool has_recursed; /* in this launch */
  char *stacks;      /* address space, made usable as it is needed */
  Races *races;      /* in check mode */
  Fiber *running;
  unsigned fibers_made, fibers_used; /* besides the first, which is the worker's own stack */
  unsigned turn, turns;
  Fiber *ready[GG_BLOCK_THREADS];
  Fiber *waiting[GG_BLOCK_THREADS]; /* by rank */
  Fiber fibers[GG_BLOCK_THREADS];
  Descent recursions[GG_BLOCK_THREADS]; /* by fiber */
  Warp warps[GG_BLOCK_THREADS / GG_WARP];
} Block;

void block_init(Block *block, char *stacks, Races *races);
void block_reset(Block *block); /* forgets the threads that wait */
void block_prepare(Block *block, const Work *launch, int thread); /* as for grid_run_part */

/* Runs the block at `abi.index`. After a fault it does not return, and the block needs a reset. */
void block_run(Block *block);

static inline GgIndex block_thread(const GgBlock *abi, unsigned rank) {
  unsigned row = rank / abi->size.x;
  return (GgIndex){rank % abi->size.x, row % abi->size.y, row / abi->size.y};
}

#endif
