/* Scratch memory for the operations that ask for it through OpType.workspace_bytes. */
#ifndef GG_CORE_GRAPH_WORKSPACE_H
#define GG_CORE_GRAPH_WORKSPACE_H

#include "core/graph/record.h"

/* Makes a value for the caller to clear: a buffer, or null if the op needs none. */
Status workspace_obtain(const Scope *scope, Op *op, Value *out);

#endif
