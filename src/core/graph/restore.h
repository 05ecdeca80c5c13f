/* Restoring: why `local x = gpu.zeros(n)` in a recording gives zeros on every replay.

   A replay should do what running the recorded function again would. That would make the buffer
   afresh, but a graph allocates it only once. So making a buffer in a recording adds a hidden node,
   a restore point. If the graph also writes the buffer, each replay resets it at that point: with a
   fill if it began as one repeated element, and otherwise with a copy from a snapshot.

   Most such buffers are constants that nothing writes. Their restore points cost nothing, since a
   snapshot is taken only when a writer is found: at the end of the recording, when the graph is
   lowered after an edit, or as a Lua step is about to write (write_tracker.h). The writer has not
   run by then, so the buffer still has its first contents.

   A restore point names its storage by id and does not own it, so a buffer that no node uses can
   be freed. */
#ifndef GG_CORE_GRAPH_RESTORE_H
#define GG_CORE_GRAPH_RESTORE_H

#include "core/graph/record.h"

/* For a buffer that has just been given its contents; does nothing unless the scope records.
   `element` is what fills the buffer, or null. */
Status record_restore_point(const Scope *scope, const Buffer *buffer, const void *element);

/* All that a restore point is, for saving it. The pattern and its width are those of a Fill. */
typedef struct RestorePoint {
  Value snapshot; /* borrowed; null until it is taken */
  uint32_t pattern;
  uint8_t width; /* 0 if only a snapshot will do */
  bool needed;
} RestorePoint;

RestorePoint restore_point_of(const Op *op);
Status record_restore_point_as(const Scope *scope, Storage *storage, const RestorePoint *point);

static inline bool op_is_restore_point(const Op *op) { return op->type->form == FORM_RESTORE; }

uint64_t restore_storage_id(const Op *op);

/* Whether a writer has been found. The buffer is then restored for as long as the graph uses it,
   even if an edit takes its writers away. */
bool restore_is_needed(const Op *op);

/* Fills a root graph's `restore_points`, which last until its plan is forgotten. */
Status graph_index_restore_points(Graph *graph);

/* Takes the snapshot unless there is one, or a fill will do, and points `out`, if any, at it.
   `urgent` is for a caller that cannot collect garbage and try again: the copy then goes to the
   host's memory if the device has no room. */
Status restore_take_snapshot(Op *op, Storage *storage, bool urgent, const Value **out);

/* Among `first` and the nodes that follow it, finds the storages that are both made and written,
   by id, and takes the snapshots that are missing. */
Status restore_find_written(Node *first, Map *written);

/* Fills an empty task with the work that resets the storage. */
Status restore_prepare(const Op *op, Storage *storage, Task *task);

#endif
