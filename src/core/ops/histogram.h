/* The launch that counts elements into bins. */
#ifndef GG_CORE_OPS_HISTOGRAM_H
#define GG_CORE_OPS_HISTOGRAM_H

#include "core/task/op.h"

/* Its values. The buffers are contiguous. The edges are float32 or float64, and one more than the
   counts, which it adds to. The two ends are null, or the numbers that the edges are made from. It
   only checks those, so that a param's later values are checked too. */
enum {
  HISTOGRAM_FROM,
  HISTOGRAM_EDGES,
  HISTOGRAM_LOW,
  HISTOGRAM_HIGH,
  HISTOGRAM_COUNTS,
  HISTOGRAM_VALUES
};

enum { BINS_LIMIT = 1 << 30 };

extern const OpType histogram_op;

Status histogram_check_range(const Value *low, const Value *high);

#endif
