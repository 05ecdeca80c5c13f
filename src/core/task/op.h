/* One operation. Every kind takes the same path: it is issued at once, or recorded as a node. */
#ifndef GG_CORE_TASK_OP_H
#define GG_CORE_TASK_OP_H

#include "core/task/task.h"
#include "core/task/value.h"

typedef struct Op Op;

typedef struct OpType {
  const char *kind;
  /* Checks the values as they are now, and fills an empty task. */
  Status (*prepare)(const Op *op, Task *task);
  /* What the user calls a value; null for one that is ours. */
  const char *(*value_name)(const Op *op, size_t i);
  const char *(*name)(const Op *op); /* optional: what a node is called by default */
  void (*retain)(void *data);        /* optional, with release */
  void (*release)(void *data);
  bool spans_devices;
} OpType;

/* Borrows its values and data, unless it came from op_copy. */
struct Op {
  const OpType *type;
  Value *values;
  size_t count;
  void *data;
  int64_t tag; /* the type says what these two mean */
  int32_t reads;
  bool recorded, owns_room;
  Device *device; /* where it runs: see op_place */
};

/* Sets op->device from the buffers, and refuses a mix. With no buffers it is left as it was. */
Status op_place(Op *op);

/* Prepares it in the context's task. */
static inline Status op_prepare(const Op *op, Context *context, Task **task) {
  *task = task_begin(context);
  return op->type->prepare(op, *task);
}

/* Runs it now, on the current stream or its device's default one. */
Status op_issue(const Op *op, Stream *current);

/* `room` is zeroed memory for the values that outlasts the copy, or null. */
Status op_copy(const Op *op, Value *room, Op *out);
void op_clear(Op *op);

/* The first `reads` values of the op are read, and its other buffers written. */
Status op_use_declared(const Op *op, size_t first, size_t reads, Task *task);

extern const OpType copy_op; /* values: to, from */
extern const OpType fill_op; /* values: buffer, value */

/* The work that fills `bytes` with an element, if that repeats within 4 bytes. */
bool fill_pattern(const void *element, size_t size, size_t bytes, Fill *fill);

/* A library's stream-based call. data: from routine_new. values: `reads` that are read, then the
   rest. Its `run` gets one Argument for each. */
extern const OpType call_op;

typedef union Argument {
  void *address;
  double number;
} Argument;

/* `release`, which may be null, gets `call.data` once the last use has finished. If this fails it
   is not called. */
Status routine_new(Device *device, const char *name, Call call, void (*release)(void *),
                   Storage **out);

#endif
