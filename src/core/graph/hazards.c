#include "core/graph/hazards.h"

#include <stdlib.h>
#include <string.h>

const char *const reason_names[] = {"read after write", "write after write", "write after read",
                                    "after", NULL};
_Atomic Reason broken_rule = NO_REASON;

enum {
  SEARCH_BUDGET = 512,   /* edges followed per item; past it, an implied edge stays, harmlessly */
  HAZARD_LIMIT = 1 << 26 /* conflicts in one graph */
};

/* The bytes from `lo` up to the next segment's. A storage's segments form a treap. */
typedef struct Segment {
  size_t lo;
  int32_t left, right;
  int32_t writer;  /* an item, or -1 */
  int32_t readers; /* since then */
} Segment;

/* A list cell. Segments cut from one another share the tails of their lists. */
typedef struct Reader {
  int32_t item, next;
  uint32_t stamp;
} Reader;

/* Items are strung into chains, in which each waits for the one before. */
typedef struct Item {
  uint32_t first, count;
  int32_t chain;  /* its chain's first item */
  bool continued; /* it is not the last of its chain */
  uint32_t seen;
  uint32_t reach_stamp; /* on a chain's first item: the latest of the chain that a search has met */
  int32_t reach;
} Item;

#define SEGMENT(i) (&h->segments.at[(i)-1])

static uint32_t priority(int32_t segment) {
  uint32_t x = (uint32_t)segment * 0x9E3779B1u;
  return (x ^ x >> 15) * 0x85EBCA6Bu;
}

static int32_t join(Hazards *h, int32_t left, int32_t right) {
  if (!left || !right) return left ? left : right;
  if (priority(left) > priority(right)) {
    SEGMENT(left)->right = join(h, SEGMENT(left)->right, right);
    return left;
  }
  SEGMENT(right)->left = join(h, left, SEGMENT(right)->left);
  return right;
}

static void split(Hazards *h, int32_t tree, size_t at, int32_t *below, int32_t *rest) {
  if (!tree) {
    *below = *rest = 0;
  } else if (SEGMENT(tree)->lo < at) {
    *below = tree;
    split(h, SEGMENT(tree)->right, at, &SEGMENT(tree)->right, rest);
  } else {
    *rest = tree;
    split(h, SEGMENT(tree)->left, at, below, &SEGMENT(tree)->left);
  }
}

/* Room for it has been reserved. */
static int32_t new_segment(Hazards *h, size_t lo, int32_t writer, int32_t readers) {
  h->segments.at[h->segments.count++] = (Segment){lo, 0, 0, writer, readers};
  return (int32_t)h->segments.count;
}

/* Splits so that a segment starts exactly at `at`. */
static void cut(Hazards *h, int32_t tree, size_t at, int32_t *below, int32_t *rest) {
  split(h, tree, at, below, rest);
  int32_t first = *rest, last = *below;
  while (first && SEGMENT(first)->left) first = SEGMENT(first)->left;
  if (first && SEGMENT(first)->lo == at) return;
  while (last && SEGMENT(last)->right) last = SEGMENT(last)->right;
  Segment around = last ? *SEGMENT(last) : (Segment){.writer = -1};
  *rest = join(h, new_segment(h, at, around.writer, around.readers), *rest);
}

static int32_t current_item(const Hazards *h) { return (int32_t)h->items.count; }

static void found(Hazards *h, int32_t from, Reason reason, int32_t cause) {
  if (h->failed || from < 0 || from == current_item(h) || reason == broken_rule) return;
  h->failed = VECTOR_PUSH(h->found, (Hazard){from, cause, (uint8_t)reason}) != OK;
}

static void touch(Hazards *h, Segment *segment, bool write, int32_t cause) {
  found(h, segment->writer, write ? WRITE_AFTER_WRITE : READ_AFTER_WRITE, cause);
  if (!write) {
    h->failed |= VECTOR_PUSH(h->readers, (Reader){current_item(h), segment->readers}) != OK;
    segment->readers = (int32_t)h->readers.count;
    return;
  }
  for (int32_t i = segment->readers; i && h->readers.at[i - 1].stamp != h->stamp;) {
    Reader *reader = &h->readers.at[i - 1];
    reader->stamp = h->stamp;
    found(h, reader->item, WRITE_AFTER_READ, cause);
    i = reader->next;
  }
  segment->writer = current_item(h);
  segment->readers = 0;
}

static void touch_all(Hazards *h, int32_t tree, bool write, int32_t cause) {
  for (; tree && !h->failed; tree = SEGMENT(tree)->right) {
    touch_all(h, SEGMENT(tree)->left, write, cause);
    touch(h, SEGMENT(tree), write, cause);
  }
}

/* Most ranges are a segment already. Null for any other. */
static Segment *find_segment(Hazards *h, int32_t tree, const Range *range) {
  Segment *last = NULL;
  size_t end = 0;
  while (tree) {
    Segment *segment = SEGMENT(tree);
    if (segment->lo > range->lo) end = segment->lo;
    else last = segment;
    tree = segment == last ? segment->right : segment->left;
  }
  return last && last->lo == range->lo && end == range->hi ? last : NULL;
}

void hazards_access(Hazards *h, const Range *range, int32_t cause) {
  ASSERT(range->id != 0 && range->lo <= range->hi);
  if (h->failed || range->lo == range->hi) return;
  if (h->found.count + h->readers.count > HAZARD_LIMIT) {
    error_set("the graph has more than %d pairs of accesses that conflict", HAZARD_LIMIT);
    h->failed = true;
  }
  if (h->failed || (h->failed = VECTOR_RESERVE(h->segments, h->segments.count + 2) != OK)) return;
  h->stamp++;
  int32_t below, inside, above, tree = (int32_t)(intptr_t)map_get(&h->roots, range->id);
  Segment *whole = find_segment(h, tree, range);
  if (whole) {
    touch(h, whole, range->write, cause);
    return;
  }
  cut(h, tree, range->hi, &tree, &above);
  cut(h, tree, range->lo, &below, &inside);
  touch_all(h, inside, range->write, cause);
  if (range->write) *SEGMENT(inside) = (Segment){.lo = range->lo, .writer = current_item(h)};
  intptr_t root = join(h, join(h, below, inside), above);
  h->failed |= map_set(&h->roots, range->id, (void *)root) != OK; /* NOLINT(*-no-int-to-ptr) */
}

void hazards_after(Hazards *h, int32_t earlier) {
  ASSERT(earlier < current_item(h));
  found(h, earlier, AFTER, -1);
}

void hazards_after_all(Hazards *h) {
  for (int32_t item = 0; item < current_item(h); item++)
    if (!h->items.at[item].continued) hazards_after(h, item);
}

static int latest_first(const void *a, const void *b) {
  const Hazard *x = a, *y = b;
  if (x->from != y->from) return y->from - x->from;
  return x->reason != y->reason ? x->reason - y->reason : x->cause - y->cause;
}

static void sort_by_insertion(Hazard *edges, size_t count) {
  for (size_t i = 1; i < count; i++) {
    Hazard edge = edges[i];
    size_t to = i;
    for (; to > 0 && latest_first(&edge, &edges[to - 1]) < 0; to--) edges[to] = edges[to - 1];
    edges[to] = edge;
  }
}

/* Most items have a few edges, which are sorted before qsort would have begun. */
static size_t sort_unique(Hazard *edges, size_t count) {
  enum { FEW = 12 };
  if (count < 2) return count;
  if (count <= FEW) sort_by_insertion(edges, count);
  else qsort(edges, count, sizeof *edges, latest_first);
  size_t kept = 1;
  for (size_t i = 1; i < count; i++)
    if (edges[i].from != edges[kept - 1].from) edges[kept++] = edges[i];
  return kept;
}

static bool reached(const Hazards *h, int32_t item) {
  const Item *chain = &h->items.at[h->items.at[item].chain];
  return chain->reach_stamp == h->stamp && chain->reach >= item;
}

/* The search queue has room for every item. */
static void meet(Hazards *h, int32_t item) {
  Item *met = &h->items.at[item], *chain = &h->items.at[met->chain];
  if (met->seen == h->stamp) return;
  met->seen = h->stamp;
  if (!reached(h, item)) chain->reach = item;
  chain->reach_stamp = h->stamp;
  h->search.at[h->search.count++] = item;
}

/* Searches back from the sources kept so far, only as far as it takes to settle the next one.
   Following implied edges too, and knowing the chains, makes most searches a step long. */
static void mark_implied(Hazards *h, Hazard *edges, size_t count) {
  h->stamp++;
  h->search.count = 0;
  size_t next = 0, budget = SEARCH_BUDGET + 4 * count;
  int32_t earliest = edges[count - 1].from;
  for (size_t i = 0; i < count; i++) {
    while (!reached(h, edges[i].from) && next < h->search.count && budget > 0) {
      const Item *item = &h->items.at[h->search.at[next++]];
      const Hazard *edge = h->found.at + item->first, *end = edge + item->count;
      for (; edge < end && edge->from >= earliest && budget > 0; edge++, budget--)
        meet(h, edge->from);
    }
    edges[i].implied = reached(h, edges[i].from);
    meet(h, edges[i].from);
  }
}

Status hazards_next(Hazards *h, bool reduce, const Hazard **out, size_t *count) {
  if (h->failed) return FAILED;
  TRY(VECTOR_RESERVE(h->found, 1));
  Hazard *edges = h->found.at + h->open;
  *count = sort_unique(edges, h->found.count - h->open);
  Item item = {(uint32_t)h->open, (uint32_t)*count, current_item(h)};
  if (reduce && *count > 1) {
    TRY(VECTOR_RESERVE(h->search, h->items.count));
    mark_implied(h, edges, *count);
  }
  for (size_t i = 0; i < *count && item.chain == current_item(h); i++) {
    Item *source = &h->items.at[edges[i].from];
    if (source->continued) continue;
    source->continued = true;
    item.chain = source->chain;
  }
  h->open = h->found.count = h->open + *count;
  *out = edges;
  return VECTOR_PUSH(h->items, item);
}

bool hazards_widened(const Hazards *h) {
  return h->items.at[h->items.count - 1].chain == current_item(h) - 1;
}

void hazards_reset(Hazards *h) {
  h->found.count = h->items.count = h->segments.count = h->readers.count = h->open = 0;
  h->failed = false;
  if (h->roots.capacity > 64) map_free(&h->roots);
  else if (h->roots.count) memset(h->roots.slots, 0, h->roots.capacity * sizeof(MapSlot));
  h->roots.count = 0;
}

void hazards_free(Hazards *h) {
  mem_free(h->found.at);
  mem_free(h->items.at);
  mem_free(h->segments.at);
  mem_free(h->readers.at);
  mem_free(h->search.at);
  map_free(&h->roots);
  *h = (Hazards){0};
}
