/* Hazards: which earlier items each item must wait for, from the bytes that they read and write.

   Items are added in program order. A read waits for the last writer of its bytes, and a write for
   that writer and for every reader since. Comparing each pair of items would be quadratic, so each
   storage has an interval map instead: its bytes are cut into segments, and each segment holds its
   last writer and the list of its readers. An access cuts the map at its two ends and visits only
   the segments between, and a write then merges those into one. The segments are in a treap, which
   is simple to split and join.

   Many of the edges found are implied by others: if C waits for B, and B for A, C need not wait
   for A. The driver pays for each edge, so these are marked. An exact transitive reduction costs
   too much, so a search goes back from the item's latest sources for a bounded number of edges. To
   shorten it, items are strung into chains in which each waits for the one before, so reaching one
   item reaches all that precede it in its chain. An implied edge that the search misses is
   harmless. */
#ifndef GG_CORE_GRAPH_HAZARDS_H
#define GG_CORE_GRAPH_HAZARDS_H

#include "core/device/storage.h"

/* Where two apply, an edge has the first. */
typedef enum Reason {
  READ_AFTER_WRITE,
  WRITE_AFTER_WRITE,
  WRITE_AFTER_READ,
  AFTER,
  NO_REASON
} Reason;

extern const char *const reason_names[NO_REASON + 1];

/* Edges of this reason are left out, for the specs that show a missing edge is noticed. */
extern _Atomic Reason broken_rule;

/* An access that can outlive its storage. */
typedef struct Range {
  uint64_t id;
  size_t lo, hi;
  bool write;
} Range;

static inline Range range_of(const Access *access) {
  return (Range){access->storage->id, access->lo, access->hi, access->write};
}

typedef struct Hazard {
  int32_t from;
  int32_t cause; /* as given with the access */
  uint8_t reason;
  bool implied; /* by other edges */
} Hazard;

/* All zeros when empty. Indexes of segments and readers count from 1. */
typedef struct Hazards {
  VECTOR(Hazard) found; /* each item's are together, the latest source first */
  VECTOR(struct Item) items;
  size_t open; /* where those of the item being added start */
  Map roots;
  VECTOR(struct Segment) segments;
  VECTOR(struct Reader) readers;
  VECTOR(int32_t) search;
  uint32_t stamp;
  bool failed;
} Hazards;

/* An item is any number of the first three calls, then hazards_next, which gives its edges. They
   last until the next call. With `reduce`, those that others imply are marked, as far as a search
   of bounded length can tell. */
void hazards_access(Hazards *hazards, const Range *range, int32_t cause);
void hazards_after(Hazards *hazards, int32_t earlier);
void hazards_after_all(Hazards *hazards);
Status hazards_next(Hazards *hazards, bool reduce, const Hazard **edges, size_t *count);

/* Whether the last item continues none of those that it waits for, and so widens the graph. */
bool hazards_widened(const Hazards *hazards);

void hazards_reset(Hazards *hazards); /* keeps its memory */
void hazards_free(Hazards *hazards);

#endif
