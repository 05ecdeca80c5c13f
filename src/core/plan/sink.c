/* The pass that moves the maps which make temporaries down to those that read them.

   Only neighbours fuse, but an expression is recorded in the order that Lua works it out. In
   x * 2 + w:exp(), the work on w comes between two maps that could be one kernel, and a product or
   a user's kernel may too. So a map or reduce that makes a temporary is held back until some later
   item must follow it. Those held items that are as long as that one, and lead to it through each
   other, are its cluster. What the cluster needs goes first, each with a cluster of its own, and
   then the cluster, in one piece. No two items that conflict ever change places.

   That must still hold after a patch. So items conflict here if they share a storage at all, which
   leaves a view free to move within one, and a plan in which an item has passed another is rebuilt
   if an edit brings two storages together: see patch.c. A patch sees one stage at a time, so no
   item is held past the end of one. */
#include "core/map/fusion.h"
#include "core/plan/group.h"

enum { HELD_LIMIT = 63 };

typedef uint64_t Set; /* a bit for each place in Sinker.held */

typedef struct Held {
  Item item;
  size_t length; /* of a map or reduce; else SIZE_MAX */
  size_t order;
  Set needs; /* the earlier ones that it conflicts with */
  Ranges ranges;
} Held;

typedef struct Sinker {
  const Lowering *lowering;
  Items *items; /* which are rewritten in place, behind the one being read */
  size_t placed;
  Device *device; /* of the latest item */
  Set waiting;
  Held held[HELD_LIMIT + 1];
  bool has_collective;
} Sinker;

#define BIT(i) ((Set)1 << (i))
#define FOR_SET(i, set)                                                                            \
  for (Set i##_rest = (set), i; i##_rest && (i = (Set)__builtin_ctzll(i##_rest), 1);               \
       i##_rest &= i##_rest - 1)

static bool conflict(const Ranges *a, const Ranges *b) {
  for (const Range *x = a->at; x < a->at + a->count; x++)
    for (const Range *y = b->at; y < b->at + b->count; y++)
      if (x->id == y->id && (x->write || y->write)) return true;
  return false;
}

static Set earliest(const Sinker *s, Set set) {
  Set first = (Set)__builtin_ctzll(set);
  FOR_SET(i, set) if (s->held[i].order < s->held[first].order) first = i;
  return first;
}

/* A reduce ends a cluster, since what reads it is of another length or needs all of it. */
static Set cluster_of(const Sinker *s, Set last) {
  Set cluster = BIT(last), known = 0;
  for (Set fresh; (fresh = cluster & ~known); known |= fresh)
    FOR_SET(i, fresh) FOR_SET(j, s->held[i].needs & s->waiting) {
      const Held *held = &s->held[j];
      if (held->length == s->held[last].length && !op_reduces(&held->item.slot.node->op))
        cluster |= BIT(j);
    }
  return cluster;
}

static void place(Sinker *s, Set last) {
  Set cluster = cluster_of(s, last), outside = 0;
  FOR_SET(i, cluster) outside |= s->held[i].needs & ~cluster;
  while (outside &= s->waiting) place(s, earliest(s, outside));
  while (cluster &= s->waiting) {
    Set next = earliest(s, cluster);
    ASSERT(!(s->held[next].needs & s->waiting));
    s->lowering->plan->reordered |= s->held[next].order != s->placed;
    s->items->at[s->placed++] = s->held[next].item;
    s->waiting &= ~BIT(next);
  }
}

static void place_all(Sinker *s) {
  while (s->waiting) place(s, earliest(s, s->waiting));
}

static Status take(Sinker *s, Item item, size_t order) {
  const Op *op = &item.slot.node->op;
  bool holds = item.slot.role == ROLE_GROUP && op->defines && item_may_move(&item);
  Device *device = item_device(s->lowering, &item);
  s->has_collective |= op_meets_ranks(op);
  bool may_end_stage = op_meets_ranks(op) || (s->has_collective && op_is_conditional(op));
  if (item.on_host || may_end_stage || device != s->device) place_all(s);
  s->device = device;
  if (!holds && !s->waiting) {
    s->items->at[s->placed++] = item;
    return OK;
  }
  if (__builtin_popcountll(s->waiting) == HELD_LIMIT) place(s, earliest(s, s->waiting));
  Set free = (Set)__builtin_ctzll(~s->waiting);
  Held *held = &s->held[free];
  *held = (Held){item, item.slot.role == ROLE_GROUP ? member_length(op) : SIZE_MAX, order,
                 .ranges = {held->ranges.at, 0, held->ranges.capacity}};
  TRY(item_ranges(s->lowering, &item, &held->ranges));
  FOR_SET(i, s->waiting) {
    s->held[i].needs &= ~BIT(free); /* which was another item's place */
    if (conflict(&s->held[i].ranges, &held->ranges)) held->needs |= BIT(i);
  }
  s->waiting |= BIT(free);
  if (!holds) place(s, free);
  return OK;
}

static Status sink_block(Sinker *s, Items *items) {
  s->items = items;
  s->placed = 0;
  for (size_t i = 0; i < items->count; i++) TRY(take(s, items->at[i], i));
  place_all(s);
  ASSERT(s->placed == items->count);
  return OK;
}

Status pass_sink(Lowering *lowering) {
  if (lowering->plan->temporaries.count == 0) return OK;
  Sinker s = {lowering};
  Status status = OK;
  for (size_t i = 0; i < lowering->blocks.count && status == OK; i++)
    status = sink_block(&s, &lowering->blocks.at[i]->items);
  for (size_t i = 0; i <= HELD_LIMIT; i++) mem_free(s.held[i].ranges.at);
  return status;
}
