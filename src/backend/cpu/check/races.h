/* Finds races, and reads of what was never written, in the shared memory of one block at a time. */
#ifndef GG_BACKEND_CPU_CHECK_RACES_H
#define GG_BACKEND_CPU_CHECK_RACES_H

#include <stdint.h>

#include "base/mem.h"
#include "kernels/cpu/abi.h"

typedef struct SharedAccess {
  uint64_t time; /* 0 for none */
  uint32_t code; /* where in the module it was made */
  uint16_t thread;
  uint8_t event;
} SharedAccess;

/* Time only grows, also from one block to the next, so nothing here is ever cleared. */
typedef struct Races {
  struct ShadowCell *cells; /* one for each byte */
  size_t cell_count;
  uint64_t now, block_began, barrier;
  uint64_t fenced[GG_BLOCK_THREADS], acquired[GG_BLOCK_THREADS];
  uint64_t clocks[GG_BLOCK_THREADS][GG_WARP]; /* vector clocks, by thread and then lane */
} Races;

bool races_reserve(Races *races, size_t bytes);
void races_free(Races *races);

static inline void races_barrier(Races *races) { races->barrier = races->now; }
static inline void races_begin_block(Races *races) {
  races->block_began = races->barrier = races->now;
}

/* `lanes` of the warp leave a warp sync, each ordered after the lanes in its entry of `peers`. */
void races_warp_sync(Races *races, unsigned warp, unsigned lanes, const unsigned *peers);

/* A fence publishes a thread's accesses to those that later make an atomic access or a fence. That
   is looser than CUDA's rule, and accepts every lock that keeps it. */
static inline void races_acquire(Races *races, unsigned thread) {
  races->acquired[thread] = races->now;
}
static inline void races_fence(Races *races, unsigned thread) {
  races->fenced[thread] = races->acquired[thread] = races->now;
}

bool races_unset(const Races *races, size_t offset, size_t size); /* all of those bytes */

/* Records an access, and returns an earlier one that it races with, if there is any. */
SharedAccess races_access(Races *races, size_t offset, size_t size, SharedAccess access);

#endif
