/* The exec nodes of a merged executable, from those of the plain one. A part's slots are
   neighbours, so no path leaves it and comes back, and its node can take over all their edges. */
#include "core/plan/merged.h"
#include "core/plan/pdl.h"

typedef struct Deriver {
  Merged *merged;
  const Slot *slots;
  const ExecNode *plain;
  size_t first_edge; /* of the node to come */
  bool has_conditional;
} Deriver;

static Status add_edge(Deriver *d, int32_t from) {
  ExecNodes *pending = &d->merged->pending;
  for (size_t i = d->first_edge; i < pending->after.count; i++)
    if (pending->after.at[i] == from) return OK;
  return VECTOR_PUSH(pending->after, from);
}

/* Those that come from before the slot `first`. */
static Status add_edges(Deriver *d, int32_t slot, int32_t first) {
  const ExecNode *node = &d->plain[slot];
  for (uint32_t e = 0; e < node->after_count; e++)
    if (node->after[e] < first) TRY(add_edge(d, d->merged->homes[node->after[e]].node));
  return OK;
}

/* `node` has the plain parent. It waits for the edges that have been added since the last. */
static Status add_node(Deriver *d, ExecNode node, int32_t *index) {
  ExecNodes *pending = &d->merged->pending;
  if (node.parent != NO_EXEC_NODE) node.parent = d->merged->homes[node.parent].node;
  node.after_count = (uint32_t)(pending->after.count - d->first_edge);
  node.pdl &= node.after_count > 0;
  for (; d->first_edge < pending->after.count; d->first_edge++)
    node.pdl &= work_may_be_pdl_source(&pending->nodes.at[pending->after.at[d->first_edge]].work);
  *index = (int32_t)pending->nodes.count;
  return VECTOR_PUSH(pending->nodes, node);
}

/* A disabled launch becomes an idle kernel. */
static Status add_part(Deriver *d, Part *part) {
  const Work *work = &part->merge->work;
  const ExecNode *first = &d->plain[part->first];
  ExecNode node = {*work, .parent = first->parent, .body = first->body, .decides = NO_EXEC_NODE,
                   .pdl = work->launch.pdl_safe};
  ExecNode idle = {{WORK_LAUNCH},
                   .parent = first->parent,
                   .body = first->body,
                   .decides = NO_EXEC_NODE,
                   .disabled = true};
  int32_t last;
  for (int32_t i = part->first; i < part->end; i++) TRY(add_edges(d, i, part->first));
  if (part->keeps_depth && part->merge->is_loop) {
    TRY(add_node(d, idle, &last));
    TRY(add_edge(d, last));
  }
  TRY(add_node(d, node, &part->node));
  last = part->node;
  if (part->keeps_depth && !part->merge->is_loop) {
    TRY(add_edge(d, last));
    TRY(add_node(d, idle, &last));
  }
  for (int32_t i = part->first; i < part->end; i++) d->merged->homes[i].node = last;
  return OK;
}

/* The idle kernel that ends a stage is there for its conditionals. */
static Status add_plain(Deriver *d, int32_t slot) {
  const ExecNode *node = &d->plain[slot];
  d->has_conditional |= work_is_conditional(&node->work);
  if (d->slots[slot].role == ROLE_IDLE && !d->has_conditional) return OK;
  TRY(add_edges(d, slot, slot));
  return add_node(d, *node, &d->merged->homes[slot].node);
}

Status merged_derive_nodes(const Plan *plan, Merged *merged) {
  const Stage *stage = merged->stage;
  Deriver d = {merged, plan->slots.at + stage->first_slot,
               plan->pending.nodes.at + stage->first_slot};
  for (int32_t i = 0; (uint32_t)i < stage->slot_count;) {
    Part *part = merged->homes[i].part == NOWHERE ? NULL : &merged->parts.at[merged->homes[i].part];
    TRY(part ? add_part(&d, part) : add_plain(&d, i));
    i = part ? part->end : i + 1;
  }
  size_t edges = 0;
  for (size_t i = 0; i < merged->pending.nodes.count; i++) {
    ExecNode *node = &merged->pending.nodes.at[i];
    if (node->decides != NO_EXEC_NODE) node->decides = merged->homes[node->decides].node;
    node->after = node->after_count ? merged->pending.after.at + edges : NULL;
    edges += node->after_count;
  }
  return OK;
}
