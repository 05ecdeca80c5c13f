/* Getting arrays to and from the numerical libraries, which take only contiguous floats. */
#ifndef GG_CORE_ARRAY_LIBRARY_H
#define GG_CORE_ARRAY_LIBRARY_H

#include "core/array/call.h"

/* What a dtype is worked in: halves in float32, and integers in float64. */
DType library_dtype(DType dtype);

/* Gives `from` itself if it is contiguous and of that dtype, and else a copy that is. */
Status library_operand(ArrayCall *call, const Value *from, DType dtype, Value *out);

/* What an operation gives. */
typedef struct Result {
  const char *name; /* the operation's */
  Device *device;
  DType dtype;
  Shape shape;
  const Value *out; /* the user's buffer for it, or null */
} Result;

/* Refuses an `out` that is not of the result's dtype, shape and device. */
Status result_check(const Result *result);

/* Where an op that reads `inputs` is to write: `out`, if that is contiguous and overlaps none of
   them, or else a new buffer. */
Status result_place(ArrayCall *call, const Result *result, const Value *inputs, size_t count,
                    Value *place);

/* Makes sure that what is in `*place` ends up in `out`, if there is one. */
Status result_deliver(ArrayCall *call, const Result *result, const Value *place);

#endif
