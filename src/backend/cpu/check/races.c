/* A happens-before race detector. A block's threads take turns on one worker, so one counter can
   give every access a time. Each byte of shared memory has a shadow cell with its recent accesses.
   A new access races with one of those if they conflict (they are not both reads, nor both atomic)
   and nothing orders them. `precedes` knows four orderings:

   - the same thread made both;
   - a barrier came between them, for which the time of the latest barrier is enough;
   - the first thread has since made a fence, and the second an atomic access or a fence after that;
   - they are lanes of one warp, and a chain of warp syncs leads from one to the other. Each thread
     has a vector clock over its warp's lanes, and a sync merges the clocks of those that take part.

   So a race is found whether or not this run's order gave a wrong result. A cell's size is fixed,
   so it can forget an access and miss a race among many threads. */
#include "backend/cpu/check/races.h"

#include <sys/mman.h>

/* Reads do not race with each other, nor do atomics. Of each kind, a byte remembers the first that
   may still race, and the latest by another thread. */
typedef struct ShadowCell {
  SharedAccess write, reads[2], atomics[2];
} ShadowCell;

void races_free(Races *races) {
  if (races->cells) munmap(races->cells, races->cell_count * sizeof(ShadowCell));
}

bool races_reserve(Races *races, size_t bytes) {
  if (bytes <= races->cell_count) return true;
  ShadowCell *cells = mmap(NULL, bytes * sizeof(ShadowCell), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (cells == MAP_FAILED) return false;
  races_free(races);
  races->cells = cells;
  races->cell_count = bytes;
  return true;
}

static void join_lanes(Races *races, uint64_t (*clocks)[GG_WARP], unsigned lanes) {
  for (unsigned about = 0; about < GG_WARP; about++) {
    uint64_t latest = lanes >> about & 1 ? races->now : 0;
    for (unsigned lane = 0; latest < races->now && lane < GG_WARP; lane++)
      if (lanes >> lane & 1 && clocks[lane][about] > latest) latest = clocks[lane][about];
    for (unsigned lane = 0; lane < GG_WARP; lane++)
      if (lanes >> lane & 1) clocks[lane][about] = latest;
  }
}

void races_warp_sync(Races *races, unsigned warp, unsigned lanes, const unsigned *peers) {
  for (unsigned group; lanes; lanes &= ~group) {
    group = peers[__builtin_ctz(lanes)];
    if (group & (group - 1)) join_lanes(races, &races->clocks[(size_t)warp * GG_WARP], group);
  }
}

static bool precedes(const Races *races, const SharedAccess *access, unsigned thread) {
  uint64_t time = access->time, fenced = races->fenced[access->thread];
  if (time <= races->barrier || access->thread == thread) return true;
  if (time <= fenced && fenced <= races->acquired[thread]) return true;
  return access->thread / GG_WARP == thread / GG_WARP &&
         time <= races->clocks[thread][access->thread % GG_WARP];
}

bool races_unset(const Races *races, size_t offset, size_t size) {
  for (const ShadowCell *cell = races->cells + offset; size--; cell++)
    if (cell->write.time > races->block_began || cell->atomics[0].time > races->block_began)
      return false;
  return true;
}

static const SharedAccess *conflict_among(const Races *races, const SharedAccess *pair,
                                          unsigned thread) {
  if (!precedes(races, &pair[0], thread)) return &pair[0];
  return precedes(races, &pair[1], thread) ? NULL : &pair[1];
}

static const SharedAccess *conflict_in(const Races *races, const ShadowCell *cell,
                                       const SharedAccess *access) {
  const SharedAccess *conflict = NULL;
  if (access->event != GG_READ) conflict = conflict_among(races, cell->reads, access->thread);
  if (!conflict && access->event <= GG_WRITE)
    conflict = conflict_among(races, cell->atomics, access->thread);
  if (!conflict && !precedes(races, &cell->write, access->thread)) conflict = &cell->write;
  return conflict;
}

static void remember(const Races *races, ShadowCell *cell, const SharedAccess *access) {
  if (access->event == GG_WRITE) {
    cell->write = *access;
    return;
  }
  SharedAccess *pair = access->event == GG_READ ? cell->reads : cell->atomics;
  pair[!precedes(races, &pair[0], access->thread)] = *access;
  /* A thread's plain read before its own atomic is the first guess of a compare-and-swap loop. */
  for (int i = 0; access->event != GG_READ && i < 2; i++)
    if (cell->reads[i].thread == access->thread) cell->reads[i].time = 0;
}

SharedAccess races_access(Races *races, size_t offset, size_t size, SharedAccess access) {
  ASSERT(offset + size <= races->cell_count);
  SharedAccess found = {0};
  access.time = ++races->now;
  for (ShadowCell *cell = races->cells + offset; size--; cell++) {
    const SharedAccess *conflict = found.time ? NULL : conflict_in(races, cell, &access);
    if (conflict) found = *conflict;
    remember(races, cell, &access);
  }
  return found;
}
