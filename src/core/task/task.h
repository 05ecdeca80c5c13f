/* An operation made ready for a back end: the work, and all that it reads and writes. */
#ifndef GG_CORE_TASK_TASK_H
#define GG_CORE_TASK_TASK_H

#include "core/buffer/buffer.h"

struct Task {
  Work work;
  bool idle;            /* the work is only a stand-in for none, as in a launch of no threads */
  const char *label;    /* the kernel's name, or null */
  uint64_t node, epoch; /* if it is still what that node's op prepared, at that epoch; else 0 */
  VECTOR(Access) accesses;
  Text with_access_list; /* in check mode, the work's arguments: see grants.h */
  _Alignas(16) char arguments[ARGUMENTS_LIMIT + 16];
};

/* Empties the context's task. What it held before is gone. */
static inline Task *task_begin(Context *context) {
  Task *task = context->task;
  task->work = (Work){.arguments = task->arguments};
  task->idle = false;
  task->label = NULL;
  task->node = 0;
  task->accesses.count = 0;
  return task;
}

/* All of a storage. */
static inline Status task_use_storage(Task *task, Storage *storage, bool write) {
  return VECTOR_PUSH(task->accesses, (Access){storage, 0, storage->bytes, write, -1});
}

static inline Status task_use(Task *task, const Buffer *buffer, bool write, int value) {
  if (write && buffer->storage->read_only) return fail("the buffer is read-only");
  size_t end = buffer->offset + buffer->layout->bytes;
  return VECTOR_PUSH(task->accesses, (Access){buffer->storage, buffer->offset, end, write, value});
}

/* Queues work after everything that conflicts with its accesses, on any stream. */
Status work_issue(Stream *stream, const Work *work, const Access *accesses, size_t count,
                  const char *label);

#endif
