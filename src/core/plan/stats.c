#include "core/plan/stats.h"

#include "core/graph/dependencies.h"
#include "core/plan/merged.h"
#include "core/plan/replay.h"

static Status count_bytes(Graph *graph, Map *seen, Stats *stats) {
  FOR_NODES(node, graph) {
    stats->nodes += !node->op.type->hidden;
    for (size_t i = 0; i < node->op.count; i++) {
      const Value *value = &node->op.values[i];
      if (value->kind != VALUE_BUFFER || value_is_temporary(value) ||
          map_get(seen, value->buffer.storage->id))
        continue;
      TRY(map_set(seen, value->buffer.storage->id, node));
      stats->bytes += value->buffer.storage->bytes;
    }
  }
  return OK;
}

static size_t count_launches(const Plan *plan, const Stage *stage) {
  const Merged *merged = stage->merged && stage->merged->in_use ? stage->merged : NULL;
  size_t count = 0;
  for (size_t i = 0; merged && i < merged->parts.count; i++)
    count += 1 + merged->parts.at[i].keeps_depth;
  for (size_t i = 0; i < stage->slot_count; i++) {
    const Slot *slot = &plan->slots.at[stage->first_slot + i];
    if (merged && (merged->homes[i].part != NOWHERE || merged->homes[i].node == NOWHERE)) continue;
    count += slot->kind != WORK_NONE && !slot->disabled;
  }
  return count;
}

Status graph_stats(Graph *graph, Stats *stats) {
  *stats = (Stats){.rebuild_reason = graph->last_rebuild};
  TRY(graph_update_plan(graph));
  for (size_t i = 0; i < graph->plan->stages.count; i++)
    stats->launched_nodes += count_launches(graph->plan, graph->plan->stages.at[i]);
  for (size_t i = 0; i < graph->plan->slabs.count; i++)
    stats->temporary_bytes += graph->plan->slabs.at[i]->bytes;
  for (size_t i = 0; i < graph->kept_temporaries.capacity; i++) {
    const Storage *kept = graph->kept_temporaries.slots[i].value;
    if (kept) stats->temporary_bytes += kept->bytes;
  }
  stats->bytes = stats->temporary_bytes;
  TRY(graph_find_edges(graph));
  stats->edges = graph->edges.count;
  Map seen = {0};
  Status status = count_bytes(graph, &seen, stats);
  map_free(&seen);
  return status;
}
