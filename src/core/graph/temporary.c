#include "core/graph/temporary.h"

Status temporary_new(const Scope *scope, Device *device, DType dtype, const Shape *shape,
                     Buffer *out) {
  Buffer buffer = {0};
  TRY(layout_new(dtype, shape->rank, shape->sizes, &buffer.layout));
  if (storage_wrap(device, NULL, buffer.layout->bytes, NULL, NULL, &buffer.storage) != OK) {
    layout_release(buffer.layout);
    return FAILED;
  }
  buffer.storage->made_in = scope->recording ? scope->recording->body_id : IN_NO_BODY;
  buffer.storage->made_at = scope->source;
  *out = buffer;
  return OK;
}

bool temporary_is_in_reach(const Recording *recording, const Storage *temporary) {
  if (!recording->graph) return false;
  for (const Recording *open = recording->graph->recording; open; open = open->below)
    if (open->body_id == temporary->made_in) return recording_is_within(recording, open);
  return false;
}

Status temporaries_admit(const Recording *recording, Op *op) {
  for (size_t i = 0; i < op->count; i++) {
    if (!value_is_temporary(&op->values[i])) continue;
    Storage *temporary = op->values[i].buffer.storage;
    if (!temporary_is_in_reach(recording, temporary))
      return storage_refuse_temporary(temporary, "exists only in the body that made it");
    if (op_is_host_step(op))
      return storage_refuse_temporary(temporary, "is out of reach of a Lua step");
    if (temporary->defined) continue;
    ASSERT(!op->defines && i < UINT8_MAX);
    temporary->defined = true;
    op->defines = (uint8_t)(i + 1);
  }
  return OK;
}

static const Storage *temporary_at(const Op *op, size_t i) {
  return i < op->count && value_is_temporary(&op->values[i]) ? op->values[i].buffer.storage : NULL;
}

static bool mentions(const Op *op, const Storage *temporary) {
  for (size_t i = 0; i < op->count; i++)
    if (temporary_at(op, i) == temporary) return true;
  return false;
}

Status temporaries_check_edit(const Node *node, const Op *op, bool *moved) {
  const Op *old = &node->op;
  *moved = false;
  for (size_t i = 0; i < op->count || i < old->count; i++) {
    const Storage *was = temporary_at(old, i), *now = temporary_at(op, i);
    if (old->defines == i + 1 && !value_equal(&old->values[i], &op->values[i]))
      return fail("'%s' is a temporary that later nodes may read, and cannot be replaced",
                  op_value_name(old, i));
    if (now && now != was && (old->defines || !mentions(old, now)))
      return storage_refuse_temporary(now, "exists only in the body that made it");
    *moved |= now != was || (now && op->count != old->count);
  }
  return OK;
}

Status temporaries_check_removal(const Node *node) {
  if (!node->op.defines) return OK;
  const Storage *temporary = temporary_at(&node->op, node->op.defines - 1u);
  for (Node *later = node->next; later; later = later->next) FOR_SUBTREE(part, later) {
      if (mentions(&part->op, temporary))
        return fail("node '%s' from %s uses the temporary that this node makes: remove that first",
                    node_name(part), part->origin.source);
    }
  return OK;
}
