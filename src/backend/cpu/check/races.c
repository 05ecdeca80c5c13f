#include "backend/cpu/check/races.h"

#include <sys/mman.h>

/* Reads do not race with each other, nor do atomics. Of each kind, a byte remembers the first that
   may still race, and the latest by another thread. */
typedef struct Cell {
  Touch write, reads[2], atomics[2];
} Cell;

void races_free(Races *races) {
  if (races->cells) munmap(races->cells, races->cell_count * sizeof(Cell));
}

bool races_reserve(Races *races, size_t bytes) {
  if (bytes <= races->cell_count) return true;
  Cell *cells = mmap(NULL, bytes * sizeof(Cell), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (cells == MAP_FAILED) return false;
  races_free(races);
  races->cells = cells;
  races->cell_count = bytes;
  return true;
}

static void join_lanes(Races *races, uint64_t (*heard)[GG_WARP], unsigned lanes) {
  for (unsigned about = 0; about < GG_WARP; about++) {
    uint64_t latest = lanes >> about & 1 ? races->now : 0;
    for (unsigned lane = 0; latest < races->now && lane < GG_WARP; lane++)
      if (lanes >> lane & 1 && heard[lane][about] > latest) latest = heard[lane][about];
    for (unsigned lane = 0; lane < GG_WARP; lane++)
      if (lanes >> lane & 1) heard[lane][about] = latest;
  }
}

void races_meet(Races *races, unsigned warp, unsigned lanes, const unsigned *met) {
  for (unsigned group; lanes; lanes &= ~group) {
    group = met[__builtin_ctz(lanes)];
    if (group & (group - 1)) join_lanes(races, &races->heard[(size_t)warp * GG_WARP], group);
  }
}

static bool precedes(const Races *races, const Touch *touch, unsigned thread) {
  uint64_t time = touch->time, fenced = races->fenced[touch->thread];
  if (time <= races->barrier || touch->thread == thread) return true;
  if (time <= fenced && fenced <= races->acquired[thread]) return true;
  return touch->thread / GG_WARP == thread / GG_WARP &&
         time <= races->heard[thread][touch->thread % GG_WARP];
}

bool races_unset(const Races *races, size_t offset, size_t size) {
  for (const Cell *cell = races->cells + offset; size--; cell++)
    if (cell->write.time > races->block_began || cell->atomics[0].time > races->block_began)
      return false;
  return true;
}

static const Touch *rival_among(const Races *races, const Touch *pair, unsigned thread) {
  if (!precedes(races, &pair[0], thread)) return &pair[0];
  return precedes(races, &pair[1], thread) ? NULL : &pair[1];
}

static const Touch *rival_in(const Races *races, const Cell *cell, const Touch *touch) {
  const Touch *rival = NULL;
  if (touch->event != GG_READ) rival = rival_among(races, cell->reads, touch->thread);
  if (!rival && touch->event <= GG_WRITE) rival = rival_among(races, cell->atomics, touch->thread);
  if (!rival && !precedes(races, &cell->write, touch->thread)) rival = &cell->write;
  return rival;
}

static void remember(const Races *races, Cell *cell, const Touch *touch) {
  if (touch->event == GG_WRITE) {
    cell->write = *touch;
    return;
  }
  Touch *pair = touch->event == GG_READ ? cell->reads : cell->atomics;
  pair[!precedes(races, &pair[0], touch->thread)] = *touch;
  /* A thread's plain read before its own atomic is the guess that starts a loop of swaps. */
  for (int i = 0; touch->event != GG_READ && i < 2; i++)
    if (cell->reads[i].thread == touch->thread) cell->reads[i].time = 0;
}

Touch races_touch(Races *races, size_t offset, size_t size, Touch touch) {
  Touch found = {0};
  touch.time = ++races->now;
  for (Cell *cell = races->cells + offset; size--; cell++) {
    const Touch *rival = found.time ? NULL : rival_in(races, cell, &touch);
    if (rival) found = *rival;
    remember(races, cell, &touch);
  }
  return found;
}
