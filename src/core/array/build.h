/* New arrays: joined from others, or with elements that follow from their positions. */
#ifndef GG_CORE_ARRAY_BUILD_H
#define GG_CORE_ARRAY_BUILD_H

#include "core/array/call.h"
#include "core/graph/create.h"

typedef struct Join {
  const Value *parts; /* buffers */
  size_t count;
  int64_t axis; /* as the user gave it */
  DType dtype;  /* or DT_NONE, for the one that the parts promote to */
  bool stacks;  /* the axis is a new one */
} Join;

Status array_join(ArrayCall *call, const Join *join, Value *out);

/* These two give a temporary while recording, unless it is to be pinned. */

/* `count` evenly spaced numbers from `start`, which reach `stop` only if it is an `endpoint`. */
Status array_linspace(ArrayCall *call, const BufferOptions *options, const Value *start,
                      const Value *stop, int64_t count, bool endpoint, Value *out);

/* Ones on a diagonal, which counts up and to the right from the main one, and zeros elsewhere. */
Status array_eye(ArrayCall *call, const BufferOptions *options, int64_t rows, int64_t columns,
                 int64_t diagonal, Value *out);

#endif
