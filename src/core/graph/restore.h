/* Buffers made while a graph records. If the graph writes one, each replay first restores it, at
   the place where it was made. A hidden node marks that place, without owning the buffer. */
#ifndef GG_CORE_GRAPH_RESTORE_H
#define GG_CORE_GRAPH_RESTORE_H

#include "core/graph/graph.h"

/* tag: the storage's id. values: what it held. */
extern const OpType restore_op;

/* It is then restored for as long as the graph uses it, even if an edit takes its writers away. */
static inline bool restore_is_needed(const Op *op) { return op->reads; }

enum { RESTORE_SNAPSHOT, RESTORE_PATTERN, RESTORE_WIDTH, RESTORE_VALUES };

/* `element` is what fills the buffer, or null. Without a pattern, a copy is taken once it is known
   that the graph writes the buffer. */
Op birth_of(const Buffer *buffer, const void *element, Value values[RESTORE_VALUES]);

/* `urgent` is for a caller that cannot collect garbage and try again: the copy then goes to the
   host's memory if the device has no room. */
Status restore_take_snapshot(Op *op, Storage *storage, bool urgent);

/* Among `first` and the nodes that follow it, finds the storages that are both made and written,
   by id, and takes the copies that are missing. */
Status restore_find_written(Node *first, Map *written);

Status restore_prepare(const Op *op, Storage *storage, Task *task);

#endif
