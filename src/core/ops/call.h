/* Calls into a host's libraries that work on a stream. */
#ifndef GG_CORE_OPS_CALL_H
#define GG_CORE_OPS_CALL_H

#include "core/task/op.h"

/* data: from routine_new. values: `reads` that are read, those that are written, and the workspace.
   The routine gets one Argument for each. */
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
