/* Collectives on arrays, whatever their strides. */
#ifndef GG_CORE_ARRAY_COLLECTIVE_H
#define GG_CORE_ARRAY_COLLECTIVE_H

#include "core/array/call.h"
#include "core/ops/collective.h"

/* Takes one of collective_ops, and may change its values. A barrier that is not recorded waits. */
Status array_collective(ArrayCall *call, Op *op);

#endif
