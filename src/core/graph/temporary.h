/* Temporaries: what operators give while a graph records.

   A temporary is a buffer whose storage has a size but no memory. Nodes use it like any other, so
   views, checks and hazards need no special case. It can be used only in the body that made it, and
   in the bodies inside that. So a plan knows all of its readers, and can keep it in registers, drop
   it, or give it memory that others have finished with: see core/plan/temporaries.c. */
#ifndef GG_CORE_GRAPH_TEMPORARY_H
#define GG_CORE_GRAPH_TEMPORARY_H

#include "core/graph/record.h"

/* The Storage.made_in of one that was made outside a recording, which no op can be submitted
   with. */
#define IN_NO_BODY UINT64_MAX

/* Makes one. The first op to use it must write it, or a part of it that the ops right after it
   complete, and must have no other effect. */
Status temporary_new(const Scope *scope, Device *device, DType dtype, const Shape *shape,
                     Buffer *out);

/* Whether it was made in the body that is being recorded, or in one around that. */
bool temporary_is_in_reach(const Recording *recording, const Storage *temporary);

/* Refuses a temporary that is out of reach of the recording, and sets op->defines. */
Status temporaries_admit(const Recording *recording, Op *op);

/* Whether `op` may replace the node's. Sets `moved` if the plan has bound other temporaries. */
Status temporaries_check_edit(const Node *node, const Op *op, bool *moved);

/* Refuses to leave a temporary with readers and no value. */
Status temporaries_check_removal(const Node *node);

#endif
