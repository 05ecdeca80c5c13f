/* Outside a graph a workspace is allocated for each call, and the pool does the sharing: it hands a
   stream back the block that it last used. A graph's nodes hold theirs for good, so one each would
   waste memory, while one for all would order nodes that could run side by side. So those that may
   share take turns at a ring of workspaces, with one ring for each size. The ring is not stored:
   a node takes the workspace of the node that is one turn of the ring before it. */
#include "core/graph/workspace.h"

enum { RING_BYTES = 128 << 20, LONGEST_RING = 64 };

/* The `*back`th last shared workspace of this size that the body uses on the device, or null. */
static const Value *earlier_workspace(const Body *body, const Device *device, size_t size,
                                      size_t *back) {
  for (const Node *node = body->last; node; node = node->previous) {
    const Value *found;
    for (uint32_t i = node->body_count; !node->inner && i-- > 0;)
      if ((found = earlier_workspace(&node->bodies[i], device, size, back))) return found;
    if (!node->op.type->shares_workspace || node->op.device != device) continue;
    found = &node->op.values[node->op.count - 1];
    if (found->kind == VALUE_BUFFER && found->buffer.layout->bytes == size && --*back == 0)
      return found;
  }
  return NULL;
}

Status workspace_obtain(const Scope *scope, Op *op, Value *out) {
  size_t size;
  *out = (Value){VALUE_NULL};
  TRY(op->type->workspace_bytes(op, &size));
  if (size == 0) return OK;
  ASSERT(op->device);
  const Graph *graph =
      scope->recording && op->type->shares_workspace ? scope->recording->graph : NULL;
  size_t back = RING_BYTES / size < LONGEST_RING ? RING_BYTES / size : LONGEST_RING;
  const Value *shared = graph ? earlier_workspace(&graph->body, op->device, size, &back) : NULL;
  if (shared) return value_copy(shared, out);
  Buffer buffer;
  TRY(buffer_new((Placement){op->device, scope->stream}, DT_UINT8, 1, &(int64_t){(int64_t)size},
                 &buffer));
  *out = value_buffer(buffer);
  if (!graph || (buffer.storage->name = mem_string("workspace"))) return OK;
  value_clear(out);
  return FAILED;
}
