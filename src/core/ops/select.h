/* The launch that moves the elements which a select keeps. */
#ifndef GG_CORE_OPS_SELECT_H
#define GG_CORE_OPS_SELECT_H

#include "core/task/op.h"

/* Its values, which are contiguous, equally long and not empty. The ranks are the running sums of
   the mask, as uint32 or uint64. */
enum { SELECT_FROM, SELECT_RANKS, SELECT_TO, SELECT_VALUES };

extern const OpType select_op;

#endif
