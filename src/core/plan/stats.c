#include "core/plan/stats.h"

#include "core/graph/dependencies.h"
#include "core/plan/plan.h"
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

Status graph_stats(Graph *graph, Stats *stats) {
  *stats = (Stats){.rebuild_reason = graph->last_rebuild};
  TRY(graph_update_plan(graph));
  for (size_t i = 0; i < graph->plan->slots.count; i++) {
    const Slot *slot = &graph->plan->slots.at[i];
    stats->launched_nodes += slot->kind != WORK_NONE && !slot->disabled;
  }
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
