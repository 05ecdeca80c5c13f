/* An operation made ready for a back end: the work, and all that it reads and writes. */
#ifndef GG_CORE_TASK_TASK_H
#define GG_CORE_TASK_TASK_H

#include "core/buffer/buffer.h"
#include "core/device/issue.h"

enum { SMALL_GRID = 1 << 17 }; /* threads that leave room on a GPU for those of the next kernel */

typedef struct Task {
  Work work;
  /* There is nothing to do, as with no threads. `work` is valid, for a graph to disable. */
  bool idle;
  bool hastens; /* set for `prepare`: a small kernel may let the next one start as soon as it has */
  size_t workspace_bytes; /* that a library's call is still to be given */
  const char *label;      /* the kernel's name, or null */
  struct Kernel *kernel;  /* of a launch */
  /* An edit checks a node by preparing it, and leaves the node's id and the context's epoch here,
     so that the patch that follows need not prepare it again. `node` is 0 otherwise. */
  uint64_t node, epoch;
  VECTOR(Access) accesses;
  Text with_access_list; /* in check mode, the work's arguments: see access_list.h */
  _Alignas(16) char arguments[ARGUMENTS_LIMIT + 16];
} Task;

/* Empties the context's task. What it held before is gone. */
static inline Task *task_begin(Context *context) {
  Task *task = context->task;
  task->work = (Work){.arguments = task->arguments};
  task->idle = task->hastens = false;
  task->label = NULL;
  task->node = task->workspace_bytes = 0;
  task->accesses.count = 0;
  return task;
}

/* All of a storage. */
static inline Status task_use_storage(Task *task, Storage *storage, bool write) {
  return VECTOR_PUSH(task->accesses, (Access){storage, 0, storage->bytes, write, -1});
}

/* `prepare` only asks for a workspace, since the size depends on the device and its library. A call
   that runs at once borrows one from the pool, and a node is given one of its plan's slabs. */
static inline Status task_use_workspace(Task *task, Storage *workspace) {
  ASSERT(workspace->bytes >= task->workspace_bytes);
  memcpy(task->arguments + offsetof(Problem, workspace), (void *)&workspace->address,
         sizeof(void *));
  task->node = task->workspace_bytes = 0;
  return task_use_storage(task, workspace, true);
}

/* For work that can follow strides. It counts as using all the bytes that the view spans. `value`
   is the buffer's index in the op, for messages, or -1 for one that users never see. */
static inline Status task_use_view(Task *task, const Buffer *buffer, bool write, int value) {
  if (write) TRY(buffer_check_writable(buffer));
  return VECTOR_PUSH(task->accesses, (Access){buffer->storage, buffer_start(buffer),
                                              buffer_end(buffer), write, value});
}

/* For work that gets a bare pointer. */
static inline Status task_use(Task *task, const Buffer *buffer, bool write, int value) {
  TRY(buffer_check_contiguous(buffer));
  return task_use_view(task, buffer, write, value);
}

#endif
