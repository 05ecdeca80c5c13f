/* A Lua step with no lists does not say what it writes. Its witness sees it write a buffer that the
   graph made before it, and from then on the step is as one that lists that buffer. */
#ifndef GG_CORE_GRAPH_WRITE_TRACKER_H
#define GG_CORE_GRAPH_WRITE_TRACKER_H

#include "core/graph/graph.h"

/* Owns its storage and its snapshot. */
typedef struct Sighting {
  Storage *storage;
  Value snapshot; /* as in a birth, from just before the write */
  uint64_t epoch; /* the context's, then */
  struct Sighting *next;
} Sighting;

/* All copies of a step share one, since they call the same function. */
typedef struct Witness {
  Refs refs;
  Sighting *sightings;
  Map seen; /* the same, by storage id */
} Witness;

Status witness_new(Witness **out);
void witness_release(Witness *witness); /* any thread */

/* Null for any op but such a step. */
const Sighting *op_sightings(const Op *op);

#define FOR_SIGHTINGS(sighting, op)                                                                \
  for (const Sighting *sighting = op_sightings(op); sighting; sighting = sighting->next)

/* One call of a step. */
typedef struct Watch {
  const Node *step;
  /* Whether what happens now is the step's doing: it may have yielded, or died. */
  bool (*running)(const struct Watch *watch);
  struct Watch *next;
} Watch;

void watch_begin(Watch *watch, const Node *step); /* ignores a step with lists */
void watch_end(Watch *watch);                     /* or one that has not begun */

/* For a storage that was made while recording, and is about to be written. */
Status witness_write(Storage *storage);

#endif
