/* Reductions, of all elements or along axes, and what is built on them. */
#ifndef GG_CORE_ARRAY_REDUCE_H
#define GG_CORE_ARRAY_REDUCE_H

#include "core/array/call.h"

typedef struct ReduceOptions {
  const Shape *axes; /* as the user gave them; null for all */
  bool keepdims;
  DType dtype;      /* of the result; DT_NONE for its default */
  const Value *out; /* or null */
  int64_t ddof;     /* of a variance: taken from the count that it divides by */
} ReduceOptions;

/* `op` is a reduce with no `out` yet, but room for one. */
Status array_reduce(ArrayCall *call, Op *op, const ReduceOptions *options, Value *result);

typedef enum Statistic {
  STATISTIC_MEAN = NO_REDUCTION,
  STATISTIC_VAR,
  STATISTIC_STD,
  STATISTIC_ANY,
  STATISTIC_ALL,
  STATISTIC_SOFTMAX
} Statistic;

/* `which` is a Reduction or a Statistic. */
Status array_statistic(ArrayCall *call, int which, const Value *x, const ReduceOptions *options,
                       Value *result);

#endif
