/* A block runs on one worker thread, and its CUDA threads take turns. Most kernels never
   synchronise, so a kernel's entry (kernels/cpu/threads.h) just calls the threads one after another
   in a loop, on the worker's own stack.

   A thread that reaches __syncthreads or a warp function cannot finish yet. It keeps the stack that
   it is on, and the loop continues with the next thread on a spare fiber. So fibers cost something
   only in kernels that wait.

   Once all threads have started, the block proceeds in rounds. In a round, each ready thread runs
   until it waits again or ends, so between rounds every live thread is waiting. A new round
   releases the warp syncs whose lanes have all arrived. If there are none, it releases the barrier,
   unless some lane is still at a warp sync: that is a deadlock, and a fault. Threads that have
   ended are in no mask of waiting lanes, so nothing waits for them. The order is the same on every
   run. */
#include "backend/cpu/block.h"

#include <stdio.h>
#include <sys/mman.h>

#include "backend/cpu/limits.h"
#include "backend/cpu/module.h"
#include "backend/cpu/texture.h"
#include "backend/cpu/trap.h"
#include "backend/cpu/worker.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
#endif

enum { LOOK_AHEAD = 3, CACHE_LINE = 64, PRINT_LIMIT = 16 << 10 };

#define EACH_LANE(lane, lanes)                                                                     \
  for (unsigned lane##s_left = (lanes), lane;                                                      \
       lane##s_left && ((lane) = (unsigned)__builtin_ctz(lane##s_left), true);                     \
       lane##s_left &= lane##s_left - 1)

static CpuWorker *worker_of(Block *block) {
  return (CpuWorker *)((char *)block - offsetof(CpuWorker, block));
}

static void switch_to(Block *block, Fiber *next) {
  Fiber *self = block->running;
  if (next == self) return;
  block->running = next;
  fiber_switch(self, next);
  if (block->abandoned) trap_leave(&worker_of(block)->trap);
}

/* The long jump must start from the worker's own stack, so this switches there first. */
static void fault(GgBlock *abi, const char *what) {
  Block *block = (Block *)abi;
  Trap *trap = &worker_of(block)->trap;
  snprintf(trap->what, sizeof trap->what, "%s", what);
  block->abandoned = true;
  switch_to(block, block->fibers);
  trap_leave(trap);
}

/* The lanes that may go on together with `lane`; none if it must wait longer. */
static unsigned peers_of(const Warp *warp, unsigned lane) {
  unsigned mask = warp->masks[lane], peers = 0;
  if (mask & warp->at_barrier) return 0;
  unsigned expected = warp->at_warp_sync & (mask ? mask : ~0u);
  EACH_LANE(other, expected) {
    if (warp->masks[other] == mask && (mask || warp->values[other] == warp->values[lane]))
      peers |= 1u << other;
  }
  return !mask || peers == expected ? peers : 0;
}

static void release_lanes(Block *block, unsigned warp, unsigned lanes) {
  unsigned turns = block->turns;
  EACH_LANE(lane, lanes) block->ready[turns++] = block->waiting[warp * GG_WARP + lane];
  block->turns = turns;
}

/* Returns the lanes that may go on. They leave `at_warp_sync` only after the loop, or a lane that
   waits for them with another mask would take them to have ended. */
static unsigned complete_warp_syncs(Warp *warp) {
  unsigned released = 0;
  EACH_LANE(lane, warp->at_warp_sync) {
    if (released >> lane & 1) continue;
    unsigned peers = peers_of(warp, lane);
    EACH_LANE(member, peers) {
      warp->outcome.values[member] = warp->values[member];
      warp->outcome.peers[member] = peers;
    }
    released |= peers;
  }
  warp->at_warp_sync &= ~released;
  return released;
}

static void report_deadlock(Block *block, unsigned warp) {
  unsigned lane = (unsigned)__builtin_ctz(block->warps[warp].at_warp_sync);
  char what[192];
  block->abi.rank = warp * GG_WARP + lane;
  snprintf(what, sizeof what,
           "deadlock: it waits for the lanes 0x%08x of its warp, but some of them wait at "
           "__syncthreads or with another mask",
           block->warps[warp].masks[lane]);
  fault(&block->abi, what);
}

static void begin_round(Block *block) {
  unsigned warps = (block->threads + GG_WARP - 1) / GG_WARP;
  block->turn = block->turns = 0;
  for (unsigned w = 0; w < warps; w++) {
    unsigned lanes = complete_warp_syncs(&block->warps[w]);
    if (block->races) races_warp_sync(block->races, w, lanes, block->warps[w].outcome.peers);
    release_lanes(block, w, lanes);
  }
  if (block->turns) return;
  for (unsigned w = 0; w < warps; w++) {
    if (block->warps[w].at_warp_sync) report_deadlock(block, w);
    release_lanes(block, w, block->warps[w].at_barrier);
    block->warps[w].at_barrier = 0;
  }
  if (block->at_grid_sync) {
    block->at_grid_sync = false;
    grid_wait(worker_of(block));
  }
  if (block->races) races_barrier(block->races);
  block->abi.votes = block->votes;
  block->votes = 0;
}

/* The next fiber to run. With no thread left it is the worker's own, which returns from
   block_run. */
static Fiber *next_in_turn(Block *block) {
  if (block->turn == block->turns) begin_round(block);
  if (block->turn + LOOK_AHEAD < block->turns)
    fiber_prefetch(block->ready[block->turn + LOOK_AHEAD]);
  return block->turns ? block->ready[block->turn++] : block->fibers;
}

static void run_threads(Block *block) {
  block->kernel->entry(&block->abi);
  if (!block->started) return; /* no thread has waited */
  block->started = block->threads;
  switch_to(block, next_in_turn(block));
}

static void fiber_body(void) {
  Block *block = &worker_current()->block;
  for (;;) run_threads(block);
}

static Fiber *spare_fiber(Block *block) {
  if (block->fibers_used == block->fibers_made) {
    size_t n = block->fibers_made;
    char *stack = block->stacks + n * FIBER_STACK + (n / STACKS_PER_GUARD + 1) * STACK_GUARD;
    if (n % STACKS_PER_GUARD == 0 &&
        mprotect(stack, (size_t)STACKS_PER_GUARD * FIBER_STACK, PROT_READ | PROT_WRITE))
      fault(&block->abi, "no memory for the stacks of the block's threads");
    size_t stagger = n % 61 * CACHE_LINE; /* or all the tops would share a set of the cache */
    fiber_init(&block->fibers[++block->fibers_made], stack, FIBER_STACK - stagger, fiber_body);
  }
  if (block->fibers_used + LOOK_AHEAD < block->fibers_made)
    fiber_prefetch(&block->fibers[block->fibers_used + LOOK_AHEAD + 1]);
  return &block->fibers[++block->fibers_used];
}

static void wait_for_turn(Block *block, unsigned rank) {
  block->waiting[rank] = block->running;
  if (block->started < block->threads) block->abi.rank = block->started = rank + 1;
  switch_to(block, block->started < block->threads ? spare_fiber(block) : next_in_turn(block));
  block->abi.rank = rank;
}

static void barrier(GgBlock *abi, int vote) {
  Block *block = (Block *)abi;
  unsigned rank = abi->rank;
  block->warps[rank / GG_WARP].at_barrier |= 1u << rank % GG_WARP;
  block->votes += vote != 0;
  wait_for_turn(block, rank);
}

/* A barrier, at which the whole block then waits for the others. */
static void grid_sync(GgBlock *abi) {
  if (!abi->cooperative) fault(abi, "a grid-wide sync needs a launch with cooperative = true");
  ((Block *)abi)->at_grid_sync = true;
  barrier(abi, 0);
}

static const GgWarp *warp_sync(GgBlock *abi, unsigned mask, unsigned long long value) {
  Block *block = (Block *)abi;
  unsigned rank = abi->rank;
  Warp *warp = &block->warps[rank / GG_WARP];
  unsigned lane = rank % GG_WARP, self = 1u << lane;
  warp->at_warp_sync |= self;
  warp->masks[lane] = !mask || mask & self ? mask : self;
  warp->values[lane] = value;
  wait_for_turn(block, rank);
  return &warp->outcome;
}

/* Formats before taking the lock, so that a bad "%s" faults while no lock is held. */
static void print(GgBlock *abi, const char *format, va_list values) {
  CpuWorker *worker = worker_of((Block *)abi);
  char text[PRINT_LIMIT];
  int size = vsnprintf(text, sizeof text, format, values);
  worker->device->in_use[LIMIT_PRINTF_FIFO] = true;
  if (size <= 0) return;
  worker->trap.armed = false;
  cpu_print(worker->device, text, size < PRINT_LIMIT ? (size_t)size : PRINT_LIMIT - 1);
  worker->trap.armed = true;
}

static int charge(GgBlock *abi, size_t bytes, int takes) {
  return limits_charge_heap(worker_of((Block *)abi)->device, bytes, takes);
}

static void recurse(GgBlock *abi, const void *frame) {
  Block *block = (Block *)abi;
  Descent *descent = &block->recursions[block->running - block->fibers];
  block->has_recursed = true;
  if (!limits_allow_call(worker_of(block)->device, descent, (uintptr_t)frame))
    fault(abi, "its recursion needs more stack than dev.limits.stack_size gives a thread");
}

void block_init(Block *block, char *stacks, Races *races) {
  block->abi = (GgBlock){.barrier = barrier,
                         .warp_sync = warp_sync,
                         .print = print,
                         .fault = fault,
                         .sample = texture_sample,
                         .grid_sync = grid_sync,
                         .recurse = recurse,
                         .charge = charge};
  block->stacks = stacks;
  block->races = races;
  block->running = block->fibers;
}

void block_reset(Block *block) {
  if (block->fibers_made) ASAN_UNPOISON_MEMORY_REGION(block->stacks, FIBER_STACKS);
  for (size_t w = 0; w < COUNT_OF(block->warps); w++)
    block->warps[w].at_barrier = block->warps[w].at_warp_sync = 0;
  block->fibers_made = block->votes = block->turn = block->turns = 0;
  block->abandoned = block->at_grid_sync = false;
}

void block_prepare(Block *block, const Work *launch, int thread) {
  Dim3 grid = launch->launch.grid, size = launch->launch.block;
  block->kernel = ((const CpuFunction *)launch->launch.function)->kernel;
  block->threads = size.x * size.y * size.z;
  ASSERT(block->threads <= GG_BLOCK_THREADS);
  block->abi.grid = (GgIndex){grid.x, grid.y, grid.z};
  block->abi.size = (GgIndex){size.x, size.y, size.z};
  block->abi.arguments = launch->arguments;
  block->abi.cooperative = launch->launch.cooperative;
  block->abi.alone = thread != ALL_THREADS;
  if (block->has_recursed) memset(block->recursions, 0, sizeof block->recursions);
  block->has_recursed = false;
  block->first = block->abi.alone ? (unsigned)thread : 0;
}

void block_run(Block *block) {
  block->abi.rank = block->first;
  block->started = block->fibers_used = 0;
  run_threads(block);
}
